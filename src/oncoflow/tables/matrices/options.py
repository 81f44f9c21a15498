"""What the readers ask of a layer's options."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, Protocol, Self

from oncoflow.tables.files.exports import Axis, Repeats


class TableOptions(Protocol):
    path: Path
    data: Any
    worksheet: str | None
    samples_in: Axis | None
    file_sheet: Path | None
    ignore: tuple[str, ...]
    keep: tuple[str, ...] | None
    sample_id: str | None
    sample_pattern: str | None
    feature_id: str | None
    plain: bool
    value: str | None
    repeats: Repeats | None

    def model_copy(self, *, update: dict[str, Any]) -> Self: ...


class StudyIds(frozenset[str]):
    """A study's ids. A reader that is given these skips any other sample, and lists it in `strangers`."""

    def __init__(self, _: Iterable[str]) -> None:
        self.strangers: list[str] = []
