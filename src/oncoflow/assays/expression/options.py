"""The keys of an expression layer."""

from pathlib import Path
from typing import ClassVar, Literal

from pydantic import Field

from oncoflow.assays.layer_options import LayerOptions


class Options(LayerOptions):
    """Genes with a q value under `q_level` become features, the best `max_markers` at most."""

    scale: Literal["counts", "log"] = "counts"
    annotation: Path | None = None
    q_level: float = Field(0.05, gt=0, le=1)
    max_markers: int = Field(500, ge=1)

    feature_keys: ClassVar[frozenset[str]] = frozenset({"q_level", "max_markers"})

    def views(self) -> tuple[str, ...]:
        return ("genes",)
