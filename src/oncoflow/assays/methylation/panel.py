"""Single CpGs for a panel."""

from collections.abc import Callable

from oncoflow.assays.contract import Featurizer
from oncoflow.assays.methylation.genome import measures_no_methylation
from oncoflow.assays.methylation.options import Options
from oncoflow.assays.panel import Measure, Reading, offered
from oncoflow.cohort import Layer

# Pyrosequencing and its like repeat a beta to within a few hundredths.
_LEAST_DIFFERENCE = 0.05


def measure(options: Options, layer: Layer, fitted: Callable[[], Featurizer]) -> Measure:
    features = offered(layer, names="gene")
    features["usable"] = ~measures_no_methylation(features.index)
    if layer.annotation is not None:
        known = layer.annotation.reindex(index=features.index, columns=["chr", "masked"])
        sex_linked = known["chr"].isin([] if options.keep_sex_chromosomes else ["chrX", "chrY"])
        features["usable"] &= ~sex_linked & ~known["masked"].eq(True)
    # Normalisation can leave a beta slightly outside its range.
    return Measure(Reading("beta", (-0.05, 1.05)), features, least_difference=_LEAST_DIFFERENCE)
