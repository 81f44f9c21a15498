"""The metrics of censored times, each with its influence values; see `statistics.metrics`."""

import numpy as np
from numba import njit

from oncoflow.outcomes.survival.estimators import LifeTable
from oncoflow.statistics.metrics import Measure


def concordance(
    time: np.ndarray, event: np.ndarray, risk: np.ndarray, strata: np.ndarray | None = None
) -> Measure:
    """Harrell's C: of the pairs in a stratum whose order is known, the share that the risks put in order."""
    return _ordered_share(time, event, risk, strata, event.astype(float))


def uno_concordance(
    time: np.ndarray, event: np.ndarray, risk: np.ndarray, strata: np.ndarray | None, horizon: float
) -> Measure:
    """Uno's C: the same for events up to the horizon, weighted so that censoring does not matter."""
    return _ordered_share(time, event, risk, strata, _Weighting(time, event, horizon).of_events ** 2)


def auc_at(
    time: np.ndarray, event: np.ndarray, risk: np.ndarray, strata: np.ndarray | None, horizon: float
) -> Measure:
    """The cumulative/dynamic AUC: events up to the horizon, against the patients followed beyond it."""
    weights = _Weighting(time, event, horizon).of_events
    order = np.select([time > horizon, weights > 0], [2.0, 1.0], 0.0)
    return _ordered_share(order, weights > 0, risk, strata, weights)


def brier_at(time: np.ndarray, event: np.ndarray, survival: np.ndarray, horizon: float) -> Measure:
    """Graf's Brier score of the predicted survival at a horizon."""
    return _Weighting(time, event, horizon).mean((survival - (time > horizon)) ** 2)


def calibration_at(time: np.ndarray, event: np.ndarray, survival: np.ndarray, horizon: float) -> Measure:
    """The mean predicted survival at a horizon, less Kaplan and Meier's estimate."""
    seen = _Weighting(time, event, horizon).mean(time > horizon)
    return Measure(survival.mean() - seen.value, (survival - survival.mean()) / len(time) - seen.influence)


class _Weighting:
    """Those whose status at a horizon is known stand for the others, by their chance of being followed."""

    def __init__(self, time: np.ndarray, event: np.ndarray, horizon: float) -> None:
        self._table, self._event = LifeTable.of(time, event).censoring(), event
        self._position, self._is_beyond = np.searchsorted(self._table.times, time), time > horizon
        self._horizon = horizon
        self.of_events = (event & ~self._is_beyond) / self._table.survival(time, before=True)

    def mean(self, values: np.ndarray) -> Measure:
        """Its influence values allow for the weights' having been estimated. NaN if nobody is left."""
        table, position = self._table, self._position
        if not self._is_beyond.any():
            return Measure(np.nan, np.zeros(len(values)))
        terms = values * (self.of_events + self._is_beyond / table.survival(np.array(self._horizon)))
        later = (terms.sum() - np.bincount(position, terms).cumsum()) * (table.times <= self._horizon)
        share = later / np.maximum(table.at_risk - table.events, 1)
        exposure = np.append(0, (share * table.events / table.at_risk).cumsum())
        of_censoring = ~self._event * share[position] - exposure[position + ~self._event]
        return Measure(float(terms.mean()), (terms - terms.mean() + of_censoring) / len(terms))


def _ordered_share(
    time: np.ndarray, event: np.ndarray, risk: np.ndarray, strata: np.ndarray | None, weights: np.ndarray
) -> Measure:
    strata = np.zeros(len(time), dtype=np.intp) if strata is None else strata
    order = np.lexsort([~event, time, strata])
    ends = np.searchsorted(strata[order], strata[order], side="right")
    won, pairs = _count_pairs(time[order] * 1.0, event[order], risk[order] * 1.0, weights[order], ends)
    if not pairs.any():
        return Measure(np.nan, np.zeros(len(time)))
    value, influence = won.sum() / pairs.sum(), np.empty(len(time))
    influence[order] = 2 * (won - value * pairs) / pairs.sum()
    return Measure(float(value), influence)


@njit(cache=True, nogil=True)
def _count_pairs(
    time: np.ndarray, event: np.ndarray, risk: np.ndarray, weights: np.ndarray, ends: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The weight of each sample's concordant pairs, and of all its pairs. Tied events are no pair."""
    won, pairs = np.zeros(len(time)), np.zeros(len(time))
    for first in np.flatnonzero(weights):
        for later in range(first + 1, ends[first]):
            if time[later] > time[first] or not event[later]:
                credit = weights[first] * (1 + np.sign(risk[first] - risk[later])) / 2
                won[first] += credit
                won[later] += credit
                pairs[first] += weights[first]
                pairs[later] += weights[first]
    return won, pairs
