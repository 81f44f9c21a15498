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
    # Prognosis is spread over many weak genes, and a ridge does better with them than with the best few.
    outcome_defaults: ClassVar[dict[str, dict[str, object]]] = {"survival": {"max_markers": 5000}}

    def views(self) -> tuple[str, ...]:
        return ("genes",)
