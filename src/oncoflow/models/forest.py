"""A random forest."""

from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from oncoflow.models import tree_arrays
from oncoflow.models.classifier import Classifier, balancing_weights, generator
from oncoflow.models.contract import Model
from oncoflow.models.parameters import COUNT, FEATURES, UNSET, Rule, feature_count, one_of
from oncoflow.models.resampling import bootstrap_counts
from oncoflow.storage import stored

if TYPE_CHECKING:
    from optuna import Trial


@stored("forest")
class Forest(Classifier):
    """Breiman's forest on bootstraps of patients, class-balanced, with the trees' probabilities averaged.

    `splitter="random"` tries one random cut of each candidate feature, as extremely randomised trees do.
    A bootstrap holds at most about `max_samples` samples, which keeps the time linear in large cohorts.
    """

    _rules: ClassVar[dict[str, Rule]] = {
        "n_estimators": COUNT,
        "max_features": FEATURES,
        "max_depth": COUNT | UNSET,
        "min_samples_leaf": COUNT,
        "max_samples": COUNT,
        "splitter": one_of("best", "random"),
    }

    def __init__(
        self,
        *,
        n_estimators: int = 300,
        max_features: float | str = "sqrt",
        max_depth: int | None = None,
        min_samples_leaf: int = 1,
        max_samples: int = 2000,
        splitter: str = "best",
        random_state: Any = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.max_features = max_features
        self.max_depth = max_depth
        self.min_samples_leaf = min_samples_leaf
        self.max_samples = max_samples
        self.splitter = splitter
        self.random_state = random_state

    def _fit(self, values: np.ndarray, codes: np.ndarray, patients: np.ndarray) -> None:
        rng, share = generator(self.random_state), min(self.max_samples / len(codes), 1)
        trees = tree_arrays.grow_classifiers(
            values,
            codes,
            bootstrap_counts(codes, patients, self.n_estimators, rng, share=share) * balancing_weights(codes),
            rng,
            n_candidates=feature_count(self.max_features, values.shape[1]),
            max_depth=self.max_depth,
            min_leaf=self.min_samples_leaf,
            random_cuts=self.splitter == "random",
        )
        self.trees_ = tree_arrays.packed(trees)
        self.feature_importances_ = tree_arrays.importances(trees, values.shape[1])

    def _probabilities(self, values: np.ndarray) -> np.ndarray:
        sums = tree_arrays.class_shares(self.trees_, values).sum(axis=0)
        # One more tree's worth of doubt keeps a unanimous forest from certainty.
        return (sums + 1 / sums.shape[1]) / (len(self.trees_["roots"]) + 1)


def _search(trial: "Trial") -> dict[str, Any]:
    return {
        "max_features": trial.suggest_categorical("max_features", ["sqrt", 0.1, 0.3]),
        "min_samples_leaf": trial.suggest_categorical("min_samples_leaf", [1, 3, 8]),
        "splitter": trial.suggest_categorical("splitter", ["best", "random"]),
    }


FOREST = Model(
    build=lambda seed: Forest(random_state=seed),
    description="a class-balanced random forest on bootstraps of patients",
    search=_search,
)
