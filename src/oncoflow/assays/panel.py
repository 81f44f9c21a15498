"""A layer as a laboratory would measure a few of its features, without the rest."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from importlib import import_module
from importlib.util import find_spec
from typing import Any, Self

import numpy as np
import pandas as pd

from oncoflow.assays.contract import Featurizer
from oncoflow.assays.gaps import finite, row_medians
from oncoflow.cohort import Design, Layer
from oncoflow.storage import stored

# No logarithm of an amount is larger, so counts that all lie below this may well be logarithms.
LARGEST_LOG = 50.0
SHALLOW = 0.25
_FAR_DEVIATIONS = 6.0
_PRIOR_READS, _FEWEST_READS = 2.0, 10.0
_REFERENCES_TRIED = 40
_MOST_FOR_DEPTH = 2000


@stored("panel_reading")
@dataclass(frozen=True)
class Reading:
    """How a sample's values become the levels of single features.

    unit, bounds
        What the values are, in words, and the range that they can have.
    counts, logged, absent_is_zero
        Whether they are reads; given as log2(count + 1); and listed only where there are any.
    references
        The usual amount of each feature that measures a sample's depth or dilution.
    source, view
        Where features cannot be measured apart, as in a spectrum: the featurizer that derives them from the
        whole layer. Without a view, they are what its `unscaled` gives.
    """

    unit: str
    bounds: tuple[float, float] = (-np.inf, np.inf)
    counts: bool = False
    logged: bool = False
    absent_is_zero: bool = False
    references: pd.Series = field(default_factory=lambda: pd.Series(dtype=float))
    source: Any = None
    view: str = ""

    def amounts(self, values: pd.DataFrame, features: pd.Index) -> np.ndarray:
        cells, at = values.to_numpy(), values.columns.get_indexer(features)
        # Neighbouring columns, as in a screen of the whole layer, are far quicker to copy as a slice.
        together = len(at) and (np.diff(at) == 1).all()
        cells = cells[:, slice(at[0], at[-1] + 1) if together else at].astype(float)
        return np.exp2(cells.clip(0, LARGEST_LOG)) - 1 if self.logged else cells

    def reference_ratios(self, values: pd.DataFrame) -> np.ndarray:
        """Samples x references: the log of each over its usual amount, NaN where it was not detected."""
        amounts = finite(self.amounts(values, self.references.index))
        return np.log(np.where(amounts > 0, amounts, np.nan) / self.references.to_numpy())

    def depths(self, values: pd.DataFrame) -> np.ndarray:
        """The geometric mean of the detected references' ratios; 1 without any."""
        ratios = self.reference_ratios(values)
        return np.exp(np.nansum(ratios, axis=1) / np.maximum(np.isfinite(ratios).sum(axis=1), 1))

    def levels(self, values: pd.DataFrame, offsets: pd.Series) -> np.ndarray:
        """log2(amount / depth + offset) of the features in `offsets`; or the amounts, if it is blank."""
        amounts = self.amounts(values, offsets.index)
        if offsets.isna().all():
            return amounts
        return np.log2(amounts.clip(0) / self.depths(values)[:, None] + offsets.to_numpy())

    def derived(self, values: pd.DataFrame) -> pd.DataFrame:
        """The table that markers are columns of, from conformed values."""
        if self.source is None:
            return values
        return self.source.transform(values, self.view) if self.view else self.source.unscaled(values)

    def derived_from_raw(self, values: pd.DataFrame) -> pd.DataFrame:
        return self.derived(values if self.source is None else self.source.conform(values))


@dataclass(frozen=True)
class Measure:
    """What a layer offers to a panel, judged from the training samples without their outcomes.

    features
        By feature: its `name`, its `offset` for `Reading.levels`, and whether it is `usable`.
    relative
        Whether amounts mean nothing without references.
    least_difference
        A smaller difference in level is too faint to measure. None where features have no common unit.
    """

    reading: Reading
    features: pd.DataFrame
    relative: bool = False
    least_difference: float | None = None


def measure_of(options: Any, layer: Layer, fitted: Callable[[], Featurizer]) -> Measure:
    """From `measure` in the assay's module `panel`. Without one, the panel picks among derived features."""
    module = f"{type(options).__module__.rpartition('.')[0]}.panel"
    if find_spec(module):
        return import_module(module).measure(options, layer, fitted)
    return derived_measure(options, fitted())


def derived_measure(options: Any, source: Featurizer) -> Measure:
    view = options.default_views()[0]
    names = source.markers_[source.markers_["view"] == view].set_index("marker")["name"]
    features = pd.DataFrame({"name": names, "offset": np.nan, "usable": True})
    return Measure(Reading("scaled feature", source=source, view=view), features)


def offered(layer: Layer, *, offset: Any = np.nan, usable: Any = True, names: str = "name") -> pd.DataFrame:
    """`Measure.features` for a layer's own columns. `names` is a column of its annotation."""
    columns = layer.values.columns
    name = columns.to_series()
    if layer.annotation is not None and names in layer.annotation:
        known = layer.annotation[names].reindex(columns).astype(object)
        name = known.where(known.notna(), name)
    return pd.DataFrame({"name": name, "offset": offset, "usable": usable}, index=columns)


def smallest_amounts(layer: Layer) -> np.ndarray:
    """An offset in each feature's own units."""
    cells = layer.values.to_numpy()
    smallest = cells.min(axis=0, where=cells > 0, initial=np.inf)
    return np.where(np.isfinite(smallest), smallest, 1)


def log_measure(layer: Layer) -> Measure:
    return Measure(Reading("log value", (-np.inf, LARGEST_LOG)), offered(layer), least_difference=0.1)


def count_measure(layer: Layer, *, logged: bool) -> Measure:
    """A feature is usable if some samples have enough reads of it to count."""
    reading = Reading("read count", (0, np.inf), counts=True)
    if logged:
        reading = Reading("log2(count + 1)", (0, LARGEST_LOG), counts=True, logged=True)
    enough = layer.values.to_numpy() >= (np.log2(_FEWEST_READS + 1) if logged else _FEWEST_READS)
    features = offered(layer, offset=_PRIOR_READS, usable=enough.mean(axis=0) >= 0.05)
    return Measure(reading, features, relative=True, least_difference=0.1)


def with_references(reading: Reading, values: pd.DataFrame, allowed: pd.Index, count: int) -> Reading:
    """Abundant features whose geometric mean follows the whole library's depth most closely."""
    sampled = finite(reading.amounts(values.iloc[:: 1 + len(values) // 50], allowed))
    abundance = np.log1p(np.nan_to_num(sampled).clip(0)).mean(axis=0)
    pool = allowed[np.argsort(-abundance, kind="stable")]
    pool = pool[: min(max(len(pool) // 3, _REFERENCES_TRIED), _MOST_FOR_DEPTH)]
    amounts = finite(reading.amounts(values, pool))
    detected = (amounts > 0).sum(axis=0)
    steady = detected >= max(np.sort(detected)[-min(count, len(pool))], 1)
    logs = np.log(np.where(amounts > 0, amounts, np.nan)[:, steady])
    usual = np.nanmean(logs, axis=0)
    errors = np.nan_to_num(logs - usual - row_medians(logs - usual)[:, None])
    tried, chosen = np.argsort(errors.var(axis=0), kind="stable")[:_REFERENCES_TRIED].tolist(), list[int]()
    while tried and len(chosen) < count:
        together = errors[:, tried] + errors[:, chosen].sum(axis=1, keepdims=True)
        chosen.append(tried.pop(together.var(axis=0).argmin()))
    return replace(reading, references=pd.Series(np.exp(usual[chosen]), pool[steady][chosen]))


@stored("panel_features")
class PanelFeatures(Featurizer):
    """Some markers' levels, less `centre` and over `scale`.

    `table` has those columns, and `name`, `offset`, `low`, `high`, `spread` and `effect`, by marker. A gap
    takes the centre. The estimator does the clipping, so that a shifted site's values can be aligned first.
    """

    def __init__(self, reading: Reading, table: pd.DataFrame) -> None:
        self.reading = reading
        self.table = table

    def fit(self, values: pd.DataFrame, design: Design, annotation: pd.DataFrame | None = None) -> Self:
        source, own = self.reading.source, self.table.index.append(self.reading.references.index)
        self.inputs_, self.fallback_ = own if source is None else source.inputs_, []
        markers = self.table[["name", "effect"]].rename_axis("marker").reset_index()
        self.markers_ = markers.assign(view="panel", q_value=np.nan, selected=True)
        self.distance_limit_ = np.nanmax([_FAR_DEVIATIONS, *1.5 * self._distances(self.conform(values))])
        return self

    def conform(self, values: pd.DataFrame) -> pd.DataFrame:
        if self.reading.source is not None:
            return self.reading.source.conform(values)
        conformed = super().conform(values)
        if self.reading.absent_is_zero:
            # Only a whole library's listing says that a feature had no reads. A short one may just lack it.
            is_library = values.count(axis=1) > 2 * len(self.inputs_)
            conformed.loc[is_library] = conformed.loc[is_library].fillna(0)
        return conformed

    def transform(self, values: pd.DataFrame, view: str) -> pd.DataFrame:
        levels, (low, high, centre, scale) = self._levels(values), _constants(self.table)
        levels = np.where(np.isinf(levels), levels.clip(low, high), levels)
        return pd.DataFrame(np.nan_to_num((levels - centre) / scale), values.index, self.table.index)

    def problems(self, values: pd.DataFrame) -> pd.Series:
        reading = self.reading
        if reading.source is not None:
            return reading.source.problems(values)
        cells, (lowest, highest) = finite(values), reading.bounds
        advice = f"give each feature's {reading.unit}, as in training"
        undetected = np.isnan(reading.reference_ratios(values)).sum(axis=1)
        small = ~(reading.amounts(values, values.columns) > LARGEST_LOG).any(axis=1)
        faults = {
            f"some values are out of range; {advice}": ((cells < lowest) | (cells > highest)).any(axis=1),
            "most of the panel's references were not detected": 2 * undetected > len(reading.references),
            f"it has too few reads, or is on another scale; {advice}": reading.counts
            & small
            & (reading.depths(values) < SHALLOW),
            f"most markers lie far from the training values; {advice}": self._distances(values)
            > self.distance_limit_,
        }
        return pd.Series(np.select(list(faults.values()), list(faults), ""), values.index, dtype=object)

    def _levels(self, values: pd.DataFrame) -> np.ndarray:
        return self.reading.levels(self.reading.derived(values), self.table["offset"])

    def _distances(self, values: pd.DataFrame) -> np.ndarray:
        """Each sample's median distance from the centres, in standard deviations."""
        centre, spread = self.table[["centre", "spread"]].to_numpy().T
        return row_medians(np.abs(finite(self._levels(values)) - centre) / spread)


def scaled(levels: np.ndarray, table: pd.DataFrame) -> np.ndarray:
    """The features as the estimator uses them, between their `limits`."""
    low, high, centre, scale = _constants(table)
    return np.nan_to_num((levels.clip(low, high) - centre) / scale)


def limits(table: pd.DataFrame) -> np.ndarray:
    """Two rows: `low` and `high` on the features' scale."""
    return scaled(_constants(table)[:2], table)


def _constants(table: pd.DataFrame) -> np.ndarray:
    return table[["low", "high", "centre", "scale"]].to_numpy(dtype=float).T
