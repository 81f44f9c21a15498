"""miRNAs for a panel. It takes their totals, since an assay for a few miRNAs tells no isoforms apart."""

from collections.abc import Callable
from dataclasses import replace

from oncoflow.assays.contract import Featurizer
from oncoflow.assays.isomir.isoform_types import TOTAL, feature_names, table_axes
from oncoflow.assays.isomir.options import Options
from oncoflow.assays.logged_counts import are_logged_counts
from oncoflow.assays.panel import Measure, count_measure, log_measure
from oncoflow.cohort import Layer


def measure(options: Options, layer: Layer, fitted: Callable[[], Featurizer]) -> Measure:
    log = options.scale == "log"
    stays_log = log and not are_logged_counts(layer.values.to_numpy())
    found = log_measure(layer) if stays_log else count_measure(layer, logged=log)
    mirnas, types = table_axes(layer.values.columns)
    totals = found.features.loc[feature_names(mirnas, [TOTAL])].assign(name=mirnas) if types else None
    absent_is_zero = layer.annotation is not None and "absent_is_zero" in layer.annotation
    return replace(
        found,
        reading=replace(found.reading, absent_is_zero=absent_is_zero),
        features=found.features if totals is None else totals,
    )
