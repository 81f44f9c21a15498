"""Partial least squares for a whole pool of resamples at once.

The recursion runs on the samples, with bootstrap counts as weights, so that each component of all
members is a few matrix products. Its results are those of NIPALS with regression deflation.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import blas


@dataclass(frozen=True)
class Pool:
    """Fitted members. `duals @ values`, times a member's subspace, are its regression coefficients.

    values
        Samples x features; in single precision where the members were fitted on their Gram matrix.
    duals, responses
        Members x outputs x samples. `responses` also covers the samples that a member left out.
    intercepts
        Members x outputs.
    scores, directions
        Members x components x samples: scores of unit variance, and the duals of the unit weight vectors.
    explained
        Members x components: the variance of the targets that each accounts for.
    """

    values: np.ndarray
    subspaces: np.ndarray | None
    duals: np.ndarray
    responses: np.ndarray
    intercepts: np.ndarray
    scores: np.ndarray
    directions: np.ndarray
    explained: np.ndarray

    def primal(self, duals: np.ndarray, members: np.ndarray) -> np.ndarray:
        """Members x any x features, from the duals of the members at these positions."""
        vectors = times(duals[members].astype(self.values.dtype), self.values).astype(float, copy=False)
        if self.subspaces is not None:
            vectors *= self.subspaces[members, None]
        return vectors

    def vip(self, members: np.ndarray) -> np.ndarray:
        """Variable importance in projection: the root of its mean square over these members."""
        totals = self.explained.sum(axis=1, keepdims=True)
        weighted = self.directions * np.sqrt(self.explained / np.where(totals > 0, totals, 1))[..., None]
        n_samples, n_features = self.values.shape
        if self.values.dtype == np.float32 and len(members) * weighted.shape[1] > n_samples:
            stacked = weighted[members].reshape(-1, n_samples)
            # A triangular root of these rows' Gram matrix gives the same sums of squares for less work.
            form = stacked.T @ stacked
            form[np.diag_indices(n_samples)] += 1e-12 * form.diagonal().max() + 1e-300
            images = blas.strmm(1.0, np.linalg.cholesky(form), self.values.T, side=1, lower=1)
            squares = np.einsum("fs,fs->f", images, images).astype(float)
        else:
            # A weight vector has unit length among the features as its member scaled them.
            scaled = self if self.subspaces is None else replace(self, subspaces=self.subspaces**0.5)
            squares = np.zeros(n_features)
            for component in range(weighted.shape[1]):
                vectors = scaled.primal(
                    weighted[:, component, None], members[self.explained[members, component] > 0]
                )
                squares += np.einsum("mcf,mcf->f", vectors, vectors)
        return np.sqrt(squares * n_features / len(members))


def standardised(values: np.ndarray, *, scale: bool) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The columns centred and perhaps scaled, their means, and their factors (0 for a constant one)."""
    centre = values.mean(axis=0)
    centred = values - centre
    spread = np.sqrt(np.einsum("ij,ij->j", centred, centred) / (len(values) - 1))
    factors = 1 / np.where(spread > 1e-12 * np.abs(centre), spread if scale else 1, np.inf)
    centred *= factors
    return centred, centre, factors


def fit_pool(
    values: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    n_components: np.ndarray,
    subspaces: np.ndarray | None = None,
) -> Pool:
    """Fit a member for each row of `weights` (members x samples, each row summing to 1).

    `values` are centred, `targets` are samples x outputs, `n_components` is in descending order, and
    `subspaces`, members x features, holds the square of the factor by which a member multiplies each feature:
    0 leaves it out. A member stops early when it can explain nothing more.
    """
    n_members, n_samples = weights.shape
    gram = values @ values.T if subspaces is None and n_members > 1 and values.shape[1] > n_samples else None

    def through_gram(duals: np.ndarray) -> np.ndarray:
        if gram is not None:
            return times(duals, gram)
        vectors = times(duals, values)
        if subspaces is not None:
            vectors *= subspaces[: len(duals), None]
        return times(vectors, values.T)

    intercepts = weights @ targets
    residuals = targets.T - intercepts[..., None]
    duals = np.zeros_like(residuals)
    shape = n_members, min(n_components[0], *values.shape), n_samples
    scores, directions, rotations = np.zeros(shape), np.zeros(shape), np.zeros(shape)
    offsets, explained = np.zeros(shape[:2]), np.zeros(shape[:2])
    rounding = (1e-24 if gram is None else 1e-15) * np.vdot(values, values)
    for component in range(shape[1]):
        live = slice(np.count_nonzero(n_components > component))
        now, earlier = (live, component), (live, slice(component))
        weighted = residuals[live] * weights[live, None]
        images = through_gram(weighted)
        strengths, mixes = np.linalg.eigh(weighted @ images.mT)
        strength, mix = strengths[:, -1], mixes[..., -1]
        direction, score = _combined(mix, weighted), _combined(mix, images)
        unexplained = np.vecdot(direction, direction)

        offset = np.vecdot(weights[live], score)
        score -= offset[:, None]
        overlap = np.matvec(scores[earlier], weights[live] * score)
        score -= _combined(overlap, scores[earlier])
        variance = np.vecdot(weights[live] * score, score)
        # Past the rank of a member's data, the strength is rounding error that the score does not bear out.
        active = (strength > rounding * unexplained) & (unexplained > 1e-28)
        active &= (
            variance * np.vecdot(weights[live, None], residuals[live] ** 2).sum(axis=1) > strength**2 / 2
        )
        unit = np.where(active, variance, np.inf) ** -0.5
        scores[now] = score * unit[:, None]
        rotations[now] = (direction - _combined(overlap, rotations[earlier])) * unit[:, None]
        offsets[now] = (offset - np.vecdot(overlap, offsets[earlier])) * unit
        directions[now] = direction * np.where(active, strength, np.inf)[:, None] ** -0.5

        loadings = np.matvec(weighted, scores[now])
        explained[now] = np.vecdot(loadings, loadings)
        residuals[live] -= loadings[..., None] * scores[now][:, None]
        duals[live] += loadings[..., None] * rotations[now][:, None]
        intercepts[live] -= loadings * offsets[now][:, None]
    if gram is not None:
        # All that is left is to map the duals onto the features, which is most of the time on wide data.
        values = values.astype(np.float32)
    return Pool(values, subspaces, duals, targets.T - residuals, intercepts, scores, directions, explained)


def discriminants(
    responses: np.ndarray, codes: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Slopes (members x logits x outputs) and offsets that turn responses into logits of equal priors.

    Taking the largest response would hide a rare class, so this is a linear discriminant on them. Half of
    the spread between classes is added to that within them, which a close fit understates.
    """
    classes = np.eye(codes.max() + 1)[codes]
    sizes = weights @ classes
    centres = times(responses * weights[:, None], classes) / sizes[:, None]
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


def times(stack: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """`stack @ matrix` as one product; NumPy would make one for each member."""
    return (stack.reshape(-1, stack.shape[-1]) @ matrix).reshape(*stack.shape[:-1], matrix.shape[1])


def _combined(factors: np.ndarray, stack: np.ndarray) -> np.ndarray:
    """For each member, the sum of its rows of `stack` times its factors."""
    return np.einsum("mk,mkn->mn", factors, stack)
