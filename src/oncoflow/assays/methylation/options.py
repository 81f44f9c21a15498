"""The keys of a methylation layer."""

from pathlib import Path
from typing import ClassVar, Literal

from pydantic import Field

from oncoflow.assays.layer_options import LayerOptions

MAX_GAP = 1000
MIN_PROBES = 3
MAX_MARKERS = 500
MARKERS_PER_CLASS = 20


class Options(LayerOptions):
    """Loci and regions with a q value under `q_level` become features, `max_markers` of each at most.

    Unset, that is 500, or 20 for each class if that is more.
    A region has at least `min_probes` probes, each within `max_gap` bases of the next.
    """

    scale: Literal["beta", "m"] = "beta"
    annotation: Path | None = None
    mask: Path | None = None
    q_level: float = Field(0.05, gt=0, le=1)
    max_markers: int | None = Field(None, ge=1)
    keep_sex_chromosomes: bool = False
    max_gap: int = Field(MAX_GAP, ge=1)
    min_probes: int = Field(MIN_PROBES, ge=2)

    feature_keys: ClassVar[frozenset[str]] = frozenset(
        {"q_level", "max_markers", "keep_sex_chromosomes", "max_gap", "min_probes"}
    )

    def views(self) -> tuple[str, ...]:
        return ("loci", "regions") if self.annotation else ("loci",)

    def default_views(self) -> tuple[str, ...]:
        return self.views()
