"""A random forest."""

from typing import Annotated, Any

import numpy as np

from oncoflow.models.classifier import Classifier, balancing_weights, generator
from oncoflow.models.contract import Model
from oncoflow.models.parameters import (
    COUNT,
    FEATURES,
    UNSET,
    feature_count,
    grid,
    one_of,
    with_parameters,
)
from oncoflow.models.resampling import bootstrap_counts
from oncoflow.models.trees import arrays
from oncoflow.storage import stored


@stored("forest")
@with_parameters
class Forest(Classifier):
    """Breiman's forest on bootstraps of patients, class-balanced, with the trees' probabilities averaged.

    `splitter="random"` tries one random cut of each candidate feature, as extremely randomised trees do.
    A bootstrap holds at most about `max_samples` samples, which keeps the time linear in large cohorts.
    """

    n_estimators: Annotated[int, COUNT] = 300
    max_features: Annotated[float | str, FEATURES] = "sqrt"
    max_depth: Annotated[int | None, COUNT | UNSET] = None
    min_samples_leaf: Annotated[int, COUNT] = 1
    max_samples: Annotated[int, COUNT] = 2000
    splitter: Annotated[str, one_of("best", "random")] = "best"
    random_state: Any = None

    def _fit(self, values: np.ndarray, codes: np.ndarray, patients: np.ndarray) -> None:
        rng, share = generator(self.random_state), min(self.max_samples / len(codes), 1)
        trees = arrays.grow_classifiers(
            values,
            codes,
            bootstrap_counts(codes, patients, self.n_estimators, rng, share=share) * balancing_weights(codes),
            rng,
            n_candidates=feature_count(self.max_features, values.shape[1]),
            max_depth=self.max_depth,
            min_leaf=self.min_samples_leaf,
            random_cuts=self.splitter == "random",
        )
        self.trees_ = arrays.compacted(arrays.packed(trees))
        self.feature_importances_ = arrays.importances(trees, values.shape[1])

    def _probabilities(self, values: np.ndarray) -> np.ndarray:
        sums = arrays.class_shares(self.trees_, values).sum(axis=0)
        # One more tree, which favours no class, keeps a unanimous forest from certainty.
        return (sums + 1 / sums.shape[1]) / (len(self.trees_["roots"]) + 1)


FOREST = Model(
    build=lambda seed: Forest(random_state=seed),
    description="a class-balanced random forest on bootstraps of patients",
    search=grid(max_features=["sqrt", 0.1, 0.3], min_samples_leaf=[1, 3, 8], splitter=["best", "random"]),
)
