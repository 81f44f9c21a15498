"""Cox regression with a ridge penalty."""

from typing import Annotated

import numpy as np
from scipy.optimize import minimize

from oncoflow.models.classifier import outlier_limits, shares
from oncoflow.models.contract import Model
from oncoflow.models.parameters import NOT_NEGATIVE, grid, with_parameters
from oncoflow.models.survival.likelihood import RiskSets, fit_cox
from oncoflow.models.survival.risk_model import RiskModel
from oncoflow.storage import stored

# Newton's steps take time that grows with the square of the features.
_MOST_FOR_NEWTON = 40
_SHORTEST = 0.7


@stored("survival_cox")
@with_parameters
class Cox(RiskModel):
    """The ridge is `penalty` times the number of features, which are clipped at 2.5 SD.

    So a few clinical variables are hardly shrunk, and thousands of genes are shrunk hard.
    """

    penalty: Annotated[float, NOT_NEGATIVE] = 1.0

    def _fit(self, values: np.ndarray, sets: RiskSets, patients: np.ndarray) -> None:
        self.limits_ = outlier_limits(values)
        values = values.clip(*self.limits_)
        self.centre_ = values.mean(axis=0)
        values -= self.centre_
        ridge = _ridge(self.penalty, values, patients)
        is_narrow = values.shape[1] <= _MOST_FOR_NEWTON
        self.coef_ = fit_cox(values, sets, ridge).coefficients if is_narrow else _wide(values, sets, ridge)
        self.feature_importances_ = shares(np.abs(self.coef_))

    def _risks(self, values: np.ndarray) -> np.ndarray:
        return (values.clip(*self.limits_) - self.centre_) @ self.coef_


@stored("survival_rank_cox")
@with_parameters
class RankCox(RiskModel):
    """Ridge Cox regression for many features, on a smooth likeness of their ranks.

    Each sample is then scaled to one length, so that those in which everything is extreme do not lead.
    """

    penalty: Annotated[float, NOT_NEGATIVE] = 1.0

    def _fit(self, values: np.ndarray, sets: RiskSets, patients: np.ndarray) -> None:
        self.median_ = np.median(values, axis=0)
        departures = np.subtract(values, self.median_, dtype=np.float32)
        sides = np.array([-departures.clip(max=0).mean(axis=0), departures.clip(0).mean(axis=0)])
        # Where most values are tied at one end, rounding must not carry them off it.
        self.slopes_ = _inverse(3 * np.maximum(sides, sides.mean(axis=0) / 5))
        ranks, seen = self._ranks(values), values != 0
        self.centre_ = (ranks * seen).sum(axis=0) / seen.sum(axis=0, dtype=np.float32).clip(1)
        self.weight_ = _inverse(ranks.std(axis=0))
        profiles = self._profiles(ranks, seen)
        self.coef_ = _wide(profiles, sets, _ridge(self.penalty, values, patients))
        self.offset_ = float(profiles.mean(axis=0) @ self.coef_)
        self.feature_importances_ = shares(np.abs(self.coef_))

    def _risks(self, values: np.ndarray) -> np.ndarray:
        return self._profiles(self._ranks(values), values != 0) @ self.coef_ - self.offset_

    def _ranks(self, values: np.ndarray) -> np.ndarray:
        """From -1 to 1. Each side of the median has its own scale, which evens out a skewed feature."""
        departures = np.subtract(values, self.median_, dtype=np.float32)
        return np.tanh(departures * np.where(departures < 0, *self.slopes_))

    def _profiles(self, ranks: np.ndarray, seen: np.ndarray) -> np.ndarray:
        """A featurizer puts a gap at exactly 0, the mean, which in a skewed feature would rank high."""
        scaled = (ranks - self.centre_) * self.weight_ * seen
        # A sample that is mostly gaps is short, and must not be stretched into a confident one.
        return scaled / np.sqrt(np.mean(scaled**2, axis=1, keepdims=True)).clip(_SHORTEST)


def _inverse(spreads: np.ndarray) -> np.ndarray:
    """A feature that never varied says nothing."""
    return 1 / np.where(spreads > 1e-6, spreads, np.inf)


def _ridge(penalty: float, values: np.ndarray, patients: np.ndarray) -> float:
    """Replicates are no further evidence."""
    return penalty * values.size / (patients.max() + 1)


def _wide(values: np.ndarray, sets: RiskSets, ridge: float) -> np.ndarray:
    """By L-BFGS, whose time is that of reading the matrix; single precision halves it."""
    unit = 1 / np.sqrt(ridge + sets.event.sum())
    single = np.multiply(values, unit, dtype=np.float32)

    def loss_and_slope(weights: np.ndarray) -> tuple[float, np.ndarray]:
        risk, pull = (single @ weights.astype(np.float32)).astype(float), ridge * unit**2 * weights
        residuals = (sets.event - sets.expected(risk)).astype(np.float32)
        return sets.loss(risk) + pull @ weights / 2, pull - residuals @ single

    start, options = np.zeros(values.shape[1]), {"ftol": 1e-7, "maxiter": 200, "maxcor": 6}
    return unit * minimize(loss_and_slope, start, jac=True, method="L-BFGS-B", options=options).x


COX = Model(
    build=lambda seed: Cox(),
    description="Cox regression with a ridge penalty and Efron's handling of ties, on features clipped at "
    "2.5 standard deviations",
    search=grid(penalty=[0.1, 0.3, 1.0, 4.0]),
    trials=4,
)
