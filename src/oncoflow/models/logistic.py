"""The baseline of every study: class-balanced logistic regression with an L2 penalty."""

from collections.abc import Iterator
from typing import ClassVar

import numpy as np
from scipy import linalg
from sklearn.utils import gen_batches

from oncoflow.models.classifier import Classifier, balancing_weights, graded_softmax, indicators, shares
from oncoflow.models.contract import Model
from oncoflow.models.parameters import POSITIVE, Rule
from oncoflow.storage import stored

# Newton stops once a step promises less than this share of the loss.
_TOLERANCE = 1e-5
_BLOCK = 512


@stored("logistic")
class Logistic(Classifier):
    """The model of scikit-learn's `LogisticRegression(C=C, class_weight="balanced")`, for scaled features."""

    _rules: ClassVar[dict[str, Rule]] = {"C": POSITIVE}

    def __init__(self, *, C: float = 0.1) -> None:
        self.C = C

    def _fit(self, values: np.ndarray, codes: np.ndarray, patients: np.ndarray) -> None:
        centre, targets, weights = values.mean(axis=0), indicators(codes).T, self.C * balancing_weights(codes)

        def centred_blocks() -> Iterator[np.ndarray]:
            return (values[:, block] - centre[block] for block in gen_batches(len(centre), _BLOCK))

        if values.shape[1] > 2 * len(values):
            # The solution lies in the span of the samples, so a root of their Gram matrix stands for them.
            gram, squares = np.zeros((len(values), len(values))), []
            for block in centred_blocks():
                gram += block @ block.T
                squares.append(_column_squares(block))
            gram[np.diag_indices_from(gram)] += 1e-10 * (gram.diagonal().max() or 1)
            root = np.linalg.cholesky(gram)
            slopes, intercept = _minimise(np.pad(root, [(0, 0), (0, 1)]), targets, weights)
            duals = linalg.solve_triangular(root, slopes.T, lower=True, trans="T").T
            self.coef_ = np.hstack([duals @ block for block in centred_blocks()])
        else:
            # With room for the intercept's column, which saves a second copy.
            design = np.empty((len(values), values.shape[1] + 1))
            squares = [_column_squares(np.subtract(values, centre, out=design[:, :-1]))]
            self.coef_, intercept = _minimise(design, targets, weights)
        self.intercept_ = intercept - self.coef_ @ centre
        spread = np.sqrt(np.concatenate(squares))
        self.feature_importances_ = shares(np.linalg.norm(self.coef_, axis=0) * spread)

    def _probabilities(self, values: np.ndarray) -> np.ndarray:
        return graded_softmax(values @ self.coef_.T + self.intercept_)


def _column_squares(values: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->j", values, values)


def _minimise(design: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Slopes and intercepts by Newton's method with backtracking. Targets are classes x samples.

    The rows of `design` are reordered, and its last column is overwritten, to stand for the intercept.
    """
    values, targets, weights = design[:, :-1], targets.copy(), weights.copy()
    # The intercept's column is given a typical feature's size, which keeps the problem well conditioned.
    design[:, -1] = unit = np.sqrt(np.einsum("ij,ij->", values, values) / values.size) or 1.0
    penalised = np.append(np.ones(values.shape[1]), 0)

    def evaluate(coefficients: np.ndarray) -> tuple[float, np.ndarray]:
        logits = coefficients @ design.T
        total = np.logaddexp(0, logits[0]) if len(logits) == 1 else np.logaddexp.reduce(logits)
        loss = weights @ (total - (targets * logits).sum(axis=0)) + (coefficients**2 * penalised).sum() / 2
        return loss, np.exp(logits - total)

    coefficients = np.zeros((len(targets), design.shape[1]))
    loss, fitted = evaluate(coefficients)
    for _ in range(100):
        gradient = (weights * (fitted - targets)) @ design + coefficients * penalised
        # Samples that are already well fitted hardly bend the loss, and are soon the great majority.
        bends = weights * (fitted * (1 - fitted)).sum(axis=0)
        bending = _bring_forward(bends >= 0.05 * bends.mean(), [design, targets.T, weights, fitted.T])
        step = _newton_step(design[bending], weights[bending], fitted[:, bending], gradient)
        promised = -np.vdot(gradient, step)
        for length in 0.5 ** np.arange(30):
            new_loss, fitted = evaluate(coefficients + length * step)
            if new_loss <= loss - 1e-4 * length * promised + 1e-14 * loss:
                break
        coefficients, loss = coefficients + length * step, new_loss
        if promised <= _TOLERANCE * loss:
            break
    return coefficients[:, :-1], coefficients[:, -1] * unit


def _bring_forward(wanted: np.ndarray, arrays: list[np.ndarray]) -> slice:
    """Reorder the arrays' rows in place so that the wanted ones come first, which spares a copy of them."""
    count = int(wanted.sum())
    if count >= 0.7 * len(wanted):
        return slice(None)
    swaps = np.column_stack([np.flatnonzero(~wanted[:count]), count + np.flatnonzero(wanted[count:])])
    for some in np.array_split(swaps, 8):
        for array in arrays:
            array[some] = array[some[:, ::-1]]
    return slice(count)


def _newton_step(
    design: np.ndarray, weights: np.ndarray, fitted: np.ndarray, gradient: np.ndarray
) -> np.ndarray:
    """Conjugate gradients, stopped at a tenth of the residual. The Hessian is never formed."""
    step, residual, direction = np.zeros_like(gradient), -gradient, -gradient
    size = np.vdot(residual, residual)
    enough = max(0.01 * size, 1e-24 * weights.sum() ** 2)
    for _ in range(200):
        if size <= enough:
            break
        change = fitted * (design @ direction.T).T
        curved = (design.T @ (weights * (change - fitted * change.sum(axis=0))).T).T.copy()
        curved[:, :-1] += direction[:, :-1]
        length = size / np.vdot(direction, curved)
        step += length * direction
        residual = residual - length * curved
        size, previous = np.vdot(residual, residual), size
        direction = residual + size / previous * direction
    return step


LOGISTIC = Model(
    build=lambda seed: Logistic(),
    description="class-balanced logistic regression with an L2 penalty",
    search=lambda trial: {"C": trial.suggest_categorical("C", [0.001, 0.01, 0.1, 1.0])},
    trials=4,
)
