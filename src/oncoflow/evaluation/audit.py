"""What could make a study's figures mislead, in words."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from oncoflow.cohort import Cohort
from oncoflow.errors import counted, some
from oncoflow.evaluation.confounders import predictive_power
from oncoflow.evaluation.duplicates import near_duplicates
from oncoflow.evaluation.intervals import estimate
from oncoflow.evaluation.leaderboard import ranking
from oncoflow.evaluation.scored import (
    MIN_SHARED_PER_CLASS,
    Candidate,
    Scored,
    by_candidate,
    shared_samples,
    side_by_side,
)

# The AUC from which a variable that tracks the label is a threat. Age or sex may rightly predict a little.
_WARNING_AUC = {"batch": 0.70, "covariate": 0.75}
_ADVICE = {
    "batch": "A model may learn the batch instead of the disease. Validate on other batches "
    "(evaluation.group_by: batch), or keep the batches that hold several classes (samples.where).",
    "covariate": "A model may learn this instead of the disease. Check the performance within its levels, "
    "or keep comparable samples (samples.where).",
    "missing layers": "The classifier is never told which layers a sample has, but classes that were not "
    "measured alike may differ in other ways too.",
}
_SMALL_CLASS = 10
_CONFIDENT = 0.8


@dataclass(frozen=True)
class Finding:
    """A warning is a threat to validity, and by default blocks promotion. A note is for the record."""

    check: str
    level: Literal["note", "warning"]
    message: str


def audit_cohort(cohort: Cohort, *, seed: int) -> list[Finding]:
    """All that can be found before training, warnings first."""
    findings = [
        *_confounders(cohort, seed),
        *_duplicates(cohort),
        *_class_sizes(cohort),
        *_left_out(cohort),
        *(Finding("reading", "note", notice) for notice in cohort.notices),
    ]
    return sorted(findings, key=lambda finding: finding.level != "warning")


def audit_predictions(predictions: pd.DataFrame, cohort: Cohort) -> list[Finding]:
    """What the trained models show about the samples, and about how far they can be compared."""
    classes, patients = cohort.design.classes, cohort.design.patients
    own = by_candidate(predictions, classes, patients)
    tested = by_candidate(predictions, classes, patients, test=True)
    order = ranking(side_by_side(own))
    return [
        *_suspect_labels(own, tested, order, classes),
        *_unequal_samples(own),
        *_test_shortfall(own[order[0]], tested.get(order[0])),
    ]


def _confounders(cohort: Cohort, seed: int) -> Iterator[Finding]:
    table = predictive_power(cohort, seed=seed)
    for row in table.itertuples():
        subject = f"The covariate {row.variable!r}" if row.kind == "covariate" else f"The {row.variable}"
        power = f"a cross-validated AUC of {row.auc:.2f}"
        if len(cohort.design.classes) > 2:
            power += f", and {row.strongest_auc:.2f} for {row.strongest_class!r} against the rest"
        if row.kind == "covariates":
            if (table["p_value"][table["kind"] == "covariate"] < 0.01).any():
                yield Finding("covariate", "note", f"The covariates together predict the label with {power}.")
        elif row.p_value < 0.01:
            message = f"{subject} alone predicts the label with {power}: {row.example}."
            # A small cohort cannot reach the stricter p value however complete its confounding.
            sure = row.p_value < 0.001 or row.strongest_auc >= 0.95
            if sure and row.strongest_auc >= _WARNING_AUC.get(row.kind, np.inf):
                yield Finding(row.kind, "warning", f"{message} {_ADVICE[row.kind]}")
            elif row.kind == "missing layers":
                yield Finding(row.kind, "note", f"{message} {_ADVICE[row.kind]}")
            elif row.strongest_auc > 0.55:
                yield Finding(row.kind, "note", message)


def _duplicates(cohort: Cohort) -> Iterator[Finding]:
    patients, labels = cohort.design.patients, cohort.design.labels
    for name, layer in cohort.layers.items():
        unrelated, conflicting, repeated = list[str](), list[str](), list[str]()
        for one, other in near_duplicates(layer.values):
            if patients[one] != patients[other]:
                unrelated.append(f"{one} = {other}")
            else:
                (repeated if labels[one] == labels[other] else conflicting).append(f"{one} = {other}")
        alike = f"Layer {name!r} has identical or nearly identical samples"
        if unrelated:
            yield Finding(
                "duplicates",
                "warning",
                f"{alike} from different patients: {some(unrelated, 10)}. A copy in training gives away its "
                "twin in testing. Remove one of each pair, or give both the same samples.patient.",
            )
        if conflicting:
            yield Finding(
                "duplicates",
                "note",
                f"{alike} from one patient, in different classes: {some(conflicting, 10)}. Check them.",
            )
        if repeated:
            yield Finding(
                "duplicates",
                "note",
                f"{alike} from one patient, which folds keep together: {some(repeated)}.",
            )


def _class_sizes(cohort: Cohort) -> Iterator[Finding]:
    counts = cohort.design.of(cohort.training).patients_per_class
    for name, count in counts[counts < _SMALL_CLASS].items():
        message = f"Class {name!r} has only {count} training patients, so its figures are rough."
        yield Finding("class size", "note", message)
    if len(cohort.held_out):
        tested = cohort.design.labels.loc[cohort.held_out].value_counts(sort=False)
        if not tested.all():
            message = f"The test split has no sample of {some(tested.index[tested == 0])}."
            yield Finding("class size", "note", message)


def _left_out(cohort: Cohort) -> Iterator[Finding]:
    by_reason = defaultdict(list)
    for sample, reason in sorted(cohort.left_out.items()):
        by_reason[reason].append(sample)
    for reason, samples in by_reason.items():
        count = counted(len(samples), "sample")
        yield Finding("left out", "note", f"{count} left out ({reason.rstrip('.')}): {some(samples, 5)}.")


def _suspect_labels(
    own: dict[Candidate, Scored], tested: dict[Candidate, Scored], order: list[Candidate], classes: list[str]
) -> Iterator[Finding]:
    # Each model speaks once, through its best feature set.
    speakers = {candidate[0]: candidate for candidate in reversed(order)}.values()
    suspects = []
    for split in (own, tested):
        calls = [
            _confident_errors(split[key], own[key].samples_per_class) for key in speakers if key in split
        ]
        if calls:
            table = pd.concat(calls, axis=1).sort_index()
            called = table.min(axis=1)
            agreed = called[(called >= 0) & (called == table.max(axis=1))]
            suspects += [f"{sample} as {classes[int(position)]}" for sample, position in agreed.items()]
    if suspects:
        yield Finding(
            "suspect labels",
            "note",
            f"Every model confidently calls these samples another class: {some(suspects, 20)}. Check their "
            "records for a swap. Removing them on this evidence alone would inflate the results.",
        )


def _confident_errors(scored: Scored, class_sizes: np.ndarray) -> pd.Series:
    """The other class that each sample is confidently called, or -1."""
    probabilities = scored.probabilities.mean(axis=0)
    # A large class is probable without any evidence, so the call must also hold at equal class sizes.
    balanced = probabilities / np.maximum(class_sizes, 1)
    confidence = np.minimum(probabilities, balanced / balanced.sum(axis=1, keepdims=True))
    called = confidence.argmax(axis=1)
    wrong = (confidence.max(axis=1) >= _CONFIDENT) & (called != scored.labels)
    return pd.Series(np.where(wrong, called, -1), index=scored.samples)


def _unequal_samples(own: dict[Candidate, Scored]) -> Iterator[Finding]:
    shared, most = shared_samples(own.values()), max(len(scored.samples) for scored in own.values())
    if shared is None:
        yield Finding(
            "missing layers",
            "note",
            f"The feature sets share fewer than {MIN_SHARED_PER_CLASS} samples of some class, so each is "
            "ranked on its own samples, and the winner may only have had the easier ones. Keep the feature "
            "sets that were measured on the same samples.",
        )
    elif len(shared) < most:
        yield Finding(
            "missing layers",
            "note",
            f"Feature sets are ranked and compared on the {len(shared)} samples that they all scored, of up "
            f"to {most}. The leaderboard also gives each one's AUC on all its own samples.",
        )


def _test_shortfall(winner: Scored, tested: Scored | None) -> Iterator[Finding]:
    if tested is None:
        return
    expected, found = estimate(winner, "auc"), estimate(tested, "auc")
    if found.interval()[1] < expected.interval()[0]:
        yield Finding(
            "test split",
            "note",
            f"The winner's test AUC, {found.value:.2f}, is well below its cross-validated "
            f"{expected.value:.2f}. The test samples may differ from the training ones; quote both figures.",
        )
