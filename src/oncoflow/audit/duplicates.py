"""Samples of a layer that are too alike to be different specimens."""

import numpy as np
import pandas as pd

from oncoflow.audit.sketch import sketch_of

_BLOCK_ROWS = 500
_NEIGHBOUR = 5
_NEAR = 0.4
_CHANCE = 1e-4


def near_duplicates(values: pd.DataFrame) -> list[tuple[str, str]]:
    """Each sample with its nearest neighbour, where that is far nearer than neighbours are in this layer.

    Distances are taken in the layer's sketch. A pair counts when its distance
    is under 0.4 of both the sample's own and the typical distance to the fifth neighbour. That ratio is
    tightened for data of few dimensions, where close pairs come about by chance.
    """
    n_samples = len(values)
    if n_samples < 4:
        return []
    ranks, surprise = sketch_of(values)
    if not ranks.shape[1]:
        return []
    near = min(_NEIGHBOUR, (n_samples - 1) // 2)
    nearest, distances = _neighbours(ranks, [0, near - 1, 2 * near - 1])
    first, reference, far = distances.T
    # Twice as many neighbours lie within a radius 2 ** (1 / dimensions) times as long.
    growth = np.median(np.log2(far / reference))
    limit = np.clip((_CHANCE / (n_samples * near)) ** growth, 1e-3, _NEAR)
    close = first < limit * np.minimum(reference, np.median(reference))
    # Rows of common values, as in a table of a few yes-or-no features, are equal by chance.
    close &= surprise > np.log(n_samples**2 / _CHANCE)
    pairs = {tuple(sorted((row, nearest[row]))) for row in np.flatnonzero(close)}
    return [(values.index[one], values.index[other]) for one, other in sorted(pairs)]


def _neighbours(points: np.ndarray, orders: list[int]) -> tuple[np.ndarray, np.ndarray]:
    """Each row's nearest other row, and its distance to the neighbours of these orders."""
    lengths = (points**2).sum(axis=1)
    nearest, distances = [], []
    for start in range(0, len(points), _BLOCK_ROWS):
        block = slice(start, start + _BLOCK_ROWS)
        squared = lengths[block, None] + lengths - 2 * points[block] @ points.T
        np.fill_diagonal(squared[:, start:], np.inf)
        nearest.append(squared.argmin(axis=1))
        distances.append(np.sort(squared, axis=1)[:, orders])
    return np.concatenate(nearest), np.sqrt(np.concatenate(distances).clip(min=1e-12))
