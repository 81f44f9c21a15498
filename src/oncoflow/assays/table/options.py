"""The keys of a `table` layer."""

from typing import ClassVar, Literal

from oncoflow.assays.layer_options import LayerOptions


class Options(LayerOptions):
    """`transform: log` suits concentrations and intensities; `none` takes the values as they are."""

    transform: Literal["none", "log"] = "none"

    feature_keys: ClassVar[frozenset[str]] = frozenset({"transform"})
