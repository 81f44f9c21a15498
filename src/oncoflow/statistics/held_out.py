"""predictions.csv as arrays, and the samples on which its candidates can be set side by side."""

from abc import ABC, abstractmethod
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from oncoflow.cohort import Design
from oncoflow.statistics.folds import FINAL, Fold, unlearned_classes
from oncoflow.statistics.intervals import Estimate

TEST_FOLD = "test"
MIN_SHARED_PER_CLASS = 5


class Candidate(NamedTuple):
    """One row of the leaderboard."""

    model: str
    feature_set: str


@dataclass(frozen=True, kw_only=True)
class HeldOut(ABC):
    """One candidate's predictions for n samples in R repeats. Each outcome adds the predicted values.

    `labels` (n) are positions among `n_classes`. `patients` (n) are positions among `n_patients`, the same
    for every candidate of a study, so that estimates pair up. `fold_numbers` (R x n) are each sample's
    folds. Where these kept batches whole, `batches` (n_patients) numbers each patient's batch.
    """

    samples: pd.Index
    labels: np.ndarray
    n_classes: int
    patients: np.ndarray
    n_patients: int
    cross_validated: bool = True
    fold_numbers: np.ndarray | None = None
    batches: np.ndarray | None = None

    @property
    @abstractmethod
    def score(self) -> float:
        """The value of the metric that ranks candidates, without the work of its variance."""

    @abstractmethod
    def estimate(self, metric: str) -> Estimate:
        """One of the outcome's metrics, averaged over repeats. NaN where these samples cannot give it."""

    @abstractmethod
    def estimates(self) -> dict[str, Estimate]:
        """Everything that the leaderboard shows, by column."""

    @abstractmethod
    def _values_of(self, kept: np.ndarray) -> dict[str, Any]:
        """The outcome's own fields, for the samples that a mask keeps."""

    @property
    def strata(self) -> np.ndarray | None:
        """The folds, where they kept batches whole: a sample is then ranked within its own alone."""
        return None if self.batches is None else self.fold_numbers

    @cached_property
    def samples_per_class(self) -> np.ndarray:
        return np.bincount(self.labels, minlength=self.n_classes)

    @cached_property
    def patients_per_class(self) -> np.ndarray:
        pairs = np.unique(self.patients * self.n_classes + self.labels)
        return np.bincount(pairs % self.n_classes, minlength=self.n_classes)

    def of(self, samples: pd.Index) -> Self:
        """The predictions for those of these samples that were scored."""
        kept = self.samples.isin(samples)
        if kept.all():
            return self
        return replace(
            self,
            samples=self.samples[kept],
            labels=self.labels[kept],
            patients=self.patients[kept],
            fold_numbers=None if self.fold_numbers is None else self.fold_numbers[:, kept],
            **self._values_of(kept),
        )


def prediction_rows(results: pd.DataFrame, candidate: Candidate, fold: Fold, design: Design) -> pd.DataFrame:
    """Rows of predictions.csv, from a decision's results for samples that the fold held out."""
    place = {"repeat": fold.repeat, "fold": TEST_FOLD if fold.name == FINAL else fold.name}
    origin = pd.DataFrame({"sample": results.index, **candidate._asdict(), **place}, index=results.index)
    batches = [] if fold.batches is None else [fold.batches.loc[results.index].rename("batch")]
    return pd.concat([origin, design.outcome.truth(design.of(results.index)), results, *batches], axis=1)


def by_candidate(predictions: pd.DataFrame, design: Design, *, test: bool = False) -> dict[Candidate, Any]:
    """Each candidate's `HeldOut`, out of fold or else on the test split.

    A class that some fold of whole batches could not learn is left out.
    """
    rows = predictions[(predictions["fold"] == TEST_FOLD) == test]
    by_batch = "batch" in rows and not test
    if by_batch:
        rows = rows[~design.labels.loc[rows["sample"]].isin(unevaluable_classes(rows, design)).to_numpy()]
    position, samples = pd.factorize(rows["sample"], sort=True)
    patient, known = pd.factorize(design.patients.loc[samples])
    labels, repeat = design.labels.cat.codes.loc[samples].to_numpy(np.intp), rows["repeat"].to_numpy()
    folds, batches = pd.factorize(rows["fold"], sort=True)[0], np.zeros(len(known), dtype=int)
    if by_batch:
        batches[patient[position]] = pd.factorize(rows["batch"])[0]
    candidates = {}
    for key, members in sorted(rows.groupby(list(Candidate._fields), observed=True).indices.items()):
        ordered = members[np.lexsort((position[members], repeat[members]))]
        grid = ordered.reshape(len(np.unique(repeat[members])), -1)
        own = position[grid[0]]
        candidates[Candidate(*key)] = design.outcome.held_out(
            rows,
            grid,
            design,
            samples=samples[own],
            labels=labels[own],
            n_classes=len(design.classes),
            patients=patient[own],
            n_patients=len(known),
            cross_validated=not test,
            fold_numbers=folds[grid],
            batches=batches if by_batch else None,
        )
    return candidates


def unevaluable_classes(predictions: pd.DataFrame, design: Design) -> list[str]:
    """The classes that lie so much in one fold of whole batches that its models could not learn them."""
    if "batch" not in predictions:
        return []
    rows = predictions[predictions["fold"] != TEST_FOLD].drop_duplicates(["sample", "repeat"])
    parts = [pd.Index(part) for _, part in rows.groupby(["repeat", "fold"])["sample"]]
    return unlearned_classes(design.of(pd.Index(rows["sample"].unique())), parts)


def shared_samples(candidates: Collection[HeldOut]) -> pd.Index | None:
    """The samples that all of these scored, or None where they differ and too few are left of a class."""
    shared = reduce(pd.Index.intersection, (one.samples for one in candidates))
    most = np.max([one.samples_per_class for one in candidates], axis=0)
    left = next(iter(candidates)).of(shared).samples_per_class
    return shared if (left >= np.minimum(most, MIN_SHARED_PER_CLASS)).all() else None


def side_by_side(candidates: dict[Candidate, HeldOut]) -> dict[Candidate, HeldOut]:
    """Each candidate on the samples that all share, or on its own where those are too few."""
    shared = shared_samples(candidates.values()) if candidates else None
    if shared is None:
        return candidates
    return {candidate: one.of(shared) for candidate, one in candidates.items()}
