"""What the readers ask of a layer's options."""

from pathlib import Path
from typing import Any, Literal, Protocol

Axis = Literal["rows", "columns"]


class TableOptions(Protocol):
    path: Path
    data: Any
    worksheet: str | None
    samples_in: Axis | None
    file_sheet: Path | None
    ignore: tuple[str, ...]
