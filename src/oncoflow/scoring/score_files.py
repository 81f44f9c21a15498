"""Telling a file of scores from any other, which must not be written over."""

import re
from pathlib import Path

from oncoflow.errors import InputError

# A class name may hold anything, in quotes. A column that the user has added makes the file theirs.
_SCORES_HEADER = re.compile(rb'sample,(?:[^"\n]|"[^"]*")*?,status,[^\n]*,model_version,training_run\r?\n')
_HEADER_BYTES = 100_000


def require_replaceable(output: Path) -> None:
    """Only earlier scores may be written over, or an empty file such as `mktemp` makes."""
    if not output.exists() and not output.is_symlink():
        return
    if output.is_file():
        with output.open("rb") as file:
            start = file.read(_HEADER_BYTES)
        if not start or _SCORES_HEADER.match(start):
            return
    raise InputError(
        f"The output would overwrite {output}, which is not a file of scores as oncoflow writes them. "
        "Choose another name."
    )
