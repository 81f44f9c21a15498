"""Partial least squares for a whole pool of resamples at once.

The recursion runs on the samples, with bootstrap counts as weights, so that each component of all
members is a few matrix products. Its results are those of NIPALS with regression deflation.
"""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Pool:
    """Fitted members. `duals @ values`, within a member's subspace, are its regression coefficients.

    duals, responses
        Members x outputs x samples. `responses` also covers the samples that a member left out.
    intercepts
        Members x outputs.
    directions, rotations
        Members x components x samples: the duals of the unit weight vectors, and of the projections
        that give scores of unit variance.
    explained
        Members x components: the variance of the targets that each accounts for.
    """

    values: np.ndarray
    subspaces: np.ndarray | None
    duals: np.ndarray
    responses: np.ndarray
    intercepts: np.ndarray
    directions: np.ndarray
    rotations: np.ndarray
    explained: np.ndarray

    def primal(self, duals: np.ndarray, members: np.ndarray) -> np.ndarray:
        """Members x any x features, from the duals of the members at these positions."""
        vectors = _times(duals[members], self.values)
        if self.subspaces is not None:
            vectors *= self.subspaces[members, None]
        return vectors

    def vip(self, members: np.ndarray) -> np.ndarray:
        """Variable importance in projection: the root of its mean square over these members."""
        totals = self.explained.sum(axis=1, keepdims=True)
        weighted = self.directions * np.sqrt(self.explained / np.where(totals > 0, totals, 1))[..., None]
        n_samples, n_features = self.values.shape
        if self.subspaces is None and len(members) * weighted.shape[1] > n_samples:
            stacked = weighted[members].reshape(-1, n_samples)
            squares = np.einsum("ij,ij->j", stacked.T @ stacked @ self.values, self.values).clip(min=0)
        else:
            vectors = self.primal(weighted, members)
            squares = np.einsum("mcf,mcf->f", vectors, vectors)
        return np.sqrt(squares * n_features / len(members))


def fit_pool(
    values: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    n_components: np.ndarray,
    subspaces: np.ndarray | None = None,
) -> Pool:
    """Fit a member for each row of `weights` (members x samples, each row summing to 1).

    `values` are centred, `targets` are samples x outputs, and `subspaces` is a members x features mask.
    A member stops early when nothing is left that its features can explain.
    """
    n_members, n_samples = weights.shape
    gram = values @ values.T if subspaces is None and values.shape[1] > n_samples else None

    def through_gram(duals: np.ndarray) -> np.ndarray:
        if gram is not None:
            return _times(duals, gram)
        vectors = _times(duals, values)
        if subspaces is not None:
            vectors *= subspaces[:, None]
        return _times(vectors, values.T)

    intercepts = weights @ targets
    residuals = targets.T - intercepts[..., None]
    duals = np.zeros_like(residuals)
    shape = n_members, min(n_components.max(), *values.shape), n_samples
    scores, directions, rotations = np.zeros(shape), np.zeros(shape), np.zeros(shape)
    offsets, explained = np.zeros(shape[:2]), np.zeros(shape[:2])
    rounding = 1e-14 * np.vdot(values, values)
    for component in range(shape[1]):
        weighted = residuals * weights[:, None]
        images = through_gram(weighted)
        strengths, mixes = np.linalg.eigh(weighted @ images.mT)
        strength, mix = strengths[:, -1], mixes[:, None, :, -1]
        direction, score = (mix @ weighted)[:, 0], (mix @ images)[:, 0]
        unexplained = np.vecdot(direction, direction)
        active = (component < n_components) & (strength > rounding * unexplained) & (unexplained > 1e-28)

        offset = np.vecdot(weights, score)
        score -= offset[:, None]
        overlap = (weights * score)[:, None] @ scores[:, :component].mT
        score -= (overlap @ scores[:, :component])[:, 0]
        rotation = direction - (overlap @ rotations[:, :component])[:, 0]
        offset -= np.vecdot(overlap[:, 0], offsets[:, :component])
        unit = _inverse_root(np.vecdot(weights * score, score), active)
        scores[:, component], rotations[:, component] = score * unit[:, None], rotation * unit[:, None]
        offsets[:, component] = offset * unit
        directions[:, component] = direction * _inverse_root(strength, active)[:, None]

        loadings = np.vecdot(weighted, scores[:, None, component])
        explained[:, component] = np.vecdot(loadings, loadings)
        residuals -= loadings[..., None] * scores[:, None, component]
        duals += loadings[..., None] * rotations[:, None, component]
        intercepts -= loadings * offsets[:, None, component]
    return Pool(values, subspaces, duals, targets.T - residuals, intercepts, directions, rotations, explained)


def discriminants(
    responses: np.ndarray, codes: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Slopes (members x logits x outputs) and offsets that turn responses into logits of equal priors.

    Taking the largest response would hide a rare class, so this is a linear discriminant on them. Half of
    the spread between classes is added to that within them, which a close fit understates.
    """
    classes = np.eye(codes.max() + 1)[codes]
    sizes = weights @ classes
    centres = _times(responses * weights[:, None], classes) / sizes[:, None]
    deviations = responses - centres[..., codes]
    within = (deviations * (weights / sizes[:, codes])[:, None]) @ deviations.mT
    middle = centres.mean(axis=2, keepdims=True)
    centres = centres - middle
    spread = (within + centres @ centres.mT / 2) / classes.shape[1] + 1e-6 * np.eye(responses.shape[1])
    slopes = np.linalg.solve(spread, centres).mT
    offsets = -np.vecdot(slopes, (middle + centres / 2).mT)
    if classes.shape[1] == 2:
        return np.diff(slopes, axis=1), np.diff(offsets, axis=1)
    return slopes, offsets


def _times(stack: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """`stack @ matrix` as one product; NumPy would make one for each member."""
    return (stack.reshape(-1, stack.shape[-1]) @ matrix).reshape(*stack.shape[:-1], -1)


def _inverse_root(squares: np.ndarray, active: np.ndarray) -> np.ndarray:
    return np.where(active & (squares > 0), squares, np.inf) ** -0.5
