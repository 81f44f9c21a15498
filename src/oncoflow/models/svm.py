"""A support vector machine with a Gaussian kernel."""

from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from oncoflow.models.classifier import Classifier, balancing_weights, graded_softmax, indicators, shares
from oncoflow.models.contract import Model
from oncoflow.models.parameters import POSITIVE, Rule
from oncoflow.storage import stored

if TYPE_CHECKING:
    from optuna import Trial

# A sample on the margin gets odds of e^2.
_LOGIT_OF_MARGIN = 2.0


@stored("svm")
class KernelSVM(Classifier):
    """Class-balanced, and one class against the rest where there are more than two.

    `gamma` is relative to the features' total variance: 1 is scikit-learn's "scale" on centred features.
    """

    _rules: ClassVar[dict[str, Rule]] = {"C": POSITIVE, "gamma": POSITIVE}

    def __init__(self, *, C: float = 2.0, gamma: float = 0.5) -> None:
        self.C = C
        self.gamma = gamma

    def _fit(self, values: np.ndarray, codes: np.ndarray, patients: np.ndarray) -> None:
        from sklearn.svm import SVC

        self.centre_ = values.mean(axis=0)
        centred = values - self.centre_
        variances = np.einsum("ij,ij->j", centred, centred) / len(centred)
        self.gamma_ = self.gamma / (variances.sum() or 1)
        kernel = gaussian_kernel(centred, centred, self.gamma_)
        targets = indicators(codes).T.astype(int)
        duals, self.intercept_ = np.zeros(targets.shape), np.zeros(len(targets))
        for row, target in enumerate(targets):
            machine = SVC(C=self.C, kernel="precomputed", random_state=0)
            machine.fit(kernel, target, sample_weight=balancing_weights(target))
            duals[row, machine.support_], self.intercept_[row] = machine.dual_coef_[0], machine.intercept_[0]
        support = duals.any(axis=0)
        self.support_vectors_, self.dual_coef_ = centred[support], duals[:, support]
        # The decision function's mean gradient over the training samples, up to a factor.
        gradients = (duals * kernel.sum(axis=0) - duals @ kernel) @ centred
        self.feature_importances_ = shares(np.linalg.norm(gradients, axis=0) * np.sqrt(variances))

    def _probabilities(self, values: np.ndarray) -> np.ndarray:
        kernel = gaussian_kernel(values - self.centre_, self.support_vectors_, self.gamma_)
        return graded_softmax(_LOGIT_OF_MARGIN * (kernel @ self.dual_coef_.T + self.intercept_))


def gaussian_kernel(rows: np.ndarray, columns: np.ndarray, gamma: float) -> np.ndarray:
    exponents = rows @ columns.T
    exponents -= np.vecdot(rows, rows)[:, None] / 2
    exponents -= np.vecdot(columns, columns) / 2
    exponents *= 2 * gamma
    return np.exp(exponents, out=exponents)


def _search(trial: "Trial") -> dict[str, Any]:
    return {
        "C": trial.suggest_categorical("C", [0.5, 2.0, 8.0, 32.0]),
        "gamma": trial.suggest_categorical("gamma", [0.03, 0.125, 0.5, 1.0]),
    }


SVM = Model(
    build=lambda seed: KernelSVM(),
    description="a class-balanced support vector machine with a Gaussian kernel",
    search=_search,
    trials=6,
)
