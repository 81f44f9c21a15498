"""Learners with a Gaussian kernel: a support vector machine, and the ridge regression of `ensemble`."""

from abc import abstractmethod
from typing import Annotated

import numpy as np
from scipy import linalg
from sklearn.metrics.pairwise import rbf_kernel

from oncoflow.models.classifier import (
    Classifier,
    balancing_weights,
    class_separation,
    graded_softmax,
    indicators,
    shares,
)
from oncoflow.models.contract import Model
from oncoflow.models.parameters import (
    NOT_NEGATIVE,
    POSITIVE,
    grid,
    with_parameters,
)
from oncoflow.storage import stored

# A sample on the margin gets odds of e^2.
_LOGIT_OF_MARGIN = 2.0


@with_parameters
class _KernelMachine(Classifier):
    """`gamma` is relative to the features' total variance: 1 is scikit-learn's "scale" on centred features.

    Each feature is first multiplied by its correlation with the classes to the power `focus`.
    """

    C: Annotated[float, POSITIVE] = 2.0
    gamma: Annotated[float, POSITIVE] = 0.5
    focus: Annotated[float, NOT_NEGATIVE] = 0.0

    def _fit(self, values: np.ndarray, codes: np.ndarray, patients: np.ndarray) -> None:
        self.centre_ = values.mean(axis=0)
        points = values - self.centre_
        relevance = class_separation(values, codes) ** (self.focus / 2) if self.focus else 1.0
        variances = np.einsum("ij,ij->j", points, points) / len(points) * relevance**2
        self.factors_ = np.full(len(variances), np.sqrt(self.gamma / (variances.sum() or 1))) * relevance
        points *= self.factors_
        kernel = rbf_kernel(points, gamma=1)
        duals, self.intercept_ = self._solve(kernel, codes)
        support = duals.any(axis=0)
        self.support_vectors_, self.dual_coef_ = points[support], duals[:, support]
        # The decision function's mean gradient over the training samples, up to a factor.
        gradients = (duals * kernel.sum(axis=0) - duals @ kernel) @ points
        self.feature_importances_ = shares(np.linalg.norm(gradients, axis=0) * np.sqrt(variances))

    def _probabilities(self, values: np.ndarray) -> np.ndarray:
        kernel = rbf_kernel((values - self.centre_) * self.factors_, self.support_vectors_, gamma=1)
        return graded_softmax(_LOGIT_OF_MARGIN * (kernel @ self.dual_coef_.T + self.intercept_))

    @abstractmethod
    def _solve(self, kernel: np.ndarray, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The dual coefficients, outputs x samples, and the intercepts."""


@stored("svm")
class KernelSVM(_KernelMachine):
    """Class-balanced, and one class against the rest where there are more than two."""

    def _solve(self, kernel: np.ndarray, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        from sklearn.svm import SVC

        targets = indicators(codes).T.astype(int)
        duals, intercepts = np.zeros(targets.shape), np.zeros(len(targets))
        for row, target in enumerate(targets):
            machine = SVC(C=self.C, kernel="precomputed", random_state=0)
            machine.fit(kernel, target, sample_weight=balancing_weights(target))
            duals[row, machine.support_], intercepts[row] = machine.dual_coef_[0], machine.intercept_[0]
        return duals, intercepts


@stored("kernel_ridge")
@with_parameters
class KernelRidge(_KernelMachine):
    """Class-balanced least squares on indicators of -1 and 1, with the penalty 1 / `C`."""

    C: Annotated[float, POSITIVE] = 10.0
    gamma: Annotated[float, POSITIVE] = 0.25

    def _solve(self, kernel: np.ndarray, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        # The constant added to the kernel stands for an intercept.
        system = kernel + 1
        system[np.diag_indices_from(system)] += 1 / (self.C * balancing_weights(codes))
        duals = linalg.cho_solve(linalg.cho_factor(system.T, overwrite_a=True), 2 * indicators(codes) - 1).T
        return duals, duals.sum(axis=1)


SVM = Model(
    build=lambda seed: KernelSVM(),
    description="a class-balanced support vector machine with a Gaussian kernel",
    search=grid(C=[0.5, 2.0, 8.0, 32.0], gamma=[0.03, 0.125, 0.5, 1.0]),
)
