"""One general model: a fixed combination of learners that err in different ways."""

from typing import Any

import numpy as np

from oncoflow.models.classifier import Classifier
from oncoflow.models.contract import Model
from oncoflow.models.forest import Forest
from oncoflow.models.logistic import Logistic
from oncoflow.models.svm import KernelSVM
from oncoflow.storage import stored


@stored("ensemble")
class Ensemble(Classifier):
    def __init__(self, *, random_state: Any = None) -> None:
        self.random_state = random_state

    def _fit(self, values: np.ndarray, codes: np.ndarray, patients: np.ndarray) -> None:
        learners = [Logistic(), KernelSVM(), Forest(random_state=self.random_state)]
        self.learners_ = [learner.fit(values, codes, patients) for learner in learners]
        self.feature_importances_ = np.mean([each.feature_importances_ for each in self.learners_], axis=0)

    def _probabilities(self, values: np.ndarray) -> np.ndarray:
        return np.mean([learner.predict_proba(values) for learner in self.learners_], axis=0)


ENSEMBLE = Model(build=lambda seed: Ensemble(random_state=seed), description="an average of three learners")
