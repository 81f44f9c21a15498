"""A table's columns for a panel."""

from collections.abc import Callable

import numpy as np

from oncoflow.assays.contract import Featurizer
from oncoflow.assays.panel import Measure, Reading, offered, smallest_amounts
from oncoflow.assays.table.options import Options
from oncoflow.cohort import Layer

# This many columns whose spreads are within this factor of each other come from one instrument.
_MANY, _ALIKE = 100, 30


def measure(options: Options, layer: Layer, fitted: Callable[[], Featurizer]) -> Measure:
    if options.transform == "log":
        return Measure(Reading("value"), offered(layer, offset=smallest_amounts(layer)), least_difference=0.1)
    cells = layer.values.to_numpy()
    ranges = np.fmax.reduce(cells) - np.fmin.reduce(cells)
    ranges = ranges[np.isfinite(ranges) & (ranges > 0)]
    one_unit = len(ranges) >= _MANY and np.quantile(ranges, 0.95) < _ALIKE * np.quantile(ranges, 0.05)
    return Measure(Reading("value"), offered(layer), least_difference=0.0 if one_unit else None)
