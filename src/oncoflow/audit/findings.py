"""What an audit finds."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Finding:
    """A warning is a threat to validity, and by default blocks promotion. A note is for the record."""

    check: str
    level: Literal["note", "warning"]
    message: str
