"""The keys of an isomir layer."""

from pathlib import Path
from typing import ClassVar, Literal

from pydantic import Field

from oncoflow.assays.layer_options import LayerOptions


class Options(LayerOptions):
    """`annotation` (a miRBase GFF3) and `rows` concern GDC's isoform files only."""

    annotation: Path | None = None
    scale: Literal["counts", "log"] = "counts"
    rows: Literal["mature", "hairpin"] = "mature"
    cross_mapped: Literal["keep", "drop"] = "keep"
    min_cpm: float = Field(1.0, ge=0)
    min_share: float = Field(0.05, gt=0, le=1)
    top: int = Field(50, ge=1)
    q_level: float = Field(0.05, gt=0, lt=1)

    feature_keys: ClassVar[frozenset[str]] = frozenset({"min_cpm", "min_share", "top", "q_level"})
    reading_files: ClassVar[frozenset[str]] = frozenset({"annotation"})

    def views(self) -> tuple[str, ...]:
        return ("isoforms", "totals", "four_types", "top_isoforms", "top_totals")
