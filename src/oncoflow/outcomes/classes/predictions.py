"""A candidate's held-out probabilities and calls, and the metrics that judge them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from oncoflow.statistics import metrics
from oncoflow.statistics.held_out import HeldOut
from oncoflow.statistics.intervals import Estimate, averaged, dependence
from oncoflow.statistics.metrics import Measure, judged_classes

METRICS = {
    "auc": "AUC",
    "accuracy": "Accuracy",
    "balanced_accuracy": "Balanced accuracy",
    "average_precision": "Average precision",
    "mcc": "MCC",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "brier": "Brier score",
}


@dataclass(frozen=True, kw_only=True)
class ClassPredictions(HeldOut):
    """`probabilities` is repeats x samples x `classes`, and `called` (repeats x samples) class positions."""

    classes: Sequence[str]
    probabilities: np.ndarray
    called: np.ndarray

    @property
    def repeats(self) -> list[tuple[np.ndarray, np.ndarray | None]]:
        """Each repeat's probabilities and strata."""
        strata = [None] * len(self.probabilities) if self.strata is None else self.strata
        return list(zip(self.probabilities, strata, strict=True))

    @cached_property
    def score(self) -> float:
        return float(np.mean([metrics.auc(self.labels, *repeat) for repeat in self.repeats]))

    def estimate(self, metric: str, *, of_class: int | None = None) -> Estimate:
        """A one-against-rest metric is that of `of_class`, else of the positive class, else their mean."""
        present = np.flatnonzero(self.patients_per_class).tolist()
        positions: list[int] = []
        if metric in ("accuracy", "brier", "mcc"):
            parts = [_overall(self, metric)] if len(present) > (metric == "mcc") else []
        else:
            if metric == "balanced_accuracy":
                metric, positions = "sensitivity", present if len(present) > 1 else []
            elif of_class is not None or self.n_classes == 2:
                positions = [1 if of_class is None else of_class]
            else:
                positions = present
            parts = [part for position in positions if (part := _against_rest(self, metric, position))]
        found = averaged(
            self,
            [measure for repeats, _ in parts for measure in repeats],
            size=_joint_size([size for _, size in parts]),
            dependence=self._dependence,
            lowest=-1.0 if metric == "mcc" else 0.0,
        )
        return replace(found, shortfall=self._shortfall(positions)) if metric == "auc" else found

    def estimates(self) -> dict[str, Estimate]:
        each = enumerate(self.classes if self.n_classes > 2 else [])
        by_class = {f"auc[{name}]": self.estimate("auc", of_class=position) for position, name in each}
        return {metric: self.estimate(metric) for metric in METRICS} | by_class

    @cached_property
    def _dependence(self) -> float:
        counts = self.patients_per_class
        sizes = _auc_size(counts, counts.sum() - counts)[judged_classes(self.labels, self.n_classes)]
        return dependence(self.score, _joint_size(list(sizes)))

    def _shortfall(self, positions: list[int]) -> float:
        """How far these classes' AUC lies below its value within folds, or 0.

        Each fold's model has its own calibration, so pairs from different folds are ranked a little worse.
        """
        if self.fold_numbers is None or self.strata is not None:
            return 0.0
        gaps = [
            within - metrics.class_auc(is_case, scores).value
            for position in positions
            for is_case in [self.labels == position]
            for scores, folds in zip(self.probabilities[..., position], self.fold_numbers, strict=True)
            if not np.isnan(within := metrics.within_strata(metrics.class_auc, is_case, scores, folds).value)
        ]
        return max(float(np.mean(gaps)), 0.0) if gaps else 0.0

    def _values_of(self, kept: np.ndarray) -> dict[str, Any]:
        return {"probabilities": self.probabilities[:, kept], "called": self.called[:, kept]}


def _joint_size(sizes: list[float]) -> float:
    """The trials that a mean of metrics is worth."""
    return len(sizes) ** 2 / sum(1 / size for size in sizes) if sizes else np.nan


def _overall(held_out: ClassPredictions, metric: str) -> tuple[Sequence[Measure], float]:
    labels, patients = held_out.labels, len(np.unique(held_out.patients))
    if metric == "brier":
        return [metrics.brier(labels, repeat) for repeat in held_out.probabilities], patients
    if metric == "accuracy":
        return [metrics.accuracy(labels, repeat) for repeat in held_out.called], patients
    counts = held_out.patients_per_class[held_out.patients_per_class > 0]
    return [metrics.mcc(labels, repeat) for repeat in held_out.called], _joint_size(list(counts))


def _against_rest(
    held_out: ClassPredictions, metric: str, position: int
) -> tuple[Sequence[Measure], float] | None:
    is_case, cases = held_out.labels == position, held_out.patients_per_class[position]
    others = held_out.patients_per_class.sum() - cases
    if metric in ("sensitivity", "specificity"):
        members, size = (is_case, cases) if metric == "sensitivity" else (~is_case, others)
        right = (held_out.called == position) == is_case
        return ([metrics.mean_among(members, repeat) for repeat in right], size) if size else None
    if not cases or not others:
        return None
    ranking: Callable[[np.ndarray, np.ndarray], Measure] = metrics.average_precision
    size = cases
    if metric == "auc":
        ranking, size = metrics.class_auc, _auc_size(cases, others)
    repeats = [
        metrics.within_strata(ranking, is_case, probabilities[:, position], strata)
        for probabilities, strata in held_out.repeats
    ]
    return None if np.isnan([repeat.value for repeat in repeats]).any() else (repeats, size)


def _auc_size(cases: np.ndarray, others: np.ndarray) -> np.ndarray:
    """At chance, an AUC has the variance of a proportion from this many trials."""
    return 3 * cases * others / (cases + others)
