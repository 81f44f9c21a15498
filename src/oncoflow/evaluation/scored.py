"""predictions.csv as arrays, and the samples on which its models can be set side by side."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce

import numpy as np
import pandas as pd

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
    """

    samples: pd.Index
    labels: np.ndarray
    probabilities: np.ndarray
    called: np.ndarray
    patients: np.ndarray
    n_patients: int
    cross_validated: bool = True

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
        """The AUC of each repeat's pooled probabilities, averaged."""
        return float(np.mean([auc(self.labels, repeat) for repeat in self.probabilities]))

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
        )


def by_candidate(
    predictions: pd.DataFrame,
    classes: Sequence[str],
    patients: pd.Series | None = None,
    *,
    test: bool = False,
) -> dict[Candidate, Scored]:
    """The out-of-fold predictions of each candidate, or else those of the test split.

    Without `patients`, which is indexed by sample, each sample is a patient of its own.
    """
    rows = predictions[(predictions["fold"] == TEST_FOLD) == test]
    position, samples = pd.factorize(rows["sample"], sort=True)
    patient, known = pd.factorize(samples if patients is None else patients.loc[samples])
    labels, called = (pd.Index(classes).get_indexer(rows[column]) for column in ("label", "predicted"))
    probabilities = rows[[f"p_{name}" for name in classes]].to_numpy(dtype=float)
    if (labels < 0).any() or (called < 0).any() or not np.isfinite(probabilities).all():
        raise ValueError("The predictions hold an unknown class or a missing probability.")
    repeat = rows["repeat"].to_numpy()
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
        )
    return scored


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
