"""The linear algebra of the CNN's heads. Inputs are in single precision."""

from typing import NamedTuple

import numpy as np
from scipy import linalg

from oncoflow.models.classifier import balancing_weights
from oncoflow.models.cnn.preparation import PreparedTable, pairs

# A least-squares head needs this many times a softmax head's penalty, as its loss curves more.
_PAIR_PENALTY = 4.0


class Heads(NamedTuple):
    """Heads x (the table's standardised cells, then the feature maps), and each head's constant."""

    slopes: np.ndarray
    offsets: np.ndarray


class Span:
    """Features x samples, scaled, as `inputs` with the same Gram matrix and no more rows than samples.

    Penalised weights lie in the span of the samples, so a fit on these inputs is a fit on the features.
    """

    def __init__(self, features: np.ndarray, scales: np.ndarray) -> None:
        self._scales, self._scaled = scales, features * scales[:, None]
        self._is_wide = len(features) > features.shape[1]
        self.inputs = linalg.cholesky(_gram(self._scaled.T, 0)) if self._is_wide else self._scaled

    def slopes(self, on_inputs: np.ndarray) -> np.ndarray:
        """Heads x features, from heads x inputs."""
        if not self._is_wide:
            return on_inputs * self._scales
        duals = linalg.solve_triangular(self.inputs, on_inputs.T).astype(np.float32)
        return (self._scaled @ duals).T * self._scales


def pair_heads(
    prepared: PreparedTable, maps: np.ndarray, codes: np.ndarray, *, conv_share: float, penalty: float
) -> Heads:
    """For each pair of classes, ridge regression of +1 and -1 on the samples of those two alone.

    `maps` is channels x positions x samples. Half of its prior variance goes to the sums over positions.
    """
    channels, positions, samples = maps.shape
    convolved = [maps.reshape(-1, samples), maps.sum(axis=1)]
    inputs = np.hstack([part.T for part in (prepared.standard.reshape(-1, samples), *convolved)])
    variances = np.array([part.var(axis=1).sum() for part in convolved])
    priors = conv_share / 2 / np.where(variances > 1e-6, variances, np.inf)
    map_scales = np.sqrt(priors).repeat([channels * positions, channels])
    fits = []
    for first, second, cell_scales in zip(*pairs(codes.max() + 1), prepared.pair_scales, strict=True):
        own = (codes == first) | (codes == second)
        scales = np.concatenate([cell_scales * (1 - conv_share) ** 0.5, map_scales], dtype=np.float32)
        fits.append(_ridge(inputs[own], scales, codes[own] == first, _PAIR_PENALTY * penalty))
    slopes, offsets = map(np.array, zip(*fits, strict=True))
    slopes, pooled = slopes[:, :-channels], slopes[:, -channels:]
    slopes[:, -channels * positions :] += pooled.repeat(positions, axis=1)
    return Heads(slopes, offsets)


def _ridge(
    inputs: np.ndarray, scales: np.ndarray, is_first: np.ndarray, penalty: float
) -> tuple[np.ndarray, float]:
    """Class-balanced slopes with these prior scales, and an offset, for samples x inputs."""
    weights = balancing_weights(is_first.astype(int)).astype(np.float32)
    centre, roots = weights @ inputs / len(inputs), np.sqrt(weights)
    design, aims = inputs - centre, np.where(is_first, roots, -roots)
    design *= scales
    design *= roots[:, None]
    if design.shape[1] > len(design):
        slopes = linalg.cho_solve(linalg.cho_factor(_gram(design, penalty)), aims) @ design
    else:
        slopes = linalg.cho_solve(linalg.cho_factor(_gram(design.T, penalty)), aims @ design)
    slopes = slopes.astype(float) * scales
    return slopes, -slopes @ centre


def _gram(rows: np.ndarray, ridge: float) -> np.ndarray:
    """The rows' products, with a ridge that is at least as large as their rounding errors."""
    gram = rows @ rows.T
    gram[np.diag_indices_from(gram)] += max(ridge, 1e-6 * gram.trace(), 1e-12)
    return gram
