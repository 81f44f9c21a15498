"""Cox's score test of each feature."""

import numpy as np
import pandas as pd
from scipy.special import ndtr

from oncoflow.assays.comparison import Comparison, unit_means
from oncoflow.assays.detection import substituted
from oncoflow.assays.marker_choice import FEWEST
from oncoflow.assays.univariate import SIGNIFICANT_Q, q_values
from oncoflow.cohort import Design
from oncoflow.models.survival.likelihood import RiskSets, fit_cox

_BLOCK_VALUES = 100_000
# Keeps the coefficient of a covariate's level finite when it has no events.
_RIDGE = 1e-3


def score_tests(levels: pd.DataFrame, design: Design) -> pd.DataFrame:
    """`effect, z, contrast, p_value, q_value, selected`, adjusted for the covariates.

    The effect is in the feature's own units: how far a patient lies, at their event, above those who are
    still at risk. A patient's samples count once, as their mean, and a gap counts as the feature's mean.
    """
    comparison = Comparison.of(design)
    unit, first = comparison.units(np.zeros(len(levels), dtype=np.intp))
    sets = RiskSets(*(design.targets[name].to_numpy()[first] for name in ("time", "event")))
    test = _ScoreTest(sets, comparison.covariates.to_numpy(dtype=float)[first])
    cells, width = levels.to_numpy(), max(_BLOCK_VALUES // len(levels), 64)
    blocks = (cells[:, start : start + width].astype(float) for start in range(0, cells.shape[1], width))
    effect, z = np.hstack(
        [np.empty((2, 0)), *(test.apply(unit_means(substituted(block), unit, first)) for block in blocks)]
    )
    p_value = 2 * ndtr(-np.abs(z))
    q_value = q_values(p_value)
    columns = {"effect": effect, "z": z, "contrast": design.classes[-1], "p_value": p_value}
    tests = pd.DataFrame(columns | {"q_value": q_value, "selected": q_value < SIGNIFICANT_Q}, levels.columns)
    # Prognosis is spread over many weak markers, few of which are significant alone.
    tests.attrs[FEWEST] = len(tests)
    return tests


class _ScoreTest:
    def __init__(self, sets: RiskSets, covariates: np.ndarray) -> None:
        self.sets, self.covariates = sets, covariates - covariates.mean(axis=0)
        coefficients, self.covariance, _ = fit_cox(self.covariates, sets, _RIDGE)
        self.risk = self.covariates @ coefficients
        self.expected = sets.expected(self.risk)
        self.covariate_means = sets.means(self.covariates, self.risk)

    def apply(self, values: np.ndarray) -> np.ndarray:
        """2 x features: the effect and the z statistic, NaN for a feature that does not vary."""
        seen, varies = np.isfinite(values), np.fmax.reduce(values) > np.fmin.reduce(values)
        values = np.where(seen, values - np.nansum(values, axis=0) / seen.sum(axis=0).clip(1), 0)
        means, residuals = self.sets.means(values, self.risk), self.sets.event - self.expected
        if self.covariates.size:
            shared = (self.covariates.T * self.expected) @ values - self.covariate_means.T @ means
            values = values - self.covariates @ (slopes := self.covariance @ shared)
            means = means - self.covariate_means @ slopes
        score, squares = residuals @ values, values**2
        information = self.expected @ squares - (means**2).sum(axis=0)
        # By the information alone, one outlier who died early would make any feature significant.
        under_shuffling = squares.sum(axis=0) * (residuals @ residuals) / max(len(values) - 1, 1)
        spread = np.sqrt(np.maximum(information, under_shuffling))
        z = score / np.where(varies & (spread > 0), spread, np.nan)
        return np.array([np.where(np.isnan(z), np.nan, score / max(self.sets.event.sum(), 1)), z])
