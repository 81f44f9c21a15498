"""The order in which markers join a panel. One pass gives the panels of all sizes."""

import numpy as np
from sklearn.linear_model import Ridge

# For features of about unit variance. So strong a penalty makes a second, like marker worth its place.
RIDGE = 1.25
_SMOOTHING = 0.005
# Two markers that agree this well, beyond what the outcome explains, measure one thing.
_REDUNDANT = 0.85
# Faint and redundant markers wait until nothing else is left.
LAST_RESORT = 1e-9


def forward_order(
    features: np.ndarray, responses: np.ndarray, *, first: list[int], faint: np.ndarray, size: int, most: int
) -> list[int]:
    """Up to `most` columns: `first`, then each time the one that most improves a ridge regression.

    If `size` allows, every response gets a marker before any gets a second, so no class is left out.
    """
    count, width = features.shape
    covariances = features.T @ _smoothed(features, responses) / count
    variances = np.einsum("ij,ij->j", features, features) / count + RIDGE
    unexplained = unit_columns(features - responses @ np.linalg.lstsq(responses, features)[0])
    waiting = np.full(responses.shape[1], responses.shape[1] <= size)
    priority, order = np.where(faint, LAST_RESORT, 1.0), list[int]()
    # The rows of a Cholesky factor, by which the chosen markers are regressed out of the others.
    factor = np.zeros((min(most, width), width))
    for step in range(len(factor)):
        gains = covariances**2 / variances[:, None]
        merit = priority * (gains[:, waiting].max(axis=1) if waiting.any() else gains.sum(axis=1))
        merit[order] = -1
        best = first[step] if step < len(first) else int(merit.argmax())
        order.append(best)
        if step >= len(first):
            waiting[np.where(waiting, gains[best], -1).argmax()] = False
        root = np.sqrt(variances[best])
        factor[step] = (features[:, best] @ features / count - factor[:step, best] @ factor[:step]) / root
        covariances = covariances - np.outer(factor[step], covariances[best] / root)
        variances = variances - factor[step] ** 2
        priority[np.abs(unexplained[:, best] @ unexplained) > _REDUNDANT] = LAST_RESORT**2
    return order


def unit_columns(features: np.ndarray) -> np.ndarray:
    """Products of these columns are correlations, if the features are centred."""
    return features / np.maximum(np.linalg.norm(features, axis=0), 1e-12)


def _smoothed(features: np.ndarray, responses: np.ndarray) -> np.ndarray:
    """The responses as a model of all the features fits them, which is less noisy to select by.

    This is the preconditioning of Paul, Bair, Hastie and Tibshirani (2008).
    """
    weighted = features * np.linalg.norm(responses.T @ features, axis=0)
    weighted *= np.sqrt(len(features)) / (np.linalg.norm(weighted) or 1)
    fitted = Ridge(_SMOOTHING * len(features)).fit(weighted, responses).predict(weighted)
    fitted = unit_columns(fitted.reshape(responses.shape))
    return fitted * (fitted * responses).sum(axis=0)
