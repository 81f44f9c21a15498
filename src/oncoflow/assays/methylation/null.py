"""P values from the scores of shuffled labels, pooled over probes of like skewness."""

from itertools import pairwise

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from oncoflow.assays.methylation.groups import TwoGroups

_NULL_VALUES = 20_000_000
_NULL_SIZES = (80_000, 200_000)
# Thousands of samples leave the score close to normal, and would fill gigabytes with shuffled copies.
_MOST_NULL_VALUES = 120_000_000
_SHUFFLES = 1000
_MOST_SHUFFLES = 5000
# Each shuffle must take enough neighbours to hold a region.
_NARROWEST = 80
# A small group can miss a probe's rare high values by chance, so skewed probes have the heavier null.
_STRATA = np.array([0, 0.85, 0.96, 1])
_LEAST_EXCEEDANCES = 20
_TAIL_SPAN = 20
_TAIL_CAUTION = 0.8


def shuffled_copies(groups: TwoGroups, betas: np.ndarray, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """The probes many times over with their rows shuffled, and their source columns, a row for each shuffle.

    Probes are correlated, so many shuffles of a few probes each say more than a few shuffles of all.
    """
    samples, probes = betas.shape
    size = min(np.clip(_NULL_VALUES // samples, *_NULL_SIZES), _MOST_NULL_VALUES // samples)
    width = min(probes, max(size // _SHUFFLES, _NARROWEST))
    looped = np.hstack([betas, betas[:, :width]])
    starts = np.arange(min(size // width, _MOST_SHUFFLES)) * width % probes
    rng = np.random.default_rng(seed)
    shuffled = np.empty((samples, len(starts), width), dtype=np.float32)
    for draw, start in enumerate(starts):
        shuffled[:, draw] = looped[groups.shuffle(rng), start : start + width]
    return shuffled.reshape(samples, -1), (starts[:, None] + np.arange(width)) % probes


def permutation_p_values(observed: pd.DataFrame, null: pd.DataFrame) -> np.ndarray:
    """The larger of the permutation p value and the score's own, which holds when only spreads differ."""
    scores, skewness = observed["normal"].to_numpy(), observed["skewness"].to_numpy()
    null_scores, null_skewness = null["normal"].to_numpy(), null["skewness"].to_numpy()
    tested = np.flatnonzero(~np.isnan(null_scores))
    by_skewness = tested[np.argsort(null_skewness[tested], kind="stable")]
    bounds = (_STRATA * len(tested)).astype(int)
    strata = np.searchsorted(null_skewness[by_skewness[bounds[1:-1]]], skewness, side="right")
    deviates = scores.copy()
    for stratum, (start, stop) in enumerate(pairwise(bounds)):
        members = strata == stratum
        if stop - start > 2 * _LEAST_EXCEEDANCES:
            deviates[members] = _deviates(scores[members], np.sort(null_scores[by_skewness[start:stop]]))
    return np.maximum(2 * ndtr(-np.minimum(deviates, scores)), 1e-300)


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
    return _upper_limit(counts) / opportunities * beyond / edge * (np.log(beyond) / np.log(edge)) ** 2


def _upper_limit(counts: np.ndarray) -> np.ndarray:
    """Allow for the luck of the draw."""
    return counts + 2 * np.sqrt(counts)


def _deviates(scores: np.ndarray, null: np.ndarray) -> np.ndarray:
    """The normal deviate that is as rare as each score is in the sorted null.

    Past the last well-counted score, the null continues as a normal tail a little wider than seen so far.
    """
    exceedances = np.unique(np.geomspace(_LEAST_EXCEEDANCES, len(null), 80).astype(int))[::-1]
    shares = np.minimum(_upper_limit(exceedances) / len(null), 1)
    landmarks, deviates = null[-exceedances], -ndtri(shares / 2)
    inner = np.count_nonzero(exceedances > _TAIL_SPAN * _LEAST_EXCEEDANCES)
    rise, run = deviates[-1] - deviates[inner], landmarks[-1] - landmarks[inner]
    slope = _TAIL_CAUTION * rise / max(run, rise)
    return np.interp(scores, landmarks, deviates) + slope * np.maximum(scores - landmarks[-1], 0)
