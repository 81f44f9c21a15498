"""The findings that only a study of classes can have."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from oncoflow.audit.findings import Finding
from oncoflow.cohort import Cohort
from oncoflow.errors import some
from oncoflow.outcomes.classes.predictions import ClassPredictions
from oncoflow.statistics.held_out import Candidate

_SMALL_CLASS = 10
_MOST_NOTES = 3
_CONFIDENT = 0.8


def class_sizes(cohort: Cohort) -> Iterator[Finding]:
    counts = cohort.design.of(cohort.training).patients_per_class
    small = counts[counts < _SMALL_CLASS]
    messages = [
        f"Class {name!r} has only {count} training patients, so its figures are rough."
        for name, count in small.items()
    ]
    if len(small) > _MOST_NOTES:
        messages = [
            f"{len(small)} classes have under {_SMALL_CLASS} training patients, so their figures are rough: "
            f"{some(small.index, 20)}."
        ]
    yield from (Finding("class size", "note", message) for message in messages)
    if len(cohort.held_out):
        tested = cohort.design.labels.loc[cohort.held_out].value_counts(sort=False)
        if not tested.all():
            message = f"The test split has no sample of {some(tested.index[tested == 0])}."
            yield Finding("class size", "note", message)


def suspect_labels(own: dict[Candidate, ClassPredictions]) -> Iterator[Finding]:
    """Training samples only: errors on a test split are its result, and no reason to doubt its labels."""
    if not own:
        return
    classes = next(iter(own.values())).classes
    # Each model speaks once, through its best feature set.
    speakers = {candidate.model: candidate for candidate in reversed(own)}.values()
    table = pd.concat([_confident_errors(own[key]) for key in speakers], axis=1).sort_index()
    called = table.min(axis=1)
    agreed = called[(called >= 0) & (called == table.max(axis=1))]
    if suspects := [f"{sample} as {classes[int(position)]}" for sample, position in agreed.items()]:
        yield Finding(
            "suspect labels",
            "note",
            f"Every model confidently calls these samples another class: {some(suspects, 20)}. Check their "
            "records for a swap. Removing them on this evidence alone would inflate the results.",
        )


def _confident_errors(held_out: ClassPredictions) -> pd.Series:
    """The other class that each sample is confidently called, or -1."""
    probabilities = held_out.probabilities.mean(axis=0)
    # A large class is probable without any evidence, so the call must also hold at equal class sizes.
    balanced = probabilities / np.where(held_out.samples_per_class, held_out.samples_per_class, np.inf)
    confidence = np.minimum(probabilities, balanced / balanced.sum(axis=1, keepdims=True))
    called = confidence.argmax(axis=1)
    wrong = (confidence.max(axis=1) >= _CONFIDENT) & (called != held_out.labels)
    return pd.Series(np.where(wrong, called, -1), index=held_out.samples)
