"""Cox's partial likelihood with Efron's handling of ties, in time that is linear in the samples."""

from typing import NamedTuple

import numpy as np

_MOST_STEPS, _MOST_HALVINGS = 50, 30
_CONVERGED = 1e-12


def follow_up(time: np.ndarray, event: np.ndarray) -> np.ndarray:
    """The records that a survival model is fitted to, laid out as scikit-survival expects."""
    return np.rec.fromarrays([event, time], dtype=[("event", bool), ("time", float)]).view(np.ndarray)


class RiskSets:
    """Who is still at risk at each event. Samples are compared only within their stratum."""

    def __init__(self, time: np.ndarray, event: np.ndarray, strata: np.ndarray | None = None) -> None:
        self.event = np.asarray(event, dtype=bool)
        strata = np.zeros(len(time), dtype=int) if strata is None else strata
        # Latest first, and events last among ties, so that a risk set is a stratum's first so many rows.
        self._order = np.lexsort([self.event, -np.asarray(time), strata])
        time, strata = np.asarray(time)[self._order], strata[self._order]
        self._events = np.flatnonzero(self.event[self._order])
        moment = np.cumsum(np.r_[True, (np.diff(time) != 0) | (np.diff(strata) != 0)])[self._events]
        first, last = np.searchsorted(moment, moment), np.searchsorted(moment, moment, side="right") - 1
        self._starts = np.searchsorted(strata, strata[self._events])
        self._tie_starts, self._ends = self._events[first], self._events[last] + 1
        # Efron's share of the tied events that have already left the risk set.
        self._gone = (np.arange(len(moment)) - first) / (last - first + 1)

    @property
    def events(self) -> np.ndarray:
        """The sample of each event, in the order of the rows of `means`."""
        return self._order[self._events]

    def loss(self, risk: np.ndarray) -> float:
        """Minus the log partial likelihood of these log relative hazards."""
        hazard = _hazard(risk)
        return float(np.log(self._totals(hazard) / hazard[self.events]).sum())

    def expected(self, risk: np.ndarray) -> np.ndarray:
        """Each sample's expected number of events. `event` less this is its martingale residual."""
        hazard, size = _hazard(risk), len(risk) + 1
        shares = 1 / self._totals(hazard)
        steps = (
            np.bincount(self._starts, shares, size)
            - np.bincount(self._tie_starts, self._gone * shares, size)
            - np.bincount(self._ends, (1 - self._gone) * shares, size)
        )
        exposure = np.empty(len(risk))
        exposure[self._order] = steps[:0:-1].cumsum()[::-1].clip(max=0)
        return -exposure * hazard

    def means(self, values: np.ndarray, risk: np.ndarray) -> np.ndarray:
        """Events x features: the mean of the samples at risk, weighted by their hazards."""
        hazard = _hazard(risk)[:, None]
        return self._totals(values * hazard) / self._totals(hazard)

    def information(self, values: np.ndarray, risk: np.ndarray) -> np.ndarray:
        means = self.means(values, risk)
        return (values.T * self.expected(risk)) @ values - means.T @ means

    def _totals(self, amounts: np.ndarray) -> np.ndarray:
        sums = np.zeros((len(amounts) + 1, *amounts.shape[1:]))
        np.cumsum(amounts[self._order], axis=0, out=sums[1:])
        gone = self._gone.reshape(-1, *[1] * (amounts.ndim - 1))
        return (1 - gone) * sums[self._ends] + gone * sums[self._tie_starts] - sums[self._starts]


def _hazard(risk: np.ndarray) -> np.ndarray:
    """Relative to the highest. The floor keeps the running sums of risk sets from rounding to nothing."""
    return np.exp(np.maximum(risk - risk.max(initial=-np.inf), -25))


class CoxFit(NamedTuple):
    coefficients: np.ndarray
    covariance: np.ndarray
    loss: float


def fit_cox(values: np.ndarray, sets: RiskSets, penalty: float = 0.0) -> CoxFit:
    """Cox regression on a few features, by Newton's method with step halving. `penalty` is a ridge."""

    def loss_at(trial: np.ndarray) -> float:
        return sets.loss(values @ trial) + penalty * trial @ trial / 2

    values = values - values.mean(axis=0)
    coefficients = np.zeros(values.shape[1])
    loss = loss_at(coefficients)
    for _ in range(_MOST_STEPS):
        risk = values @ coefficients
        score = (sets.event - sets.expected(risk)) @ values - penalty * coefficients
        information = sets.information(values, risk) + penalty * np.eye(len(score))
        covariance = np.linalg.pinv(information, rtol=1e-12, hermitian=True)
        step = covariance @ score
        if step @ score < _CONVERGED:
            return CoxFit(coefficients + step, covariance, loss)
        for _ in range(_MOST_HALVINGS):
            if (lower := loss_at(coefficients + step)) <= loss:
                break
            step /= 2
        else:
            break
        coefficients, loss = coefficients + step, lower
    return CoxFit(coefficients, covariance, loss)
