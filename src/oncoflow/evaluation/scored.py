"""predictions.csv as arrays, and the samples on which its models can be set side by side."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce

import numpy as np
import pandas as pd

from oncoflow.cohort import Design
from oncoflow.evaluation.folds import unlearned_classes
from oncoflow.evaluation.metrics import auc

TEST_FOLD = "test"
MIN_SHARED_PER_CLASS = 5

# A model and a feature set: one row of the leaderboard.
Candidate = tuple[str, str]


@dataclass(frozen=True)
class Scored:
    """One candidate's predictions for n samples, in R repeats, over K classes.

    `labels` (n) and `called` (R x n) are class positions; `probabilities` is R x n x K. `patients` (n)
    are positions among `n_patients`, the same for every candidate of a study, so that estimates pair up.
    Where folds kept batches whole, `strata` (R x n) numbers each sample's fold, within which alone it is
    ranked, and `batches` (n_patients) each patient's batch.
    """

    samples: pd.Index
    labels: np.ndarray
    probabilities: np.ndarray
    called: np.ndarray
    patients: np.ndarray
    n_patients: int
    cross_validated: bool = True
    strata: np.ndarray | None = None
    batches: np.ndarray | None = None

    @property
    def repeats(self) -> list[tuple[np.ndarray, np.ndarray | None]]:
        """Each repeat's probabilities and strata."""
        strata = [None] * len(self.probabilities) if self.strata is None else self.strata
        return list(zip(self.probabilities, strata, strict=True))

    @property
    def n_classes(self) -> int:
        return self.probabilities.shape[2]

    @cached_property
    def samples_per_class(self) -> np.ndarray:
        return np.bincount(self.labels, minlength=self.n_classes)

    @cached_property
    def patients_per_class(self) -> np.ndarray:
        pairs = np.unique(self.patients * self.n_classes + self.labels)
        return np.bincount(pairs % self.n_classes, minlength=self.n_classes)

    @cached_property
    def auc(self) -> float:
        """The AUC of each repeat, averaged."""
        return float(np.mean([auc(self.labels, *repeat) for repeat in self.repeats]))

    def of(self, samples: pd.Index) -> "Scored":
        """The predictions for those of these samples that were scored."""
        kept = self.samples.isin(samples)
        if kept.all():
            return self
        return replace(
            self,
            samples=self.samples[kept],
            labels=self.labels[kept],
            probabilities=self.probabilities[:, kept],
            called=self.called[:, kept],
            patients=self.patients[kept],
            strata=None if self.strata is None else self.strata[:, kept],
        )


def by_candidate(
    predictions: pd.DataFrame,
    classes: Sequence[str],
    patients: pd.Series | None = None,
    *,
    test: bool = False,
) -> dict[Candidate, Scored]:
    """The out-of-fold predictions of each candidate, or else those of the test split.

    Without `patients`, which is indexed by sample, each sample is a patient of its own. A class that
    some fold of whole batches could not learn is left out.
    """
    rows = predictions[(predictions["fold"] == TEST_FOLD) == test]
    by_batch = "batch" in rows and not test
    if by_batch:
        rows = rows[~rows["label"].isin(unevaluable_classes(rows, patients))]
    position, samples = pd.factorize(rows["sample"], sort=True)
    patient, known = pd.factorize(samples if patients is None else patients.loc[samples])
    labels, called = (pd.Index(classes).get_indexer(rows[column]) for column in ("label", "predicted"))
    probabilities = rows[[f"p_{name}" for name in classes]].to_numpy(dtype=float)
    if (labels < 0).any() or (called < 0).any() or not np.isfinite(probabilities).all():
        raise ValueError("The predictions hold an unknown class or a missing probability.")
    repeat = rows["repeat"].to_numpy()
    folds, batches = pd.factorize(rows["fold"])[0], np.zeros(len(known), dtype=int)
    if by_batch:
        batches[patient[position]] = pd.factorize(rows["batch"])[0]
    scored = {}
    for candidate, members in sorted(rows.groupby(["model", "feature_set"], observed=True).indices.items()):
        ordered = members[np.lexsort((position[members], repeat[members]))]
        grid = ordered.reshape(len(np.unique(repeat[members])), -1)
        scored[candidate] = Scored(
            samples=samples[position[grid[0]]],
            labels=labels[grid[0]],
            probabilities=probabilities[grid],
            called=called[grid],
            patients=patient[position[grid[0]]],
            n_patients=len(known),
            cross_validated=not test,
            strata=folds[grid] if by_batch else None,
            batches=batches if by_batch else None,
        )
    return scored


def unevaluable_classes(predictions: pd.DataFrame, patients: pd.Series | None = None) -> list[str]:
    """The classes that lie so much in one fold of whole batches that its models could not learn them."""
    if "batch" not in predictions:
        return []
    rows = predictions[predictions["fold"] != TEST_FOLD].drop_duplicates(["sample", "repeat"])
    labels = rows.drop_duplicates("sample").set_index("sample")["label"].astype("category")
    owners = labels.index.to_series() if patients is None else patients.loc[labels.index]
    parts = [pd.Index(part) for _, part in rows.groupby(["repeat", "fold"])["sample"]]
    return unlearned_classes(Design(labels, owners, pd.DataFrame(index=labels.index)), parts)


def shared_samples(candidates: Collection[Scored]) -> pd.Index | None:
    """The samples that all of these scored, or None where they differ and too few are left of a class."""
    shared = reduce(pd.Index.intersection, (scored.samples for scored in candidates))
    most = np.max([scored.samples_per_class for scored in candidates], axis=0)
    left = next(iter(candidates)).of(shared).samples_per_class
    return shared if (left >= np.minimum(most, MIN_SHARED_PER_CLASS)).all() else None


def side_by_side(candidates: dict[Candidate, Scored]) -> dict[Candidate, Scored]:
    """Each candidate on the samples that all share, or on its own where those are too few."""
    shared = shared_samples(candidates.values()) if candidates else None
    if shared is None:
        return candidates
    return {candidate: scored.of(shared) for candidate, scored in candidates.items()}
