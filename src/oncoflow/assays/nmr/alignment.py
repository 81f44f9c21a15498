"""Alignment by cross-correlation with a template, in segments, after Savorani's icoshift.

An outline is a spectrum in steps of `STEP` ppm, with NaN where it has no data.
"""

from itertools import pairwise

import numpy as np

from oncoflow.assays.gaps import row_medians
from oncoflow.assays.nmr.referencing import summit

STEP = 0.002
_SEGMENT_PPM = (0.06, 0.16)


def template_of(outlines: np.ndarray) -> np.ndarray:
    """The median of the outlines, each brought to the same size."""
    return row_medians((outlines / _norms(outlines)).T)


def scatter(outlines: np.ndarray) -> float:
    """One minus the mean cosine between two outlines."""
    return float(1 - np.sum(np.nan_to_num(outlines / _norms(outlines)).mean(axis=0) ** 2))


def _norms(outlines: np.ndarray) -> np.ndarray:
    return np.maximum(np.sqrt(np.nansum(outlines**2, axis=1, keepdims=True)), np.finfo(float).tiny)


def valleys(template: np.ndarray) -> np.ndarray:
    """Cuts at the template's lowest points, so that a multiplet stays in one segment."""
    shortest, longest = (round(length / STEP) for length in _SEGMENT_PPM)
    level = np.convolve(np.nan_to_num(template), np.ones(7), mode="same")
    cuts = [0]
    while cuts[-1] + longest + shortest < len(template):
        start = cuts[-1] + shortest
        cuts.append(start + int(level[start : cuts[-1] + longest].argmin()))
    return np.array([*cuts, len(template)])


def best_shifts(outlines: np.ndarray, template: np.ndarray, cuts: np.ndarray, limit: float) -> np.ndarray:
    """How many ppm, up to `limit`, each outline lies above the template between each pair of cuts.

    It is NaN where the two are alike at no shift, as in noise or where another compound stands.
    """
    reach = max(round(limit / STEP), 1)
    lags = np.arange(-reach, reach + 1)
    slopes, guide = _slopes(outlines), np.pad(_slopes(template), reach)
    shifts = np.empty((len(outlines), len(cuts) - 1))
    for segment, (start, stop) in enumerate(pairwise(cuts)):
        part, moved = slopes[:, start:stop], guide[np.arange(start, stop)[:, None] + reach - lags]
        match = part @ moved
        perfect = np.sqrt(np.einsum("ij,ij->i", part, part)) * np.linalg.norm(moved[:, reach])
        trusted = (match.max(axis=1) > 0.5 * perfect) & (perfect > 0)
        shifts[:, segment] = np.where(trusted, summit(match, match.argmax(axis=1)) - reach, np.nan)
    return np.clip(shifts * STEP, -limit, limit)


def _slopes(outlines: np.ndarray) -> np.ndarray:
    """Slopes are compared, because a baseline does not disturb them."""
    slopes = np.zeros_like(outlines)
    np.subtract(outlines[..., 2:], outlines[..., :-2], out=slopes[..., 1:-1])
    slopes[np.isnan(slopes)] = 0
    return slopes
