"""Clinical features: numbers and ranks as they are, and a column for each level of a category."""

from collections.abc import Mapping, Sequence
from typing import Self

import numpy as np
import pandas as pd

from oncoflow.assays.clinical.cells import cell_of, decoded, level_of, number_of, words_under
from oncoflow.assays.contract import Featurizer
from oncoflow.assays.gaps import finite
from oncoflow.assays.scaling import Scaler
from oncoflow.assays.univariate import feature_tests
from oncoflow.cohort import Design
from oncoflow.storage import stored

# A number this many times the training range outside it is in another unit, or a code for a gap.
_FAR_RANGES = 10


@stored("clinical_features")
class ClinicalFeatures(Featurizer):
    """Every column is kept, and the markers only describe them.

    Conformed values have one column for each of the sheet's: a number, or a position among its `levels_`.
    A level that training never saw is a gap, and a gap becomes the training mean.
    """

    def __init__(
        self, columns: Sequence[str], categorical: Sequence[str], ordered: Mapping[str, Sequence[str]]
    ) -> None:
        self.columns = columns
        self.categorical = categorical
        self.ordered = ordered

    def fit(self, values: pd.DataFrame, design: Design, annotation: pd.DataFrame | None = None) -> Self:
        names = [name for name in self.columns if name in values or words_under(name, values.columns)]
        self.inputs_, self.fallback_ = pd.Index(sorted(names)), []
        self.levels_: dict[str, list[str]] = {}
        for name in self.inputs_:
            is_numeric = name in values and None not in map(number_of, words_under(name, values.columns))
            if name in self.ordered:
                self.levels_[name] = [level_of(cell_of(level)) for level in self.ordered[name]]
            elif name in self.categorical or not is_numeric:
                self.levels_[name] = sorted(set(map(level_of, decoded(name, values).dropna())))
        conformed = self.conform(values)
        measured = finite(conformed)
        self.range_ = np.array([np.fmin.reduce(measured), np.fmax.reduce(measured)])
        features = self.unscaled(conformed)
        self.scaler_ = Scaler().fit(features)
        markers = feature_tests(features, design).rename_axis("marker").reset_index()
        markers.insert(0, "view", "features")
        markers.insert(2, "name", markers["marker"])
        self.markers_ = markers
        return self

    def conform(self, values: pd.DataFrame) -> pd.DataFrame:
        columns = {}
        for name in self.inputs_:
            cells = decoded(name, values)
            if name in self.levels_:
                columns[name] = [_position(self.levels_[name], cell) for cell in cells]
            else:
                columns[name] = [number_of(cell) for cell in cells]
        return pd.DataFrame(columns, index=values.index, dtype=float)

    def transform(self, values: pd.DataFrame, view: str) -> pd.DataFrame:
        return self.scaler_.transform(self.unscaled(values))

    def unscaled(self, values: pd.DataFrame) -> pd.DataFrame:
        """The features of conformed values, with their gaps. Of two levels, the second says it all."""
        features = {}
        for name in self.inputs_:
            column, levels = values[name], self.levels_.get(name)
            if not levels or name in self.ordered:
                features[name] = column
                continue
            for position, level in list(enumerate(levels))[len(levels) == 2 :]:
                features[f"{name}={level}"] = (column == position).astype(float).where(column.notna())
        return pd.DataFrame(features)

    def problems(self, values: pd.DataFrame) -> pd.Series:
        (low, high), cells = self.range_, finite(values)
        reach = np.where(high > low, _FAR_RANGES * (high - low), np.inf)
        reasons = pd.Series("", index=values.index)
        for row, at in np.argwhere((cells < low - reach) | (cells > high + reach)):
            reasons.iloc[row] = (
                f"{self.inputs_[at]} is {cells[row, at]:g}, far outside the training values; give it their "
                "unit, or leave the cell blank"
            )
        return reasons


def _position(levels: list[str], cell: float | str) -> float | None:
    return levels.index(level_of(cell)) if level_of(cell) in levels else None
