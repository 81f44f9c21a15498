"""Clinical columns for a panel, in their own units. A level of a category is a marker of 0 or 1."""

from collections.abc import Callable
from dataclasses import replace

from oncoflow.assays.clinical.features import ClinicalFeatures
from oncoflow.assays.clinical.options import Options
from oncoflow.assays.contract import Featurizer
from oncoflow.assays.panel import Measure, Reading, derived_measure
from oncoflow.cohort import Layer


def measure(options: Options, layer: Layer, fitted: Callable[[], Featurizer]) -> Measure:
    found = derived_measure(options, source := fitted())
    if not isinstance(source, ClinicalFeatures):
        return found
    return replace(found, reading=Reading("number (a rank counts from 0; a level is 1 or 0)", source=source))
