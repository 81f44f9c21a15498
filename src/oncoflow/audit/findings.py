"""What an audit finds."""

import re
from dataclasses import dataclass
from typing import Literal

Level = Literal["note", "warning"]


@dataclass(frozen=True)
class Finding:
    """A warning is a threat to validity, and by default blocks promotion. A note is for the record.

    `about` tells apart the findings of one check: it is the column, layer or feature in question.
    """

    check: str
    level: Level
    message: str
    about: str = ""

    @property
    def name(self) -> str:
        """What `audit.accept` calls it. No figure enters it, so it outlasts a change in the data."""
        return plain_name(f"{self.check}.{self.about}")


def plain_name(text: str) -> str:
    """A spelling that needs no quotes in YAML."""
    parts = ("_".join(re.findall(r"[\w+-]+", part)) for part in text.casefold().split("."))
    return ".".join(filter(None, parts))
