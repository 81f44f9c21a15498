"""Stratified folds that never split a patient, and the inner folds of each."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from sklearn.model_selection import StratifiedGroupKFold

from oncoflow.cohort import Design
from oncoflow.config.evaluation import Evaluation
from oncoflow.errors import InputError, some

FINAL = "final"
FEWEST_PATIENTS = 4
_INNER_FOLDS = 4


@dataclass(frozen=True)
class Fold:
    """Samples to learn from and samples to score. The `inner` parts divide `train` among them.

    Where folds keep batches whole, `batches` names the batch of each test sample. `split_batches` are those
    that the inner parts had to divide by patient, since some class could not be learned without them.
    """

    repeat: int
    name: str
    train: pd.Index
    test: pd.Index
    inner: list[pd.Index]
    batches: pd.Series | None = None
    split_batches: tuple[str, ...] = ()

    def inner_splits(self) -> list[tuple[pd.Index, pd.Index]]:
        return [(self.train.difference(part), part) for part in self.inner]


def make_folds(
    design: Design, evaluation: Evaluation, *, seed: int, batches: pd.Series | None, held_out: pd.Index
) -> list[Fold]:
    """The outer folds of the training samples in `design`, then the final one, which learns from all.

    With four to six folds, a fold's inner parts are the other outer folds. The fit that leaves out
    folds i and j then serves both, and the outer fits serve the final fold: 16 fits instead of 31.
    """
    by_batch = batches is not None and evaluation.group_by != "patient"
    groups = _batch_groups(design, batches) if by_batch else design.patients
    leave_one_out = evaluation.group_by == "leave_one_batch_out"

    def nested(repeat: int, name: str, test: pd.Index, parts: list[pd.Index]) -> Fold:
        train = design.samples.difference(test)
        own, within = design.of(train), groups.loc[train]
        inner = [part for part in parts if part is not test]
        if not 4 <= len(parts) <= 6:
            inner = _divide(own.labels, within, _INNER_FOLDS, seed)
        if not by_batch:
            return Fold(repeat, name, train, test, inner)
        # A class that is rare in `train` gains nothing from being split.
        needed = [label for label in unlearned_classes(own, inner) if own.patients_per_class[label] > 1]
        split = sorted(set(within[own.labels.isin(needed)]))
        if split:
            inner = _divide(own.labels, within.mask(within.isin(split), own.patients), _INNER_FOLDS, seed)
        return Fold(repeat, name, train, test, inner, groups.reindex(test), tuple(split))

    repeats = [
        [part.index for _, part in groups.groupby(groups)]
        if leave_one_out
        else _divide(design.labels, groups, evaluation.folds, seed + repeat)
        for repeat in range(1 if leave_one_out else evaluation.repeats)
    ]
    for parts in repeats if by_batch else []:
        _require_comparable(design, parts)
    outer = [
        nested(repeat, str(number), test, parts)
        for repeat, parts in enumerate(repeats)
        for number, test in enumerate(parts)
    ]
    return [*outer, nested(0, FINAL, held_out, repeats[0])]


def unlearned_classes(design: Design, parts: Iterable[pd.Index]) -> list[str]:
    """The classes of which one part holds most patients, and leaves too few to learn from."""
    everyone, unlearned = design.patients_per_class, set()
    for part in parts:
        held = design.of(part).patients_per_class
        unlearned |= set(held.index[everyone - held < held.clip(upper=FEWEST_PATIENTS)])
    return [name for name in design.classes if name in unlearned]


def _divide(labels: pd.Series, groups: pd.Series, count: int, seed: int) -> list[pd.Index]:
    count = min(count, groups.nunique(), labels.value_counts().max())
    if count < 2:
        return [labels.index]
    splitter = StratifiedGroupKFold(count, shuffle=True, random_state=seed)
    with warnings.catch_warnings():
        # An inner part may lack a rare class; the parts are pooled before they are judged.
        warnings.filterwarnings("ignore", "The least populated class")
        parts = [labels.index[test] for _, test in splitter.split(labels, labels.cat.codes, groups)]
    return [part for part in parts if len(part)]


def _batch_groups(design: Design, batches: pd.Series) -> pd.Series:
    """Batches, merged wherever they share a patient, so that neither is ever split."""
    batches = batches.loc[design.samples].astype(str)
    batch, patient = pd.factorize(batches, sort=True)[0], pd.factorize(design.patients, sort=True)[0]
    links = coo_array((np.ones(len(batch)), (batch, patient))).tocsr()
    count, merged = connected_components(links @ links.T, directed=False)
    if count < 2:
        raise InputError(
            "Folds cannot be grouped by batch: there is one batch, or patients link them all. "
            "Set evaluation.group_by to patient."
        )
    return batches.groupby(merged[batch]).transform(lambda linked: " + ".join(sorted(set(linked))))


def _require_comparable(design: Design, parts: list[pd.Index]) -> None:
    unlearned = unlearned_classes(design, parts)
    judged = design.labels[~design.labels.isin(unlearned)]
    if judged.nunique() < 2:
        raise InputError(
            f"With one group of batches held out, too few patients of {some(unlearned)} are left to learn "
            "from: batch and label coincide. Set evaluation.group_by to patient, and heed the audit."
        )
    if all(judged[judged.index.isin(part)].nunique() < 2 for part in parts):
        raise InputError(
            "No fold holds two classes, and scores from different folds cannot be compared. Set "
            "evaluation.group_by to batch, with few enough evaluation.folds that each gets several batches."
        )
