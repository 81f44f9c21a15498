"""The baseline of every study: class-balanced logistic regression with an L2 penalty."""

from typing import Annotated

import numpy as np
from scipy import linalg

from oncoflow.models.classifier import Classifier, graded_softmax, shares
from oncoflow.models.contract import Model
from oncoflow.models.parameters import (
    POSITIVE,
    grid,
    with_parameters,
)
from oncoflow.storage import stored

# The default leaves errors of 0.01 in a probability, and this under 0.0001.
_TOLERANCE = 1e-6


@stored("logistic")
@with_parameters
class Logistic(Classifier):
    """scikit-learn's `LogisticRegression(C=C, class_weight="balanced")`, kept as plain arrays."""

    C: Annotated[float, POSITIVE] = 0.1

    def _fit(self, values: np.ndarray, codes: np.ndarray, patients: np.ndarray) -> None:
        centre = values.mean(axis=0)
        centred = values - centre
        if values.shape[1] > 2 * len(values):
            # The solution lies in the span of the samples, so a root of their Gram matrix stands for them.
            gram = centred @ centred.T
            gram[np.diag_indices_from(gram)] += 1e-10 * (gram.diagonal().max() or 1)
            root = np.linalg.cholesky(gram)
            slopes, intercept = self._solve(root, codes)
            self.coef_ = linalg.solve_triangular(root, slopes.T, lower=True, trans="T").T @ centred
        else:
            self.coef_, intercept = self._solve(centred, codes)
        self.intercept_ = intercept - self.coef_ @ centre
        spread = np.sqrt(np.einsum("ij,ij->j", centred, centred))
        self.feature_importances_ = shares(np.linalg.norm(self.coef_, axis=0) * spread)

    def _solve(self, design: np.ndarray, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        from sklearn.linear_model import LogisticRegression

        # The same problem in a typical feature's units, in which the tolerance always means the same.
        unit = design.std() or 1.0
        solver = LogisticRegression(
            C=self.C * unit**2, class_weight="balanced", solver="newton-cg", tol=_TOLERANCE
        )
        solver.fit(design / unit, codes)
        return solver.coef_ / unit, solver.intercept_

    def _probabilities(self, values: np.ndarray) -> np.ndarray:
        return graded_softmax(values @ self.coef_.T + self.intercept_)


LOGISTIC = Model(
    build=lambda seed: Logistic(),
    description="class-balanced logistic regression with an L2 penalty",
    search=grid(C=[0.001, 0.01, 0.1, 1.0]),
    trials=4,
)
