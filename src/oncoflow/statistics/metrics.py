"""The metrics, each with its influence values: how much each sample moves it.

Influence values are the derivative of a metric by a sample's weight. Summed over a patient they give
variances and paired tests without resampling; for the AUC they are DeLong's placement values.
Labels and calls are class positions, and of two classes the positive one is the last.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np


class Measure(NamedTuple):
    value: float
    influence: np.ndarray


def judged_classes(labels: np.ndarray, n_classes: int) -> list[int]:
    """The classes that a one-against-rest metric averages over; none if only one class is present."""
    present = np.flatnonzero(np.bincount(labels, minlength=n_classes)).tolist()
    if len(present) < 2:
        return []
    return [1] if n_classes == 2 else present


def auc(labels: np.ndarray, probabilities: np.ndarray, strata: np.ndarray | None = None) -> float:
    """The area under the ROC curve, macro-averaged beyond two classes. NaN for one class; never flipped."""
    areas = [
        within_strata(class_auc, labels == position, probabilities[:, position], strata).value
        for position in judged_classes(labels, probabilities.shape[1])
    ]
    areas = [area for area in areas if not np.isnan(area)]
    return sum(areas) / len(areas) if areas else np.nan


def class_auc(is_case: np.ndarray, scores: np.ndarray) -> Measure:
    """The chance that a case scores above another sample, ties counting a half."""
    _, level = np.unique(scores, return_inverse=True)
    cases = np.bincount(level, weights=is_case)
    others = np.bincount(level) - cases
    n_cases, n_others = cases.sum(), others.sum()
    others_below = others.cumsum() - others / 2
    cases_above = n_cases - cases.cumsum() + cases / 2
    value = (cases * others_below).sum() / (n_cases * n_others)
    of_case = (others_below / n_others - value) / n_cases
    of_other = (cases_above / n_cases - value) / n_others
    return Measure(float(value), np.where(is_case, of_case[level], of_other[level]))


def average_precision(is_case: np.ndarray, scores: np.ndarray) -> Measure:
    """The mean, over cases, of the precision at that case's score."""
    _, level = np.unique(scores, return_inverse=True)
    cases = np.bincount(level, weights=is_case)
    called = np.bincount(level)[::-1].cumsum()[::-1]
    precision = cases[::-1].cumsum()[::-1] / called
    value = (cases * precision).sum() / cases.sum()
    # A sample also enters the precision of every case that scores no higher than it does.
    of_other = -(cases * precision / called).cumsum()
    of_case = of_other + (cases / called).cumsum() + precision - value
    return Measure(float(value), np.where(is_case, of_case[level], of_other[level]) / cases.sum())


def within_strata(
    ranking: Callable[[np.ndarray, np.ndarray], Measure],
    is_case: np.ndarray,
    scores: np.ndarray,
    strata: np.ndarray | None,
) -> Measure:
    """A ranking metric that compares no samples across strata. Each counts by its pairs of case and other.

    Folds that hold whole batches differ in prevalence, and so do their models' probabilities: pooled, they
    would rank the fold with the most cases lowest. NaN if no stratum holds a pair.
    """
    if strata is None:
        return ranking(is_case, scores)
    shares = pair_shares(is_case, strata)
    parts = {key: ranking(is_case[strata == key], scores[strata == key]) for key in shares}
    value = sum(shares[key] * part.value for key, part in parts.items()) if parts else np.nan
    influence = np.zeros(len(scores))
    for key, part in parts.items():
        # The second term is what a stratum's differing from the others adds, spread over its samples.
        influence[strata == key] = shares[key] * (part.influence + (part.value - value) / len(part.influence))
    return Measure(value, influence)


def pair_shares(is_case: np.ndarray, strata: np.ndarray) -> dict[int, float]:
    """Of the pairs of a case and another sample within a stratum, the share in each that has any."""
    pairs = np.bincount(strata, weights=is_case) * np.bincount(strata, weights=~is_case)
    return {int(key): pairs[key] / pairs.sum() for key in np.flatnonzero(pairs)}


def mean_among(members: np.ndarray, values: np.ndarray) -> Measure:
    """The mean of some samples' values, such as sensitivity: the share of cases that are called."""
    value = values[members].mean()
    return Measure(float(value), members * (values - value) / members.sum())


def accuracy(labels: np.ndarray, called: np.ndarray) -> Measure:
    return mean_among(np.ones(len(labels), dtype=bool), labels == called)


def brier(labels: np.ndarray, probabilities: np.ndarray) -> Measure:
    """Half the squared distance to the true class, which runs from 0 to 1 for any number of classes."""
    errors = probabilities - np.eye(probabilities.shape[1])[labels]
    return mean_among(np.ones(len(labels), dtype=bool), (errors**2).sum(axis=1) / 2)


def mcc(labels: np.ndarray, called: np.ndarray) -> Measure:
    """Matthews' correlation, in its form for any number of classes; 0 if every call is the same."""
    n_classes, total = max(labels.max(), called.max()) + 1, float(len(labels))
    true, said = (np.bincount(part, minlength=n_classes).astype(float) for part in (labels, called))
    correct = labels == called
    spread_true, spread_said = total**2 - true @ true, total**2 - said @ said
    if spread_true == 0 or spread_said == 0:
        return Measure(0.0, np.zeros(len(labels)))
    scale = np.sqrt(spread_true * spread_said)
    value = (correct.sum() * total - true @ said) / scale
    of_agreement = (correct * total + correct.sum() - true[called] - said[labels]) / scale
    of_spread = (total - true[labels]) / spread_true + (total - said[called]) / spread_said
    return Measure(float(value), of_agreement - value * of_spread)
