"""From a model's scores to probabilities that mean what they say.

Scores are centred log probabilities, samples x classes. Labels are class positions.
"""

from typing import Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax
from sklearn.base import BaseEstimator

from oncoflow.storage import stored

# However poor the inner folds look, the model's ranking is kept and never flipped.
_LEAST_SLOPE = 0.1
# Smoothing makes up one error in each class. Dozens of those would make every probability too timid.
_MOST_MADE_UP = 12


def log_prior(labels: np.ndarray, class_count: int) -> np.ndarray:
    counts = np.bincount(labels, minlength=class_count) + 0.5
    return np.log(counts / counts.sum())


def fit_softmax(
    terms: np.ndarray, labels: np.ndarray, *, start: np.ndarray, lowest: list[float | None]
) -> tuple[np.ndarray, float]:
    """The weights w that best predict labels by softmax(log prior + terms @ w), and the summed log loss.

    `terms` is samples x classes x weights. Further weights in `start`, one for each class, are offsets.
    Targets are smoothed after Platt (1999), which keeps the weights finite when the classes separate.
    """
    count, class_count, width = terms.shape
    prior = log_prior(labels, class_count)
    errors_made_up = min(_MOST_MADE_UP / class_count, 1)
    smoothing = errors_made_up / (np.bincount(labels, minlength=class_count)[labels] + 2)
    targets = np.repeat(smoothing[:, None] / (class_count - 1), class_count, axis=1)
    targets[np.arange(count), labels] = 1 - smoothing
    flat, offsets = terms.reshape(count * class_count, -1), np.eye(class_count, len(start) - width)

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        evidence = (flat @ weights[:width]).reshape(count, class_count) + offsets @ weights[width:]
        logs = log_softmax(prior + evidence, axis=1)
        errors = (np.exp(logs) - targets) / count
        gradient = np.concatenate([errors.ravel() @ flat, errors.sum(axis=0) @ offsets])
        return -np.vdot(targets, logs) / count, gradient

    best = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=[(low, None) for low in lowest])
    return best.x, float(best.fun) * count


@stored("calibrator")
class Calibrator(BaseEstimator):
    """Platt scaling for any number of classes: one slope, and an offset for each class.

    It gives evidence, the log likelihood ratio, with the prevalence among its own samples taken out.
    Which samples happen to have a layer therefore tells a classifier nothing.
    """

    def fit(self, scores: np.ndarray, labels: np.ndarray) -> Self:
        count, class_count = scores.shape
        if len(np.unique(labels)) < 2:
            self.slope_, self.offsets_, self.loss_ = 1.0, np.zeros(class_count), np.log(class_count)
            return self
        centre = scores.mean(axis=0)
        spread = max(float((scores - centre).std()), 1e-9)
        terms = ((scores - centre) / spread)[..., None]
        weights, loss = fit_softmax(
            terms, labels, start=np.eye(class_count + 1)[0], lowest=[_LEAST_SLOPE, *[None] * class_count]
        )
        # Scores that never varied carry no evidence, whatever new scores may do.
        self.slope_ = weights[0] / spread if spread > 1e-9 else 0.0
        self.offsets_ = weights[1:] - self.slope_ * centre
        self.loss_ = loss / count
        return self

    def evidence(self, scores: np.ndarray) -> np.ndarray:
        return self.slope_ * scores + self.offsets_
