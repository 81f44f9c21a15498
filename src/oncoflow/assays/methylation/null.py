"""P values from the scores of shuffled labels, pooled over probes of like skewness."""

from itertools import pairwise

import numpy as np
from scipy.special import ndtr, ndtri

# A small group can miss a probe's rare high values by chance, so skewed probes have the heavier null.
_STRATA = np.array([0, 0.85, 0.96, 1])
_LEAST_EXCEEDANCES = 20
_TAIL_SPAN = 20
_TAIL_CAUTION = 0.8


def permutation_p_values(
    scores: np.ndarray, skewness: np.ndarray, null_scores: np.ndarray, null_skewness: np.ndarray
) -> np.ndarray:
    """The larger of the permutation p value and the score's own, which holds when only spreads differ."""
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


def _deviates(scores: np.ndarray, null: np.ndarray) -> np.ndarray:
    """The normal deviate that is as rare as each score is in the sorted null.

    Past the last well-counted score, the null continues as a normal tail a little wider than seen so far.
    """
    exceedances = np.unique(np.geomspace(_LEAST_EXCEEDANCES, len(null), 80).astype(int))[::-1]
    # An upper limit on each count allows for the luck of the draw.
    shares = np.minimum((exceedances + 2 * np.sqrt(exceedances)) / len(null), 1)
    landmarks, deviates = null[-exceedances], -ndtri(shares / 2)
    inner = np.count_nonzero(exceedances > _TAIL_SPAN * _LEAST_EXCEEDANCES)
    rise, run = deviates[-1] - deviates[inner], landmarks[-1] - landmarks[inner]
    slope = _TAIL_CAUTION * rise / max(run, rise)
    return np.interp(scores, landmarks, deviates) + slope * np.maximum(scores - landmarks[-1], 0)
