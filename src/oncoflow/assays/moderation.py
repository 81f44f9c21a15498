"""Empirical Bayes moderation of variances (Smyth 2004), with an optional trend (Law et al. 2014)."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.optimize import brentq
from scipy.special import digamma, polygamma

_TREND_POINTS = 4096


@dataclass(frozen=True)
class VariancePrior:
    """The variance expected at each of evenly spaced levels, and the degrees of freedom that it is worth."""

    levels: np.ndarray
    variances: np.ndarray
    df: float

    @classmethod
    def fit(cls, variances: np.ndarray, df: np.ndarray, levels: np.ndarray | None = None) -> Self:
        """Match the moments of the log variances. `df` must be positive."""
        if len(variances) < 3:
            return cls(np.zeros(1), np.ones(1), 0.0)
        variances = np.maximum(variances, 1e-5 * (np.median(variances) or variances.mean() or 1))
        distinct_df, which, repeats = np.unique(df / 2, return_inverse=True, return_counts=True)
        logs = np.log(variances) - (digamma(distinct_df) - np.log(distinct_df))[which]
        grid, trend, scatter = _trend(logs, levels)
        excess = scatter - np.average(polygamma(1, distinct_df), weights=repeats)
        if excess <= 1e-8:
            return cls(grid, np.exp(trend) if len(grid) > 1 else variances.mean(keepdims=True), np.inf)
        half_df = brentq(lambda half: polygamma(1, half) - excess, 1e-4, 1e9)
        return cls(grid, np.exp(trend + digamma(half_df) - np.log(half_df)), 2 * half_df)

    def worth_at_most(self, df: float) -> Self:
        return replace(self, df=min(self.df, df))

    def expected(self, levels: np.ndarray) -> np.ndarray:
        """The variance at the nearest level of the grid."""
        step = np.ptp(self.levels) / (_TREND_POINTS - 1) or 1
        nearest = np.fmax((levels - self.levels[0]) / step + 0.5, 0)
        return self.variances.take(np.minimum(nearest, _TREND_POINTS).astype(np.intp), mode="clip")

    def moderate(self, variances: np.ndarray, df: np.ndarray, levels: np.ndarray) -> np.ndarray:
        """Each variance, drawn toward the one expected at its level."""
        own_share = df / (df + self.df)
        return own_share * variances + (1 - own_share) * self.expected(levels)


def _trend(logs: np.ndarray, levels: np.ndarray | None) -> tuple[np.ndarray, np.ndarray, float]:
    """A natural cubic spline through four quantiles of the levels, and the scatter about it."""
    knot_count = 2 + (len(logs) >= 6) + (len(logs) >= 30)
    knots = np.zeros(1) if levels is None else np.unique(np.quantile(levels, np.linspace(0, 1, knot_count)))
    if len(knots) < 2:
        return knots, logs.mean(keepdims=True), logs.var(ddof=1)
    basis = CubicSpline(knots, np.eye(len(knots)), bc_type="natural")
    design = basis(levels)
    coefficients = np.linalg.lstsq(design.T @ design, design.T @ logs)[0]
    grid = np.linspace(knots[0], knots[-1], _TREND_POINTS)
    scatter = np.sum((logs - design @ coefficients) ** 2) / (len(logs) - len(knots))
    return grid, basis(grid) @ coefficients, scatter
