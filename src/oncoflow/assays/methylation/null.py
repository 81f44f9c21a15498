"""What shuffled labels give, pooled over probes."""

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from oncoflow.assays.methylation.groups import TwoGroups

_NULL_SIZE = 100_000
# Thousands of samples leave the statistic close to normal, and would fill gigabytes with shuffled copies.
_MOST_NULL_VALUES = 60_000_000
_SHUFFLES = 1000
_MOST_SHUFFLES = 5000
# Each shuffle must take enough neighbours to hold a region.
_NARROWEST = 80
_TAIL = 0.001
_LEAST_EXCEEDANCES = 20


def shuffled_copies(groups: TwoGroups, betas: np.ndarray, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """The probes many times over with their rows shuffled, and their source columns, a row for each shuffle.

    Probes are correlated, so many shuffles of a few probes each say more than a few shuffles of all.
    """
    samples, probes = betas.shape
    size = min(_NULL_SIZE, _MOST_NULL_VALUES // samples)
    width = min(probes, max(size // _SHUFFLES, _NARROWEST))
    looped = np.hstack([betas, betas[:, :width]])
    starts = np.arange(min(size // width, _MOST_SHUFFLES)) * width % probes
    rng = np.random.default_rng(seed)
    shuffled = np.empty((samples, len(starts), width), dtype=np.float32)
    for draw, start in enumerate(starts):
        shuffled[:, draw] = looped[groups.shuffle(rng), start : start + width]
    return shuffled.reshape(samples, -1), (starts[:, None] + np.arange(width)) % probes


def calibrated_p_values(z: pd.Series, null_z: pd.Series) -> np.ndarray:
    """Two-sided p values, under a normal that is widened until its tail is as heavy as the shuffles' is.

    It is never narrowed, because shuffles say nothing of groups that differ in spread alone.
    """
    inflation = null_z.fillna(0).quantile(1 - _TAIL) / -ndtri(_TAIL / 2)
    return np.maximum(2 * ndtr(-z.to_numpy() / max(inflation, 1)), 1e-300)


def chance_rates(p_values: np.ndarray, null_p_values: np.ndarray, opportunities: int) -> np.ndarray:
    """How often, for each opportunity, a search of shuffled labels finds a p value as small as each of these.

    Past the last well-counted one, the rate follows the p value, times a factor that grows with the square
    of its logarithm, since ever more runs could reach it. Where the search finds next to nothing, the
    p value itself bounds the rate.
    """
    null = np.sort(null_p_values[~np.isnan(null_p_values)])
    if len(null) <= _LEAST_EXCEEDANCES:
        return p_values
    edge = min(null[_LEAST_EXCEEDANCES - 1], 0.05)
    counts = np.maximum(np.searchsorted(null, p_values, side="right"), _LEAST_EXCEEDANCES)
    beyond = np.minimum(p_values, edge)
    # An upper limit for the counts allows for the luck of the draw.
    rates = (counts + 2 * np.sqrt(counts)) / opportunities
    return rates * beyond / edge * (np.log(beyond) / np.log(edge)) ** 2
