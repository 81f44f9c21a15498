"""Weighted sums of features, as further columns on which a tree may split.

Omics features move together, through dilution, purity or a shared pathway. A difference cancels what
two of them share (on a log scale it is their ratio), which cuts along single features cannot do.
"""

import numpy as np

from oncoflow.models.bagging.bag import in_bag_separation
from oncoflow.models.classifier import outlier_limits, shares

# The `features` and `weights` of some sums, both terms x sums, and perhaps `limits` at which to clip first.
Recipe = dict[str, np.ndarray]

_FEWEST_PAIRS = 1000
# A feature's partner is the one most correlated with it among so many drawn at random.
_CANDIDATES = 6
_TERMS, _RIDGE = 24, 0.1
# Members take these in turn, and draw features in proportion to their separation to that power.
_FOCUSES = (0.0, 0.0, 0.5, 2.0)


def pairs(values: np.ndarray, rng: np.random.Generator) -> Recipe:
    """Sums and differences of two standardised features. No label takes part."""
    n_features = values.shape[1]
    n_pairs = min(max(_FEWEST_PAIRS, n_features), n_features * (n_features - 1))
    standard, factors = _standardised(values)
    first = np.resize(rng.permutation(n_features), n_pairs)
    candidates = (first + rng.integers(1, max(n_features, 2), (_CANDIDATES, n_pairs))) % n_features
    own = standard[first]
    correlations = np.abs([np.vecdot(own, standard[others]) for others in candidates])
    features = np.array([first, candidates[correlations.argmax(axis=0), np.arange(n_pairs)]])
    weights = factors[features]
    weights[1] *= rng.choice([-1, 1], n_pairs)
    return {"features": features, "weights": weights}


def discriminants_per_member(n_classes: int) -> int:
    return min(3 * (n_classes - 1), 24)


def discriminants(
    values: np.ndarray, codes: np.ndarray, counts: np.ndarray, rng: np.random.Generator
) -> Recipe:
    """For each row of bootstrap counts in turn, linear discriminants of one class on a few random features.

    Correlations need no labels, so they come from all samples. Class means come from the bootstrap alone.
    """
    limits, n_classes = outlier_limits(values), codes.max() + 1
    standard, factors = _standardised(values.clip(*limits))
    shape = discriminants_per_member(n_classes), min(_TERMS, len(standard))
    focuses = np.resize(_FOCUSES, len(counts))[:, None]
    odds = np.cumsum((in_bag_separation(standard.T, codes, counts) + 1e-12) ** focuses, axis=1)
    features, weights = [], []
    for drawn, own_odds in zip(counts, odds, strict=True):
        chosen = np.searchsorted(own_odds, rng.random(shape) * own_odds[-1])
        terms = standard[chosen]
        inside = (codes == np.resize(rng.permutation(n_classes), (shape[0], 1))) * drawn
        outside = drawn - inside
        contrasts = inside / inside.sum(axis=1, keepdims=True) - outside / outside.sum(axis=1, keepdims=True)
        correlations = terms @ terms.mT / len(codes) + _RIDGE * np.eye(shape[1])
        features.append(chosen)
        weights.append(np.linalg.solve(correlations, terms @ contrasts[..., None])[..., 0] * factors[chosen])
    return {"features": np.vstack(features).T, "weights": np.vstack(weights).T, "limits": limits}


def columns(values: np.ndarray, recipe: Recipe) -> np.ndarray:
    """Samples x sums."""
    values = values.clip(*recipe["limits"]) if "limits" in recipe else values
    sums = np.zeros((len(values), recipe["features"].shape[1]))
    for features, weights in zip(recipe["features"], recipe["weights"], strict=True):
        sums += values.take(features, axis=1) * weights
    return sums


def credited(importances: np.ndarray, recipes: list[Recipe], strengths: np.ndarray) -> np.ndarray:
    """From the importances of the features and then of the recipes' sums, those of the features alone.

    A sum's is divided in proportion to its features' `strengths`.
    """
    credit, rest = np.split(importances, [len(strengths)])
    for recipe in recipes:
        parts = strengths[recipe["features"]] + 1e-12
        own, rest = np.split(rest, [parts.shape[1]])
        portions = own * parts / parts.sum(axis=0)
        credit = credit + np.bincount(recipe["features"].ravel(), portions.ravel(), len(strengths))
    return shares(credit)


def _standardised(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Features x samples of unit variance, and each feature's factor, which is 0 for a constant one."""
    factors = 1 / np.where(np.ptp(values, axis=0) > 0, values.std(axis=0), np.inf)
    return np.ascontiguousarray(((values - values.mean(axis=0)) * factors).T), factors
