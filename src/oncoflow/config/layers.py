"""The `layers` section of a study, whose keys depend on each layer's kind."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field, SerializeAsAny

from oncoflow.assays import kinds, options_of
from oncoflow.assays.layer_options import LayerOptions
from oncoflow.config.types import Name


def _layer(given: Any) -> Any:
    if not isinstance(given, dict):
        return given
    if "kind" not in given:
        raise ValueError(f"the key 'kind' is required: one of {', '.join(kinds())}.")
    return options_of(str(given["kind"])).model_validate(given)


Layers = Annotated[
    dict[Name, Annotated[SerializeAsAny[LayerOptions], BeforeValidator(_layer)]], Field(min_length=1)
]
