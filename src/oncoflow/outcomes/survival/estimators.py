"""The classical estimators and tests: Kaplan-Meier, log-rank, and proportional hazards."""

from typing import NamedTuple, Self

import numpy as np
from scipy import stats

from oncoflow.models.survival.likelihood import RiskSets, fit_cox
from oncoflow.statistics.intervals import NORMAL_QUANTILE


class LifeTable(NamedTuple):
    """For each distinct time, the number at risk just before it and the events at it."""

    times: np.ndarray
    at_risk: np.ndarray
    events: np.ndarray

    @classmethod
    def of(cls, time: np.ndarray, event: np.ndarray, weights: np.ndarray | None = None) -> Self:
        """With relative hazards as `weights`, `cumulative_hazard` is Breslow's baseline."""
        times, position = np.unique(time, return_inverse=True)
        return cls(times, np.bincount(position, weights)[::-1].cumsum()[::-1], np.bincount(position, event))

    def censoring(self) -> Self:
        """The same with censoring as the event. It follows the events with which it is tied."""
        at_risk = self.at_risk - self.events
        return self._replace(at_risk=at_risk.clip(1), events=at_risk - np.append(self.at_risk[1:], 0))

    def survival(self, at: np.ndarray, *, before: bool = False) -> np.ndarray:
        """Kaplan and Meier's estimate at these times, or just before them."""
        steps = np.append(1, np.cumprod(1 - self.events / self.at_risk))
        return steps[np.searchsorted(self.times, at, side="left" if before else "right")]

    def cumulative_hazard(self, at: np.ndarray) -> np.ndarray:
        return self._summed(self.events / self.at_risk, at)

    def interval(self, at: np.ndarray) -> np.ndarray:
        """2 x times: the 95% limits of survival, from Greenwood's variance on the log-log scale."""
        survival = self.survival(at)
        with np.errstate(divide="ignore", invalid="ignore"):
            variance = self._summed(self.events / self.at_risk / (self.at_risk - self.events), at)
            reach = np.nan_to_num(NORMAL_QUANTILE * np.sqrt(variance) / np.log(survival))
        return survival ** np.exp([-reach, reach])

    def _summed(self, steps: np.ndarray, at: np.ndarray) -> np.ndarray:
        return np.append(0, steps.cumsum())[np.searchsorted(self.times, at, side="right")]


class ChiSquare(NamedTuple):
    statistic: float
    freedom: int

    @property
    def p_value(self) -> float:
        return float(stats.chi2.sf(self.statistic, self.freedom)) if self.freedom else 1.0


def log_rank(
    time: np.ndarray, event: np.ndarray, groups: np.ndarray, strata: np.ndarray | None = None
) -> ChiSquare:
    """The log-rank test of groups that are numbered from 0, as R's survdiff."""
    size = groups.max() + 1
    excess, variance = np.zeros(size), np.zeros((size, size))
    strata = np.zeros(len(time)) if strata is None else strata
    for own in (strata == stratum for stratum in np.unique(strata)):
        table = LifeTable.of(time[own], event[own])
        leaving = np.zeros((len(table.times), size))
        np.add.at(leaving, (np.searchsorted(table.times, time[own]), groups[own]), 1)
        shares = leaving[::-1].cumsum(axis=0)[::-1] / table.at_risk[:, None]
        excess += np.bincount(groups[own], event[own], size) - table.events @ shares
        spread = table.events * (table.at_risk - table.events) / np.maximum(table.at_risk - 1, 1)
        variance += np.diag(spread @ shares) - (shares.T * spread) @ shares
    sizes, axes = np.linalg.eigh(variance)
    kept = sizes > 1e-9
    return ChiSquare(float(((excess @ axes[:, kept]) ** 2 / sizes[kept]).sum()), int(kept.sum()))


def proportional_hazards(
    time: np.ndarray, event: np.ndarray, values: np.ndarray, strata: np.ndarray | None = None
) -> ChiSquare:
    """Grambsch and Therneau's score test that one variable's hazard ratio is constant, as R's cox.zph."""
    sets, values = RiskSets(time, event, strata), (values - values.mean())[:, None]
    risk = values @ fit_cox(values, sets).coefficients
    means, squares = sets.means(np.hstack([values, values**2]), risk).T
    variances = squares - means**2
    if not variances.sum() > 1e-12:
        return ChiSquare(0.0, 0)
    clock = 1 - LifeTable.of(time, event).survival(time[sets.events], before=True)
    clock -= np.average(clock, weights=variances)
    score, information = clock @ (values[sets.events, 0] - means), clock**2 @ variances
    return ChiSquare(float(score**2 / information), 1) if information > 1e-12 else ChiSquare(0.0, 0)
