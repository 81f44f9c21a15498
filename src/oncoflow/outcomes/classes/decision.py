"""From the scores of a feature set's views to one calibrated probability and one class."""

from collections.abc import Mapping
from copy import copy
from itertools import combinations
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import softmax
from sklearn.base import BaseEstimator

from oncoflow.cohort import Design
from oncoflow.errors import InputError, some
from oncoflow.outcome import Decision, Prevalence
from oncoflow.outcomes.classes.calibration import Calibrator, fit_softmax, log_prior
from oncoflow.storage import stored

_LEAST_PROBABILITY = 1e-15
# The fall in summed log loss that a further view must bring: Akaike's price for one parameter.
_PRICE_OF_A_VIEW = 1.0
# The share of each class's patients whose set of plausible classes may lack it.
_MISSED = 0.05


def probability_columns(classes: list[str]) -> list[str]:
    return [f"p_{name}" for name in classes]


@stored("decision")
class ClassDecision(Decision, BaseEstimator):
    """Calibrates each view, stacks them and fixes the threshold, all on inner-fold scores.

    Scores are views x samples x classes, NaN where a sample lacks the view's layer. `layers` names the
    layer of each view. Each combination of layers has its own weights, so a sample is judged on the
    layers that it has. `prevalence` has each class's share among the patients to be scored, if that is not
    the training cohort's.
    """

    outcome = "classes"
    call = "predicted"

    def __init__(
        self,
        classes: list[str],
        layers: tuple[str, ...],
        sensitivity: float | None = None,
        specificity: float | None = None,
        prevalence: list[float] | None = None,
    ) -> None:
        self.classes = classes
        self.layers = layers
        self.sensitivity = sensitivity
        self.specificity = specificity
        self.prevalence = prevalence

    def fit(self, scores: np.ndarray, design: Design) -> Self:
        present, labels = ~np.isnan(scores[..., 0]), design.labels.cat.codes.to_numpy()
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
        scored = present.any(axis=0)
        # What the model says of samples that it has not seen, for whatever is fixed after training.
        self.held_out_, self.held_out_labels_ = self.predict_proba(scores)[scored], labels[scored]
        is_binary = scores.shape[2] == 2
        self.threshold_ = self._threshold(self.held_out_[:, 1], labels[scored] == 1) if is_binary else None
        return self

    def scores(self, estimator: Any, features: pd.DataFrame) -> np.ndarray:
        """Centred log probabilities, in the order of `classes`."""
        if estimator is None or not len(features):
            return np.zeros((len(features), len(self.classes)))
        logs = np.log(np.maximum(estimator.predict_proba(features), _LEAST_PROBABILITY))
        # A class that the fold never saw ranks with the sample's least likely one.
        scores = np.repeat(logs.min(axis=1, keepdims=True), len(self.classes), axis=1)
        scores[:, [self.classes.index(name) for name in estimator.classes_]] = logs
        return scores - scores.mean(axis=1, keepdims=True)

    def results(self, scores: np.ndarray) -> pd.DataFrame:
        """`predicted`, and `p_CLASS` for each class."""
        probabilities = self.predict_proba(scores)
        calls = np.array(self.classes, dtype=object)[self.decide(np.nan_to_num(probabilities))]
        columns = dict(zip(probability_columns(self.classes), probabilities.T, strict=True))
        return pd.DataFrame({self.call: np.where(np.isnan(probabilities[:, 0]), None, calls), **columns})

    def reported(self, scores: np.ndarray) -> tuple[pd.DataFrame, dict[str, np.ndarray]]:
        """The results at the target prevalence, which changes no call, and columns that help to read them."""
        results, columns = self.results(scores), probability_columns(self.classes)
        probabilities = results[columns].to_numpy()
        notes = {}
        if self.threshold_ is not None:
            cut = self._at_target(np.array([1 - self.threshold_, self.threshold_]))[1]
            notes["threshold"] = np.full(len(results), cut)
        if self.held_out_ is not None:
            names = np.array(self.classes, dtype=object)
            sets = ["; ".join(names[row]) for row in probabilities >= self._least_plausible()]
            notes["plausible"] = np.array(sets, dtype=object)
        if self.prevalence is not None:
            results[columns] = self._at_target(probabilities)
            notes["predictive_value"] = self._predictive_values()[self.decide(np.nan_to_num(probabilities))]
        return results, notes

    def at_prevalence(self, prevalence: float | dict[str, float] | None) -> Self:
        """For patients with this share of the positive class, or these shares of the classes."""
        if prevalence is None:
            return self
        targeted = copy(self)
        targeted.prevalence = self.shares(prevalence).tolist()
        if min(targeted.prevalence) <= 0:
            raise InputError("scoring.prevalence leaves some class no share. Give each one above 0.")
        return targeted

    def shares(self, prevalence: Prevalence) -> np.ndarray:
        """Each class's share: as given, or else as in training."""
        classes = self.classes
        if prevalence is None:
            return np.exp(self.log_prior_)
        given = dict(prevalence) if isinstance(prevalence, Mapping) else {classes[-1]: prevalence}
        rest = [name for name in classes if name not in given]
        if len(rest) > 1 or given.keys() - set(classes):
            raise InputError(f"Give the prevalence of each class by name: {some(classes, 15)}.")
        if all(isinstance(share, Real) for share in given.values()):
            shares = np.array([given.get(name, 1 - sum(given.values())) for name in classes], dtype=float)
            if (shares > -1e-9).all() and abs(shares.sum() - 1) < 0.02:
                return shares.clip(0) / shares.clip(0).sum()
        raise InputError(f"A prevalence of {prevalence} is no share. Shares lie from 0 to 1, and sum to 1.")

    def support(self, scores: np.ndarray) -> np.ndarray:
        called = np.eye(len(self.classes))[self.decide(np.nan_to_num(self.predict_proba(scores)))]
        slopes = [calibrator.slope_ for calibrator in self.calibrators_]
        return np.nan_to_num(self.view_weights(scores) * slopes).T[..., None] * called

    def figures(self) -> dict[str, float]:
        if self.threshold_ is None:
            return {}
        figures = {"threshold": self.threshold_}
        if self.prevalence is not None:
            figures["target_npv"], figures["target_ppv"] = self._predictive_values().tolist()
        return figures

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

    def _least_plausible(self) -> np.ndarray:
        """For each class, the probability below which it is ruled out: a conformal limit (Vovk 2012)."""
        limits = np.zeros(len(self.classes))
        for position in range(len(limits)):
            own = np.sort(self.held_out_[self.held_out_labels_ == position, position])
            if rank := int(_MISSED * (len(own) + 1)):
                limits[position] = own[rank - 1]
        return limits

    def _at_target(self, probabilities: np.ndarray) -> np.ndarray:
        if self.prevalence is None:
            return probabilities
        weighted = probabilities * np.array(self.prevalence) / np.exp(self.log_prior_)
        return weighted / weighted.sum(axis=-1, keepdims=True)

    def _predictive_values(self) -> np.ndarray:
        """For each class, the share of its calls that are right at the target prevalence."""
        # Half a patient is added, or a few controls without an error would promise a perfect screening test.
        calls = np.full((len(self.classes),) * 2, 0.5 / (len(self.classes) - 1))
        np.fill_diagonal(calls, 0.5)
        np.add.at(calls, (self.held_out_labels_, self.decide(self.held_out_)), 1)
        joint = calls * (np.array(self.prevalence) / calls.sum(axis=1))[:, None]
        return joint.diagonal() / joint.sum(axis=0)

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
