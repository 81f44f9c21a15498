"""Metabolites for a panel; or buckets, for which the whole spectrum is still read."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from oncoflow.assays.nmr.features import NmrFeaturizer
from oncoflow.assays.nmr.options import Options
from oncoflow.assays.panel import Measure, Reading, derived_measure, offered, smallest_amounts
from oncoflow.cohort import Layer


def measure(options: Options, layer: Layer, fitted: Callable[[], Any]) -> Measure:
    featurizer = fitted()
    if not isinstance(featurizer, NmrFeaturizer) or featurizer.bucketer_ is not None:
        return replace(derived_measure(options, featurizer), least_difference=0.0)
    if not featurizer.is_positive_ or (options.transform == "none" and featurizer.normalisation_ == "none"):
        return Measure(Reading("value"), offered(layer))
    features = offered(layer, offset=smallest_amounts(layer))
    relative = featurizer.normalisation_ != "none"
    return Measure(Reading("concentration"), features, relative=relative, least_difference=0.1)
