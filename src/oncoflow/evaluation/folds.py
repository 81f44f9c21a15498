"""Stratified folds that never split a patient, and the inner folds of each."""

import warnings
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from sklearn.model_selection import StratifiedGroupKFold

from oncoflow.cohort import Design
from oncoflow.errors import InputError, counted
from oncoflow.ingest.sheet import misspelling_hint
from oncoflow.study import Evaluation

FINAL = "final"
FEWEST_PATIENTS = 4
_INNER_FOLDS = 4


@dataclass(frozen=True)
class Fold:
    """Samples to learn from and samples to score. The `inner` parts divide `train` among them."""

    repeat: int
    name: str
    train: pd.Index
    test: pd.Index
    inner: list[pd.Index]

    def inner_splits(self) -> list[tuple[pd.Index, pd.Index]]:
        return [(self.train.difference(part), part) for part in self.inner]


def make_folds(
    design: Design, evaluation: Evaluation, *, seed: int, batches: pd.Series | None, held_out: pd.Index
) -> list[Fold]:
    """The outer folds of the training samples in `design`, then the final one, which learns from all.

    With four to six folds, a fold's inner parts are the other outer folds. The fit that leaves out
    folds i and j then serves both, and the outer fits serve the final fold: 16 fits instead of 31.
    """
    groups = design.patients
    if batches is not None and evaluation.group_by != "patient":
        groups = _batch_groups(design, batches.loc[design.samples])
    leave_one_out = evaluation.group_by == "leave_one_batch_out"

    def inner_parts(train: pd.Index, siblings: list[pd.Index], outer_count: int) -> list[pd.Index]:
        if 4 <= outer_count <= 6:
            return siblings
        within = groups.loc[train]
        if not _each_class_spans(design.labels.loc[train], within, _INNER_FOLDS):
            within = design.patients.loc[train]
        return _divide(design.labels.loc[train], within, _INNER_FOLDS, seed)

    folds = []
    for repeat in range(1 if leave_one_out else evaluation.repeats):
        if leave_one_out:
            parts = [part.index for _, part in groups.groupby(groups)]
        else:
            parts = _divide(design.labels, groups, evaluation.folds, seed + repeat)
        for number, test in enumerate(parts):
            train = design.samples.difference(test)
            _require_two_classes(design.labels.loc[train])
            siblings = [part for part in parts if part is not test]
            folds.append(Fold(repeat, str(number), train, test, inner_parts(train, siblings, len(parts))))
    first = [fold.test for fold in folds if fold.repeat == 0]
    return [*folds, Fold(0, FINAL, design.samples, held_out, inner_parts(design.samples, first, len(first)))]


def _divide(labels: pd.Series, groups: pd.Series, count: int, seed: int) -> list[pd.Index]:
    count = min(count, groups.nunique(), labels.value_counts().max())
    splitter = StratifiedGroupKFold(count, shuffle=True, random_state=seed)
    with warnings.catch_warnings():
        # An inner part may lack a rare class; the parts are pooled before they are judged.
        warnings.filterwarnings("ignore", "The least populated class")
        parts = [labels.index[test] for _, test in splitter.split(labels, labels.cat.codes, groups)]
    return [part for part in parts if len(part)]


def _each_class_spans(labels: pd.Series, groups: pd.Series, count: int) -> bool:
    return bool(groups.groupby(labels, observed=True).nunique().min() >= count)


def _batch_groups(design: Design, batches: pd.Series) -> pd.Series:
    """Batches, merged wherever they share a patient, so that neither is ever split."""
    batch, patient = pd.factorize(batches, sort=True)[0], pd.factorize(design.patients, sort=True)[0]
    links = coo_array((np.ones(len(batch)), (batch, patient))).tocsr()
    count, merged = connected_components(links @ links.T, directed=False)
    if count < 2:
        raise InputError(
            "Folds cannot be grouped by batch: there is one batch, or patients link them all. "
            "Set evaluation.group_by to patient."
        )
    return pd.Series(merged[batch], index=design.samples)


def require_enough_patients(design: Design, evaluation: Evaluation) -> None:
    patients = design.patients_per_class
    rarest, count = str(patients.idxmin()), int(patients.min())
    found = f"Class {rarest!r} has {counted(count, 'training patient')}"
    if count < FEWEST_PATIENTS:
        raise InputError(
            f"{found}; nested cross-validation needs at least {FEWEST_PATIENTS}. "
            f"{misspelling_hint(rarest, design.labels) if count else ''}"
            "Leave the class out with samples.classes, or merge it with samples.relabel."
        )
    if count < evaluation.folds and evaluation.group_by == "patient":
        raise InputError(f"{found}, too few for {evaluation.folds} folds. Set evaluation.folds to {count}.")


def _require_two_classes(labels: pd.Series) -> None:
    if labels.nunique() < 2:
        raise InputError(
            f"With one group of batches held out, only class {labels.iloc[0]!r} is left to learn from: "
            "batch and label coincide. Set evaluation.group_by to patient, and heed the audit."
        )
