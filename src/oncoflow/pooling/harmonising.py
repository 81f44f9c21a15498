"""Laying further cohorts' values onto those of the study's own, whose scale the final model reads.

`onto_scale` uses no label, and a cohort's own samples alone. That is all that a held-out cohort gets.
`by_shares` then allows for the cohorts' different class shares, from one fold's training labels.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from oncoflow.assays.gaps import finite
from oncoflow.cohort import Design
from oncoflow.config.cohorts import OWN
from oncoflow.scoring.alignment import align, moments

_LARGEST_LOG = 50
_NEAREST_TO_BOUNDS = 1e-3
# With fewer features, a sample's overall level may be the disease.
_FEWEST_FOR_DEPTH = 100


@dataclass(frozen=True)
class Scale:
    """The way from values to levels, on which a laboratory only shifts and stretches each feature.

    Fractions take the logit, and amounts the log after a `floor` is added. Anything else is a level already.
    """

    fractions: bool = False
    floor: np.ndarray | None = None
    # Logs of counts never fall below 0, and are recognised by that.
    least: float = -np.inf

    @classmethod
    def of(cls, values: pd.DataFrame) -> Self:
        known = pd.DataFrame(finite(values))
        low, high = known.min(axis=None), known.max(axis=None)
        if low >= 0 and high <= 1:
            return cls(fractions=True)
        if low >= 0 and (high > _LARGEST_LOG or known.skew().median() > 1):
            floor = np.fmax(known[known > 0].min(), known.mean() / 100).replace(0, 1)
            return cls(floor=floor.to_numpy(), least=0)
        return cls(least=0 if low >= 0 else -np.inf)

    def levels(self, values: pd.DataFrame) -> pd.DataFrame:
        cells = finite(values).astype(float)
        if self.fractions:
            cells = logit(cells.clip(_NEAREST_TO_BOUNDS, 1 - _NEAREST_TO_BOUNDS))
        elif self.floor is not None:
            cells = np.log(cells.clip(0) + self.floor)
        return pd.DataFrame(cells, values.index, values.columns)

    def values(self, levels: pd.DataFrame, original: pd.DataFrame) -> pd.DataFrame:
        """Gaps, and values beyond a detection limit, are those of the `original`."""
        cells, given = levels.to_numpy(), original.to_numpy()
        if self.fractions:
            cells = expit(cells)
        elif self.floor is not None:
            cells = np.exp(cells) - self.floor
        return pd.DataFrame(np.where(np.isfinite(given), cells.clip(self.least), given), *original.axes)


def onto_scale(
    values: pd.DataFrame, learned: pd.Index, reference: pd.DataFrame, scale: Scale
) -> pd.DataFrame:
    """The values with the means and spreads of the `reference`, going by the `learned` samples."""
    theirs = Scale.of(values.loc[learned])
    levels = _at_one_depth(theirs.levels(values), learned, theirs)
    wanted = _at_one_depth(scale.levels(reference), reference.index, scale)
    # Two platforms' units are unrelated, feature by feature, so both sides go by their own spread first.
    spread = wanted.std().fillna(0)
    own = levels.loc[learned]
    standard = ((levels - own.mean()) / own.std().where(own.std() > 0)).fillna(0)
    return scale.values(wanted.mean() + standard * spread, values)


def by_shares(values: pd.DataFrame, everyone: Design, train: pd.Index) -> pd.DataFrame:
    """Each further cohort in `train`, moved to where its classes put it. The others are unchanged."""
    design = everyone.of(train.intersection(values.index))
    if design.cohorts is None or design.cohorts.nunique() < 2 or not design.outcome.predicts_labels:
        return values
    anchor = OWN if OWN in set(design.cohorts) else design.cohorts.mode()[0]
    members = design.labels.groupby(design.cohorts).groups
    scale = Scale.of(values.loc[members[anchor]])
    levels = scale.levels(values)
    origin = levels.loc[members[anchor]].mean().fillna(0)
    features = (levels - origin).fillna(0)
    shares = pd.crosstab(design.cohorts, design.labels, normalize="index", dropna=False)
    pattern = _class_pattern(features.loc[design.samples], design)
    pattern -= shares.loc[anchor].to_numpy() @ pattern
    deviation = moments(features.loc[members[anchor]])[1]
    varies = deviation > 0
    spread = deviation / np.sqrt(1 + shares.loc[anchor].to_numpy() @ pattern**2)
    trusted = shares.loc[anchor] + _trust(design) * (shares - shares.loc[anchor])
    moved = values.copy()
    for name in members.keys() - {anchor}:
        own = features.loc[members[name], varies]
        alignment = align(own, (pattern * spread)[:, varies], spread[varies], trusted.loc[name].to_numpy())
        whole = features.index[everyone.of(features.index).cohorts == name]
        aligned = alignment.transform(features.loc[whole, varies]) + origin[varies]
        aligned = aligned.reindex(columns=values.columns).fillna(levels)
        moved.loc[whole] = scale.values(aligned, values.loc[whole]).astype(values.dtypes.iloc[0])
    return moved


def _at_one_depth(levels: pd.DataFrame, learned: pd.Index, scale: Scale) -> pd.DataFrame:
    """Once features are stretched unevenly, no featurizer could tell a sample's depth any more."""
    if scale.fractions or levels.shape[1] < _FEWEST_FOR_DEPTH:
        return levels
    usual = levels.loc[learned].mean()
    departures = (levels - usual).loc[:, usual >= usual.median()]
    return levels.sub(departures.median(axis="columns").fillna(0), axis="index")


def _class_pattern(features: pd.DataFrame, design: Design) -> np.ndarray:
    """Classes x features, in deviations within classes, from the differences within cohorts alone."""
    classes = pd.get_dummies(design.labels, dtype=float)
    x, y = (side - side.groupby(design.cohorts).transform("mean") for side in (classes, features))
    centres = np.linalg.lstsq(x, y, rcond=1e-9)[0]
    spread = (y.to_numpy() - x.to_numpy() @ centres).std(axis=0)
    return np.divide(centres, spread, out=np.zeros_like(centres), where=spread > 1e-9)


def _trust(design: Design) -> float:
    """How far to follow a cohort's class shares.

    Going all the way would count the classes' difference twice, once within the cohorts and again between
    them, and make markers of noise (Nygaard et al. 2016). At this share, a pooled test keeps its level.
    """

    def information(labels: pd.Series) -> float:
        return len(labels) * (1 - (labels.value_counts(normalize=True) ** 2).sum())

    within = np.sqrt(sum(information(labels) for _, labels in design.labels.groupby(design.cohorts)))
    return float(within / (within + np.sqrt(information(design.labels))))
