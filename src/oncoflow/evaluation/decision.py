"""From the scores of a feature set's views to one calibrated probability and one class."""

from itertools import combinations
from typing import Self

import numpy as np
from scipy.special import softmax
from sklearn.base import BaseEstimator

from oncoflow.evaluation.calibration import Calibrator, fit_softmax, log_prior
from oncoflow.storage import stored

# The fall in summed log loss that a further view must bring: Akaike's price for one parameter.
_PRICE_OF_A_VIEW = 1.0


@stored("decision")
class Decision(BaseEstimator):
    """Calibrates each view, stacks them and fixes the threshold, all on inner-fold scores.

    Scores are views x samples x classes, NaN where a sample lacks the view's layer. `layers` names the
    layer of each view. Each combination of layers has its own weights, so a sample is judged on the
    layers that it has.
    """

    def __init__(
        self, layers: tuple[str, ...], sensitivity: float | None = None, specificity: float | None = None
    ) -> None:
        self.layers = layers
        self.sensitivity = sensitivity
        self.specificity = specificity

    def fit(self, scores: np.ndarray, labels: np.ndarray) -> Self:
        present = ~np.isnan(scores[..., 0])
        self.log_prior_ = log_prior(labels, scores.shape[2])
        self.calibrators_ = [
            Calibrator().fit(view[seen], labels[seen]) for view, seen in zip(scores, present, strict=True)
        ]
        evidence = self._evidence(scores)
        self.weights_ = {}
        names = sorted(set(self.layers))
        for size in range(1, len(names) + 1):
            for available in combinations(names, size):
                usable = np.isin(self.layers, available)
                complete = present[usable].all(axis=0)
                weights = np.zeros(len(self.layers))
                weights[usable] = _stack(evidence[usable][:, complete], labels[complete])
                self.weights_[tuple(usable.tolist())] = weights
        self.threshold_ = None
        if scores.shape[2] == 2:
            scored = present.any(axis=0)
            self.threshold_ = self._threshold(self.predict_proba(scores)[scored, 1], labels[scored] == 1)
        return self

    def predict_proba(self, scores: np.ndarray) -> np.ndarray:
        """Samples x classes; NaN for a sample that has none of the layers."""
        evidence = np.einsum("sv,vsc->sc", self.view_weights(scores), self._evidence(scores))
        return softmax(self.log_prior_ + evidence, axis=1)

    def view_weights(self, scores: np.ndarray) -> np.ndarray:
        """Samples x views: the weights for the layers that each sample has."""
        present = ~np.isnan(scores[..., 0]).T
        weights = np.full(present.shape, np.nan)
        for pattern in np.unique(present[present.any(axis=1)], axis=0):
            weights[(present == pattern).all(axis=1)] = self.weights_[tuple(pattern.tolist())]
        return weights

    def decide(self, probabilities: np.ndarray) -> np.ndarray:
        """Class positions: by the threshold for two classes, else the most probable."""
        if self.threshold_ is None:
            return probabilities.argmax(axis=1)
        return (probabilities[:, 1] >= self.threshold_).astype(int)

    def _evidence(self, scores: np.ndarray) -> np.ndarray:
        pairs = zip(self.calibrators_, scores, strict=True)
        return np.nan_to_num(np.stack([calibrator.evidence(view) for calibrator, view in pairs]))

    def _threshold(self, probability: np.ndarray, is_case: np.ndarray) -> float:
        prevalence = float(np.exp(self.log_prior_[1]))
        if is_case.all() or not is_case.any():
            return prevalence
        levels = np.unique(probability)
        cuts = np.r_[0.0, (levels[1:] + levels[:-1]) / 2, 1.0]
        sensitivity = 1 - np.searchsorted(np.sort(probability[is_case]), cuts) / is_case.sum()
        specificity = np.searchsorted(np.sort(probability[~is_case]), cuts) / (~is_case).sum()
        if self.sensitivity is not None:
            merit = np.where(sensitivity >= self.sensitivity - 1e-12, specificity + 1e-6 * sensitivity, -1)
        elif self.specificity is not None:
            merit = np.where(specificity >= self.specificity - 1e-12, sensitivity + 1e-6 * specificity, -1)
        else:
            merit = sensitivity + specificity
        # For calibrated probabilities Youden's cut lies at the prevalence, so that settles ties.
        tied = cuts[merit >= merit.max() - 1e-12]
        return float(tied[np.abs(tied - prevalence).argmin()])


def _stack(evidence: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Weights for the views, none negative. A view joins only if it earns its price."""
    view_count, _, class_count = evidence.shape
    if view_count == 1 or np.sort(np.bincount(labels, minlength=class_count))[-2] < 3:
        return np.full(view_count, 1 / view_count)
    terms = np.moveaxis(evidence, 0, 2)
    chosen: list[int] = []
    weights, loss = np.zeros(view_count), np.inf
    while len(chosen) < view_count:
        start, lowest = np.full(len(chosen) + 1, 1 / (len(chosen) + 1)), [0.0] * (len(chosen) + 1)
        fits = {
            view: fit_softmax(terms[..., [*chosen, view]], labels, start=start, lowest=[*lowest])
            for view in range(view_count)
            if view not in chosen
        }
        best = min(fits, key=lambda view: fits[view][1])
        if fits[best][1] > loss - _PRICE_OF_A_VIEW:
            break
        chosen.append(best)
        weights[chosen], loss = fits[best]
    return weights if len(chosen) > 1 else np.eye(view_count)[chosen[0]]
