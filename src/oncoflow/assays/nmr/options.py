"""The keys of an `nmr` layer, and their defaults for each biofluid."""

from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal

from pydantic import AfterValidator, Field

from oncoflow.assays.layer_options import LayerOptions


def _ascending(ends: tuple[float, float]) -> tuple[float, float]:
    if abs(ends[0] - ends[1]) < 0.005:
        raise ValueError("a region needs two ppm values at least 0.005 apart, such as [4.5, 5.1].")
    return min(ends), max(ends)


def _wide(ends: tuple[float, float]) -> tuple[float, float]:
    if ends[1] - ends[0] < 0.1:
        raise ValueError("the range must span at least 0.1 ppm.")
    return ends


Ppm = Annotated[float, Field(ge=-1, le=11)]
Region = Annotated[tuple[Ppm, Ppm], AfterValidator(_ascending)]

_BLOOD = {
    "landmarks": ("glucose", "alanine"),
    "table_landmarks": ("glucose", "alanine"),
    "ppm_range": (0.5, 9.0),
    "exclude": ((4.5, 5.1), (5.5, 6.0)),
    "max_shift": 0.004,
    "bucket_width": 0.01,
}
_URINE = {
    "landmarks": ("tsp", "creatinine"),
    "table_landmarks": ("creatinine",),
    "ppm_range": (0.5, 9.5),
    "exclude": ((4.5, 6.1),),
    "max_shift": 0.02,
    "bucket_width": 0.01,
}


class Options(LayerOptions):
    """Spectra, bins or named metabolites. A key that is left unset follows `biofluid`."""

    experiment: str | None = None
    processing: int | None = Field(None, ge=0)
    id_from: Literal["folder", "parent", "path", "title"] | None = None
    from_fid: bool = False
    baseline: Literal["stiff", "flexible"] | None = None

    biofluid: Literal["serum", "plasma", "urine"] = "serum"
    reference: Literal["glucose", "alanine", "tsp", "creatinine", "none"] | None = None
    ppm_range: Annotated[Region, AfterValidator(_wide)] | None = None
    exclude: tuple[Region, ...] | None = None
    max_shift: float | None = Field(None, ge=0, le=0.05)
    bucket_width: float | None = Field(None, ge=0.0005, le=0.5)
    normalisation: Literal["pqn", "peak_pqn", "total", "none"] | None = None
    transform: Literal["glog", "sqrt", "none"] | None = None
    scaling: Literal["unit", "pareto", "centre"] | None = None
    shifts: Path | None = None

    feature_keys: ClassVar[frozenset[str]] = frozenset(
        {"biofluid", "reference", "ppm_range", "exclude", "max_shift", "bucket_width"}
        | {"normalisation", "transform", "scaling", "shifts"}
    )

    def bucketing(self) -> dict[str, Any]:
        """How spectra become buckets: the biofluid's defaults, overridden by the keys that are set."""
        chosen: dict[str, Any] = dict(_URINE if self.biofluid == "urine" else _BLOOD)
        chosen |= {key: value for key, value in self if key in chosen and value is not None}
        if self.reference is not None:
            chosen["landmarks"] = () if self.reference == "none" else (self.reference,)
        return chosen
