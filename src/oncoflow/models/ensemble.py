"""One general model: a fixed combination of learners that err in different ways."""

from typing import Annotated, Any

import numpy as np

from oncoflow.models.classifier import Classifier, generator, outlier_limits, shares
from oncoflow.models.contract import Model
from oncoflow.models.linear.svm import KernelRidge, KernelSVM
from oncoflow.models.parameters import (
    POSITIVE,
    grid,
    with_parameters,
)
from oncoflow.models.pls.plsda import BaggedPLSDA
from oncoflow.models.trees.forest import Forest
from oncoflow.storage import stored

# Kernel learners take cubic time, so a larger cohort is divided among several of each.
_MOST_FOR_A_KERNEL = 1000


@stored("ensemble")
@with_parameters
class Ensemble(Classifier):
    """The weighted mean probability of four learners, on scaled features that are clipped at 2.5 SD.

    They are kernel ridge regression, an SVM that stresses the features which separate the classes, bagged
    PLS-DA and a random forest. The weights are fixed, since a small cohort cannot estimate them: each
    kernel learner has 1, and the other two `linear_weight` and `forest_weight`.
    """

    linear_weight: Annotated[float, POSITIVE] = 0.5
    forest_weight: Annotated[float, POSITIVE] = 0.75
    random_state: Any = None

    def _fit(self, values: np.ndarray, codes: np.ndarray, patients: np.ndarray) -> None:
        rng = generator(self.random_state)
        seed = int(rng.integers(2**31))
        self.limits_ = outlier_limits(values)
        values = values.clip(*self.limits_)
        linear = BaggedPLSDA(
            60, n_components=len(self.classes_) + 3, max_features=0.4, scale=False, random_state=seed
        )
        self.learners_: list[Classifier] = [
            linear.fit(values, codes, patients),
            Forest(n_estimators=150, max_samples=1000, random_state=seed + 1).fit(values, codes, patients),
        ]
        parts = _parts(codes, rng)
        for rows in parts:
            self.learners_ += [
                KernelRidge().fit(values[rows], codes[rows]),
                KernelSVM(focus=0.75).fit(values[rows], codes[rows]),
            ]
        self.weights_ = shares(
            np.array([self.linear_weight, self.forest_weight, *[1 / len(parts)] * 2 * len(parts)])
        )
        self.feature_importances_ = shares(
            self.weights_ @ [learner.feature_importances_ for learner in self.learners_]
        )

    def _probabilities(self, values: np.ndarray) -> np.ndarray:
        values = values.clip(*self.limits_)
        return np.average(
            [learner.predict_proba(values) for learner in self.learners_], axis=0, weights=self.weights_
        )


def _parts(codes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Parts x samples: masks that divide each class evenly. A small class is whole in every part."""
    n_parts = -(-len(codes) // _MOST_FOR_A_KERNEL)
    turns = np.lexsort([rng.random(len(codes)), codes]).argsort() % n_parts
    return (turns == np.arange(n_parts)[:, None]) | (np.bincount(codes)[codes] < 20 * n_parts)


ENSEMBLE = Model(
    build=lambda seed: Ensemble(random_state=seed),
    description="a weighted average of kernel ridge regression, a support vector machine, bagged PLS-DA "
    "and a random forest, on features clipped at 2.5 standard deviations",
    search=grid(linear_weight=[0.1, 0.5, 3.0], forest_weight=[0.1, 0.75, 5.0]),
)
