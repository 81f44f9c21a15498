"""From the scores of a feature set's views to one risk, a risk group and survival at the horizons."""

from itertools import combinations
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from oncoflow.cohort import Design
from oncoflow.models.survival.likelihood import RiskSets, fit_cox
from oncoflow.outcome import Decision
from oncoflow.outcomes.survival.clock import Clock
from oncoflow.outcomes.survival.estimators import LifeTable
from oncoflow.outcomes.survival.horizons import survival_columns
from oncoflow.storage import stored

LOW, HIGH = "low", "high"
# The rise in the log partial likelihood that a further view must bring. A higher price drops weak views
# that help new patients, while a useless one that pays this gets too little weight to hurt.
_PRICE_OF_A_VIEW = 0.15
# A ridge on the log hazard ratio for one SD of a score. It matters only where events are few.
_RIDGE = 1.0
# Scores that foretold nothing keep their order, but leave everyone's survival near the cohort's.
_LEAST_WEIGHT = 0.01


@stored("risk_scale")
class RiskScale(NamedTuple):
    """For one combination of layers: the views' weights, and what the weighted sum means.

    `centre` is its training mean, `cut` the median risk, and `baseline` the cumulative hazard at each
    horizon of a sample whose risk is 0.
    """

    weights: np.ndarray
    centre: float
    cut: float
    baseline: np.ndarray


@stored("risk_decision")
class RiskDecision(Decision, BaseEstimator):
    """Weights the views by Cox regression, and fixes the baseline and the cut, all on inner-fold scores.

    A view enters as one score however many features it has, so clinical variables are not drowned. Each
    combination of layers has its own scale, so a sample is judged on the layers that it has.
    """

    outcome = "survival"
    call = "risk_group"

    def __init__(self, classes: list[str], layers: tuple[str, ...], horizons: tuple[float, ...]) -> None:
        self.classes = classes
        self.layers = layers
        self.horizons = horizons

    def fit(self, scores: np.ndarray, design: Design) -> Self:
        values, names = scores[..., 0].T, sorted(set(self.layers))
        time, event = design.targets["time"].to_numpy(), design.targets["event"].to_numpy() == 1
        self.scales_ = {}
        self.clock_ = Clock.of(design.targets)
        self.shares_ = design.labels.value_counts(normalize=True, sort=False).to_numpy()
        for size in range(1, len(names) + 1):
            for available in combinations(names, size):
                usable = np.isin(self.layers, available)
                rows = ~np.isnan(values[:, usable]).any(axis=1)
                if event[rows].sum() < 3 * usable.sum():
                    # Too few have all these layers, so gaps count as no evidence.
                    rows = np.ones(len(time), dtype=bool)
                known = np.nan_to_num(values[rows]) * usable
                self.scales_[tuple(usable.tolist())] = self._scale(known, time[rows], event[rows])
        return self

    def scores(self, estimator: Any, features: pd.DataFrame) -> np.ndarray:
        if estimator is None or not len(features):
            return np.zeros((len(features), 1))
        return estimator.predict(features)[:, None]

    def results(self, scores: np.ndarray) -> pd.DataFrame:
        """`risk`, the log of the hazard against a typical patient's; `risk_group`; and `survival_TIME`."""
        weights, centre, cut, baseline = self._scales_of(scores)
        risk = (np.nan_to_num(scores[..., 0].T) * weights).sum(axis=1) - centre
        groups = np.array([LOW, HIGH, None])[np.where(np.isnan(risk), 2, risk > cut)]
        survival = np.exp(-baseline * np.exp(risk.clip(max=50))[:, None])
        columns = dict(zip(survival_columns(self.horizons), survival.T, strict=True))
        return pd.DataFrame({"risk": risk, self.call: groups, **columns})

    def support(self, scores: np.ndarray) -> np.ndarray:
        sides = np.where(self.results(scores)[self.call] == HIGH, 1, -1)
        return (np.nan_to_num(self._scales_of(scores)[0]).T * sides)[..., None]

    def figures(self) -> dict[str, float]:
        return {"risk_cut": self.whole.cut}

    @property
    def whole(self) -> RiskScale:
        """The scale of a sample that has every layer."""
        return self.scales_[(True,) * len(self.layers)]

    @property
    def baseline_survival(self) -> pd.Series:
        """By column of the results, the survival of such a sample whose risk is 0."""
        return pd.Series(np.exp(-self.whole.baseline), survival_columns(self.horizons))

    def _scale(self, values: np.ndarray, time: np.ndarray, event: np.ndarray) -> RiskScale:
        weights = _steadied(values, RiskSets(time, event))
        risk = values @ weights - (centre := float((values @ weights).mean()))
        baseline = LifeTable.of(time, event, np.exp(risk)).cumulative_hazard(np.array(self.horizons))
        return RiskScale(weights, centre, float(np.median(risk)), baseline)

    def _scales_of(self, scores: np.ndarray) -> list[np.ndarray]:
        """The fields of each sample's scale, NaN for one that has none of the layers."""
        present = ~np.isnan(scores[..., 0]).T
        fields = [np.full((len(present), *np.shape(field)), np.nan) for field in self.whole]
        for pattern in np.unique(present[present.any(axis=1)], axis=0):
            for field, value in zip(fields, self.scales_[tuple(pattern.tolist())], strict=True):
                field[(present == pattern).all(axis=1)] = value
        return fields


def _steadied(values: np.ndarray, sets: RiskSets) -> np.ndarray:
    """The chosen views' joint weights are noisy, so they move halfway to those that each earns alone."""
    joint = stacked(values, sets)[0]
    alone = [stacked(view[:, None], sets)[0][0] for view in values.T]
    weights = np.where(joint > 0, joint + alone, 0)
    return weights * stacked(values @ weights[:, None], sets)[0]


def stacked(values: np.ndarray, sets: RiskSets) -> tuple[np.ndarray, float]:
    """Weights for samples x views, none negative, and their loss. A view joins if it earns its price."""
    spread = values.std(axis=0)
    varies = spread > 1e-9
    spread = np.where(varies, spread, np.inf)
    chosen: list[int] = []
    weights, loss = varies * _LEAST_WEIGHT, sets.loss(np.zeros(len(values)))
    while True:
        fits = {
            view: fit_cox((values / spread)[:, [*chosen, view]], sets, _RIDGE)
            for view in np.flatnonzero(varies).tolist()
            if view not in chosen
        }
        losses = {view: fit.loss for view, fit in fits.items() if (fit.coefficients > 0).all()}
        if min(losses.values(), default=np.inf) > loss - _PRICE_OF_A_VIEW * bool(chosen):
            return weights / spread, loss
        chosen.append(min(losses, key=losses.__getitem__))
        weights = np.zeros(len(spread))
        weights[chosen], _, loss = fits[chosen[-1]]
