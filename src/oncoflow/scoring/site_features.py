"""A featurizer as one laboratory needs it: with its names, its units and its levels."""

import re
from collections.abc import Callable, Mapping
from typing import Self

import numpy as np
import pandas as pd

from oncoflow.assays.contract import Featurizer
from oncoflow.cohort import Design
from oncoflow.errors import InputError, some
from oncoflow.scoring.alignment import Alignment, moments
from oncoflow.storage import stored

AS_GIVEN = "as they are"
_LARGEST_LOG = 50
# Takes a log ratio of 0 to about a thousand reads, well clear of the prior count.
_LOG_READS = 10
# A change of scale that no shift and factor of a feature can undo. The keys are stored, and shown to users.
_CONVERSIONS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    AS_GIVEN: lambda values: values,
    "as amounts, and logged": lambda values: np.log2(values.clip(0) + 1),
    "as logs, and unlogged": lambda values: np.exp2(values.clip(max=_LARGEST_LOG) + _LOG_READS),
    "as log ratios, and raised above zero": lambda values: values + _LOG_READS,
    "as percentages": lambda values: values / 100,
}
# A fault of so many samples is the site's way. One of fewer is those samples' own.
_USUAL_SHARE = 1 / 3
# By how much a conversion must even out the features' log spreads.
_CLEAR_GAIN = 0.05


@stored("site_features")
class SiteFeatures(Featurizer):
    """The frozen `study` featurizer, between a site's `names` and `conversion` and its `alignments` by view.

    `waived` are the problems that the site's samples have as a rule, such as another unit.
    """

    def __init__(
        self,
        study: Featurizer,
        *,
        names: Mapping[str, str] | None = None,
        conversion: str = AS_GIVEN,
        waived: tuple[str, ...] = (),
        alignments: dict[str, Alignment] | None = None,
    ) -> None:
        self.study = study
        self.names = names
        self.conversion = conversion
        self.waived = waived
        self.alignments = alignments

    inputs_ = property(lambda self: self.study.inputs_)
    markers_ = property(lambda self: self.study.markers_)
    fallback_ = property(lambda self: self.study.fallback_)

    def fit(self, values: pd.DataFrame, design: Design, annotation: pd.DataFrame | None = None) -> Self:
        raise TypeError("A site's featurizer is frozen. `adapt` makes one.")

    def replaced(self, **changes: object) -> Self:
        return type(self)(**self.get_params(deep=False) | changes)

    def conform(self, values: pd.DataFrame) -> pd.DataFrame:
        if self.names:
            values = values.rename(columns=self.names)
            twice = values.columns[values.columns.duplicated()]
            if len(read_twice := twice.intersection(self.inputs_)):
                raise InputError(f"The map of names gives several features the name {some(read_twice)}.")
            values = values.drop(columns=twice)
        if self.conversion != AS_GIVEN:
            cells = values.to_numpy(dtype=float)
            cells = np.where(np.isfinite(cells), _CONVERSIONS[self.conversion](cells), cells)
            values = pd.DataFrame(cells, index=values.index, columns=values.columns)
        return self.study.conform(values)

    def transform(self, values: pd.DataFrame, view: str) -> pd.DataFrame:
        features = self.study.transform(values, view)
        alignment = (self.alignments or {}).get(view)
        return features if alignment is None else alignment.transform(features)

    def problems(self, values: pd.DataFrame) -> pd.Series:
        problems = self.study.problems(values)
        return problems.mask(problems.map(_kind).isin(self.waived), "")


def tolerant(study: Featurizer, values: pd.DataFrame, spreads: dict[str, np.ndarray]) -> SiteFeatures:
    """A featurizer that takes these values on whatever scale they are. `spreads` are training's, by view."""
    featurizer = SiteFeatures(study)
    if not _usual_problems(featurizer, values):
        return featurizer
    tried = [featurizer.replaced(conversion=conversion) for conversion in _CONVERSIONS]
    for candidate in tried:
        candidate.waived = _usual_problems(candidate, values)
    best, least = featurizer, np.inf
    for candidate in tried:
        if (unevenness := _unevenness(candidate, values, spreads)) < least - _CLEAR_GAIN:
            best, least = candidate, unevenness
    return best


def _usual_problems(featurizer: SiteFeatures, values: pd.DataFrame) -> tuple[str, ...]:
    kinds = featurizer.problems(featurizer.conform(values)).map(_kind)
    return tuple(sorted(set(kinds) - {""})) if (kinds != "").mean() > _USUAL_SHARE else ()


def _kind(problem: str) -> str:
    """The problem without one sample's figures."""
    return re.sub(r"\d[\d.,]*(e[-+]?\d+)?", "N", problem)


def _unevenness(featurizer: SiteFeatures, values: pd.DataFrame, spreads: dict[str, np.ndarray]) -> float:
    """On the right scale, the features' spreads are all about the same multiple of training's."""
    views = featurizer.features(values, list(spreads))
    ratios = np.concatenate([moments(views[view])[1] / spread for view, spread in spreads.items()])
    logs = np.log(ratios[ratios > 0])
    if not len(logs):
        return np.inf
    # A conversion that flattens features must not gain by their absence.
    return float(np.abs(logs - np.median(logs)).mean() + np.mean(ratios == 0))
