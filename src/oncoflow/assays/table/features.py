"""A table's features: an optional logarithm, then gaps filled and each column scaled."""

from typing import Self

import numpy as np
import pandas as pd

from oncoflow.assays.contract import Featurizer
from oncoflow.assays.gaps import finite, row_medians
from oncoflow.assays.scaling import Scaler
from oncoflow.assays.univariate import feature_tests
from oncoflow.cohort import Design
from oncoflow.errors import InputError
from oncoflow.storage import stored

# A sample is on another scale when its values are typically this many times too large or too small,
_SCALE_FACTOR = 5.0
# or when most of them lie this many standard deviations from the training means.
_FAR_DEVIATIONS = 6.0
# With fewer features than this, an extreme patient cannot be told from a wrong unit.
_FEWEST_TO_JUDGE = 5


@stored("table_features")
class TableFeatures(Featurizer):
    """Every feature is kept, and the markers only describe them.

    The logarithm is log2 down to a feature's smallest positive training value, its `floor_`. Below
    that it goes on along its tangent as far as zero, and mirrors itself for negative values.
    """

    def __init__(self, *, log: bool = False) -> None:
        self.log = log

    def fit(self, values: pd.DataFrame, design: Design, annotation: pd.DataFrame | None = None) -> Self:
        self.inputs_, self.fallback_ = values.columns, []
        measured = finite(values)
        totals, counts = np.nansum(np.abs(measured), axis=0), (~np.isnan(measured)).sum(axis=0)
        if values.isna().all(axis=None):
            raise InputError(
                "The table has no number for the training samples. Check its path and worksheet."
            )
        self.magnitude_ = totals / np.maximum(counts, 1)
        if self.log:
            self.floor_ = _floors(measured)
        features = self._features(values)
        self.scaler_ = Scaler().fit(features)
        sizes, distances, zeros = self._survey(values, features)
        self.size_limits_ = np.array([np.nanmin([1, *sizes]), np.nanmax([1, *sizes])])
        self.size_limits_ *= [1 / _SCALE_FACTOR, _SCALE_FACTOR]
        self.distance_limit_ = np.nanmax([_FAR_DEVIATIONS, *2 * distances])
        self.zeros_limit_ = zeros.max() + 0.5

        markers = feature_tests(features, design).rename_axis("marker").reset_index()
        markers.insert(0, "view", "features")
        markers.insert(2, "name", markers["marker"])
        if annotation is not None and "name" in annotation:
            markers["name"] = markers["marker"].map(annotation["name"].dropna()).fillna(markers["marker"])
        self.markers_ = markers
        return self

    def transform(self, values: pd.DataFrame, view: str) -> pd.DataFrame:
        return self.scaler_.transform(self._features(values))

    def problems(self, values: pd.DataFrame) -> pd.Series:
        advice = "; give it the units and the transformation of the training table"
        reasons = pd.Series("", index=values.index)
        sizes, distances, zeros = self._survey(values, self._features(values))
        for row in np.flatnonzero(distances > self.distance_limit_):
            reasons.iloc[row] = (
                f"most values lie {distances[row]:.0f} SD or more from the training means{advice}"
            )
        for row in np.flatnonzero((sizes < self.size_limits_[0]) | (sizes > self.size_limits_[1])):
            reasons.iloc[row] = f"its values are typically {sizes[row]:.2g} times the training values{advice}"
        empty = zeros > self.zeros_limit_
        fault = "it has far more zeros than any training sample, or values beyond a detection limit"
        return reasons.mask(empty, f"{fault}; leave missing values empty")

    def _features(self, values: pd.DataFrame) -> pd.DataFrame:
        if not self.log:
            return values.astype(float)
        raw = values.to_numpy(dtype=float)
        floors = np.abs(raw) / self.floor_
        rise = np.minimum(floors, 1) + np.log(np.maximum(floors, 1))
        logs = (np.sign(raw) * rise - 1) / np.log(2) + np.log2(self.floor_)
        return pd.DataFrame(logs, index=values.index, columns=values.columns)

    def _survey(self, values: pd.DataFrame, features: pd.DataFrame) -> tuple[np.ndarray, ...]:
        """Each sample's median ratio to the training magnitudes, median distance in SD and share of zeros.

        Values beyond a detection limit count as zeros: they too say nothing of units.
        """
        magnitude, weight = (np.where(part, part, np.nan) for part in (self.magnitude_, self.scaler_.weight_))
        raw = values.to_numpy(dtype=float)
        is_zero = (raw == 0) | np.isinf(raw)
        return (
            _typical(np.abs(np.where(is_zero, np.nan, raw)) / magnitude),
            _typical(np.abs(finite(features) - self.scaler_.centre_) * weight),
            is_zero.sum(axis=1) / max(raw.shape[1], _FEWEST_TO_JUDGE),
        )


def _floors(raw: np.ndarray) -> np.ndarray:
    """Each feature's smallest positive value or, where its noise goes below zero, the size of that noise."""
    smallest = np.where(raw > 0, raw, np.inf).min(axis=0)
    negative = raw < 0
    noise = -np.where(negative, raw, 0).sum(axis=0) / np.maximum(negative.sum(axis=0), 1)
    floors = np.maximum(np.where(np.isfinite(smallest), smallest, 0), noise)
    return np.where(floors > 0, floors, 1)


def _typical(cells: np.ndarray) -> np.ndarray:
    """The median of each row's numbers, or NaN where it has too few."""
    return np.where(
        np.count_nonzero(~np.isnan(cells), axis=1) >= _FEWEST_TO_JUDGE, row_medians(cells), np.nan
    )
