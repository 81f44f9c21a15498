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
        # Replicates are no further evidence.
        ridge = self.penalty * values.shape[1] * len(values) / (patients.max() + 1)
        is_narrow = values.shape[1] <= _MOST_FOR_NEWTON
        self.coef_ = fit_cox(values, sets, ridge).coefficients if is_narrow else _wide(values, sets, ridge)
        self.feature_importances_ = shares(np.abs(self.coef_))

    def _risks(self, values: np.ndarray) -> np.ndarray:
        return (values.clip(*self.limits_) - self.centre_) @ self.coef_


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
