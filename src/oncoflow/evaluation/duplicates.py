"""Samples of a layer that are too alike to be different specimens."""

import numpy as np
import pandas as pd

_FEATURES = 1000
_BLOCK_ROWS = 500
_NEIGHBOUR = 5
_NEAR = 0.4
_CHANCE = 1e-4


def near_duplicates(values: pd.DataFrame) -> list[tuple[str, str]]:
    """Each sample with its nearest neighbour, where that is far nearer than neighbours are in this layer.

    Distances are taken between the ranks of up to 1,000 evenly spread features. A pair counts when its distance
    is under 0.4 of both the sample's own and the typical distance to the fifth neighbour. That ratio is
    tightened for data of few dimensions, where close pairs come about by chance.
    """
    n_samples = len(values)
    if n_samples < 4:
        return []
    ranks, surprise = _ranks(_some_features(values))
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


def _some_features(values: pd.DataFrame) -> np.ndarray:
    n_features = values.shape[1]
    # Runs of adjacent columns, so that little of a wide memory map is paged in.
    run = min(1 + n_features // 10_000, _FEATURES)
    starts = np.linspace(0, n_features - run, _FEATURES // run).astype(int)
    chosen = values.to_numpy()[:, np.unique(starts[:, None] + np.arange(run))].astype(float)
    chosen[~np.isfinite(chosen)] = np.nan
    if n_features >= 50:
        # A rerun differs from the first run mostly in depth or dilution.
        totals = np.nansum(np.abs(chosen), axis=1, keepdims=True)
        chosen /= np.where(totals > 0, totals, 1)
    return chosen


def _ranks(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Centred ranks, 0 for a gap, and how unlikely each row's exact values are in the layer (in nats)."""
    ranks, surprise = np.zeros(values.shape[::-1]), np.zeros(len(values))
    for column, feature in zip(ranks, values.T, strict=True):
        seen = ~np.isnan(feature)
        _, level, counts = np.unique(feature[seen], return_inverse=True, return_counts=True)
        shares = counts / max(seen.sum(), 1)
        column[seen] = (shares.cumsum() - shares / 2 - 0.5)[level]
        surprise[seen] -= np.log(shares)[level]
    return ranks[ranks.any(axis=1)].T, surprise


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
