"""The `cohorts` section of a study: further cohorts, in files of their own."""

from typing import Any, Literal

from oncoflow.config.layers import Layers
from oncoflow.config.samples import Samples
from oncoflow.errors import suggestion
from oncoflow.settings import Settings

# What the study's own samples are called among its cohorts.
OWN = "own"
_SOURCE = {"path", "data"}
# These say how one file is laid out, and so do not pass to another.
_OF_A_FILE = {"worksheet", "samples_in", "file_sheet"}


class FurtherCohort(Settings):
    role: Literal["training", "validation"]
    samples: Samples
    layers: Layers


def completed(name: str, cohort: Any, study: dict[str, Any]) -> Any:
    """The cohort's section, with the study's value for each key that it leaves out."""
    if name == OWN:
        raise ValueError(f"cohorts: {OWN!r} is what the study's own samples are called. Choose another name.")
    if not isinstance(cohort, dict) or not isinstance(own_layers := study.get("layers"), dict):
        return cohort
    layers = cohort.get("layers") or dict.fromkeys(own_layers)
    if isinstance(layers, dict):
        for layer in layers.keys() - own_layers.keys():
            raise ValueError(
                f"cohorts.{name}: the study has no layer {layer!r}. {suggestion(layer, own_layers)}"
            )
        layers = {layer: _over(own_layers[layer], options) for layer, options in layers.items()}
    return cohort | {"samples": _over(study.get("samples"), cohort.get("samples")), "layers": layers}


def _over(own: Any, given: Any) -> Any:
    if not isinstance(own, dict) or not isinstance(given, dict):
        return own if given is None else given
    dropped = _SOURCE | _OF_A_FILE if _SOURCE & given.keys() else set()
    return {key: value for key, value in own.items() if key not in dropped} | given
