"""Users' text in the pages of MLflow and Prefect, which both read Markdown."""

import re


def as_text(text: str) -> str:
    """The text on one line, with nothing in it that would be read as a link, a tag or a table's cell."""
    return re.sub(r"[\\`*_\[\]<>|&~#$]", r"\\\g<0>", " ".join(text.split()))
