"""Gradient-boosted trees."""

from typing import Annotated, Any

import numpy as np

from oncoflow.models.classifier import Classifier, balancing_weights, generator, graded_softmax, indicators
from oncoflow.models.contract import Model
from oncoflow.models.parameters import (
    COUNT,
    FEATURES,
    SHARE,
    UNSET,
    feature_count,
    grid,
    with_parameters,
)
from oncoflow.models.trees import arrays
from oncoflow.storage import stored

# The L2 penalty on a leaf's step, in samples' worth of curvature.
_LEAF_PENALTY = 1.0
# More samples hardly improve the splits of a shallow tree, and sorting them is more than linear.
_MOST_SAMPLES = 1200
_USUAL_DEPTH = 3


@stored("boosting")
@with_parameters
class Boosting(Classifier):
    """Friedman's stochastic gradient boosting of the class-balanced log loss.

    Each round fits one tree to the residuals of all classes, on a `subsample` of each class, trying
    `max_features` at each split. Its leaves take a penalised Newton step on all samples. Unless
    `max_depth` is set, a tree is 3 splits deep, or as deep as it takes to give each class a leaf.
    """

    n_estimators: Annotated[int, COUNT] = 150
    learning_rate: Annotated[float, SHARE] = 0.08
    max_depth: Annotated[int | None, COUNT | UNSET] = None
    max_features: Annotated[float | str, FEATURES] = 0.1
    min_samples_leaf: Annotated[int, COUNT] = 2
    subsample: Annotated[float, SHARE] = 0.6
    random_state: Any = None

    def _fit(self, values: np.ndarray, codes: np.ndarray, patients: np.ndarray) -> None:
        rng, builder = generator(self.random_state), arrays.TreeBuilder(values)
        targets, weights = indicators(codes), balancing_weights(codes)
        n_candidates = feature_count(self.max_features, values.shape[1])
        min_leaf = min(self.min_samples_leaf, max(np.bincount(codes).min() // 2, 1))
        logits, trees = np.zeros_like(targets), []
        for drawn in _subsamples(codes, self.subsample, self.n_estimators, rng):
            fitted = graded_softmax(logits)[:, -targets.shape[1] :]
            residuals = np.ascontiguousarray((targets - fitted).T)
            tree = builder.grow(
                residuals,
                drawn / np.bincount(codes, drawn)[codes],
                n_candidates=n_candidates,
                max_depth=self.max_depth or max(int(codes.max()).bit_length(), _USUAL_DEPTH),
                min_leaf=min_leaf,
                seed=int(rng.integers(2**63)),
            )
            reached = arrays.leaves(arrays.packed([tree]), values)[0]
            size = len(tree.links)
            slopes, curvatures = (
                np.column_stack([np.bincount(reached, weights * output, size) for output in outputs])
                for outputs in (residuals, (fitted * (1 - fitted)).T)
            )
            steps = self.learning_rate * slopes / (curvatures + _LEAF_PENALTY)
            logits += steps[reached]
            trees.append(tree._replace(outputs=steps))
        self.trees_ = arrays.packed(trees)
        self.feature_importances_ = arrays.importances(trees, values.shape[1])

    def _probabilities(self, values: np.ndarray) -> np.ndarray:
        return graded_softmax(self.trees_["outputs"][arrays.leaves(self.trees_, values)].sum(axis=0))


def _subsamples(codes: np.ndarray, share: float, n_rounds: int, rng: np.random.Generator) -> np.ndarray:
    """Rounds x samples: a mask of this share of each class, but no more than its part of the limit."""
    drawn = np.empty((n_rounds, len(codes)), dtype=bool)
    sizes = np.bincount(codes)
    for code, size in enumerate(sizes):
        wanted = min(share * size, _MOST_SAMPLES / len(sizes))
        drawn[:, codes == code] = rng.permuted(np.tile(np.arange(size) < wanted, (n_rounds, 1)), axis=1)
    return drawn


BOOSTING = Model(
    build=lambda seed: Boosting(random_state=seed),
    description="class-balanced stochastic gradient boosting of shallow trees",
    search=grid(learning_rate=[0.04, 0.08, 0.16], max_depth=range(1, 5), max_features=[0.03, 0.1, 0.3]),
)
