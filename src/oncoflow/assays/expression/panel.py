"""Genes for a panel."""

from collections.abc import Callable

from oncoflow.assays.contract import Featurizer
from oncoflow.assays.expression.options import Options
from oncoflow.assays.logged_counts import are_logged_counts
from oncoflow.assays.panel import Measure, count_measure, log_measure
from oncoflow.cohort import Layer


def measure(options: Options, layer: Layer, fitted: Callable[[], Featurizer]) -> Measure:
    if options.scale == "log" and not are_logged_counts(layer.values.to_numpy()):
        return log_measure(layer)
    return count_measure(layer, logged=options.scale == "log")
