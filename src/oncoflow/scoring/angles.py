"""The angle between a sample and each class, once the variation within classes is whitened away.

A tumour of an unknown type is often no farther from its sibling class than that class's own members are,
but it points elsewhere. Features are centred, and scaled by their spread within classes.
"""

import numpy as np
from scipy.linalg import solve

# With two classes there is one axis, and so no angle.
_FEWEST_CLASSES = 3
# The covariance is estimated from this many samples at most, since its cost grows with their square.
_MOST_SAMPLES, _AMPLE = 2000, 1500


def discriminants(residuals: np.ndarray, centres: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
    """Features onto the space that the whitened centres span, and the centres' directions in that space.

    That takes no more room than the centres do, although the whitening has full rank.
    """
    if min(len(centres), centres.shape[1] + 1) < _FEWEST_CLASSES:
        return None
    residuals = residuals[:: -(-len(residuals) // _MOST_SAMPLES)]
    # False alarms come from the samples that stray most, so the ways in which they stray are whitened most.
    # Uneven weights waste samples, which a small cohort cannot afford.
    strays = np.linalg.norm(residuals @ _projection(residuals, centres), axis=1, keepdims=True)
    stressed = residuals * strays ** min(len(residuals) / _AMPLE, 1)
    stressed *= np.linalg.norm(residuals) / (np.linalg.norm(stressed) or 1)
    projection = _projection(stressed, centres)
    return projection.astype(np.float32), _directions(centres @ projection).astype(np.float32)


def log_angles(features: np.ndarray, projection: np.ndarray, directions: np.ndarray) -> np.ndarray:
    """Samples x classes: the logarithm of one less the cosine."""
    return np.log(np.maximum(1 - _directions(features @ projection) @ directions.T, 1e-4))


def _projection(residuals: np.ndarray, centres: np.ndarray) -> np.ndarray:
    count, width = residuals.shape
    origin = centres.mean(axis=0, dtype=float)
    contrasts, ridge = (centres - origin).T, 0.4 * width + 0.01 * count
    if width <= count:
        weights = solve(residuals.T @ residuals + ridge * np.eye(width), contrasts, assume_a="pos")
    else:
        within = solve(residuals @ residuals.T + ridge * np.eye(count), residuals @ contrasts, assume_a="pos")
        weights = (contrasts - residuals.T @ within) / ridge
    lengths, rotation = np.linalg.eigh(contrasts.T @ weights)
    spanned = lengths > 1e-9 * lengths.max()
    return weights @ rotation[:, spanned] / np.sqrt(lengths[spanned])


def _directions(points: np.ndarray) -> np.ndarray:
    return points / np.maximum(np.linalg.norm(points, axis=1, keepdims=True), 1e-12)
