"""Sums and differences of two features, as further columns on which a tree may split.

Omics features move together, through dilution, purity or a shared pathway. A difference cancels what
two of them share (on a log scale it is their ratio), which cuts along single features cannot do.
"""

import numpy as np

from oncoflow.models.classifier import shares

_FEWEST_PAIRS = 1000
# A feature's partner is the one most correlated with it among so many drawn at random.
_CANDIDATES = 6


def draw(values: np.ndarray, rng: np.random.Generator) -> dict[str, np.ndarray]:
    """The `features` and `weights` of each pair, both 2 x pairs. No label takes part."""
    n_features = values.shape[1]
    n_pairs = min(max(_FEWEST_PAIRS, n_features), n_features * (n_features - 1))
    spread = values.std(axis=0)
    factors = 1 / np.where(np.ptp(values, axis=0) > 0, spread, np.inf)
    columns = np.ascontiguousarray(((values - values.mean(axis=0)) * factors).T)
    first = np.resize(rng.permutation(n_features), n_pairs)
    candidates = (first + rng.integers(1, max(n_features, 2), (_CANDIDATES, n_pairs))) % n_features
    own = columns[first]
    correlations = np.abs([np.vecdot(own, columns[others]) for others in candidates])
    features = np.array([first, candidates[correlations.argmax(axis=0), np.arange(n_pairs)]])
    weights = factors[features]
    weights[1] *= rng.choice([-1, 1], n_pairs)
    return {"features": features, "weights": weights}


def extended(values: np.ndarray, pairs: dict[str, np.ndarray]) -> np.ndarray:
    """The features, then the pairs."""
    (first, second), (first_weight, second_weight) = pairs["features"], pairs["weights"]
    return np.hstack(
        [values, values.take(first, axis=1) * first_weight + values.take(second, axis=1) * second_weight]
    )


def credited(importances: np.ndarray, pairs: dict[str, np.ndarray], strengths: np.ndarray) -> np.ndarray:
    """Importances of features alone. A pair's is divided in proportion to its features' `strengths`."""
    n_features = len(strengths)
    parts = strengths[pairs["features"]] + 1e-12
    credit = importances[n_features:] * parts / parts.sum(axis=0)
    return shares(
        importances[:n_features] + np.bincount(pairs["features"].ravel(), credit.ravel(), n_features)
    )
