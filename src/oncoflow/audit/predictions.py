"""What only trained models can show about a cohort."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from oncoflow.audit.findings import Finding
from oncoflow.cohort import Cohort
from oncoflow.errors import some
from oncoflow.evaluation.intervals import METRICS, estimate
from oncoflow.evaluation.leaderboard import ranking
from oncoflow.evaluation.scored import (
    MIN_SHARED_PER_CLASS,
    Candidate,
    Scored,
    by_candidate,
    shared_samples,
    side_by_side,
)

_CONFIDENT = 0.8
# A smaller fall from cross-validation to the test split is no threat, however sure.
_LEAST_SHORTFALL = 0.05


def audit_predictions(predictions: pd.DataFrame, cohort: Cohort) -> list[Finding]:
    """What the trained models show about the samples, and about how far they can be compared."""
    classes, patients = cohort.design.classes, cohort.design.patients
    own = by_candidate(predictions, classes, patients)
    tested = by_candidate(predictions, classes, patients, test=True)
    order = ranking(side_by_side(own))
    return [
        *_suspect_labels(own, order, classes),
        *_unequal_samples(own),
        *_test_shortfall(own[order[0]], tested.get(order[0])),
    ]


def _suspect_labels(
    own: dict[Candidate, Scored], order: list[Candidate], classes: list[str]
) -> Iterator[Finding]:
    """Training samples only: errors on a test split are its result, and no reason to doubt its labels."""
    # Each model speaks once, through its best feature set.
    speakers = {candidate[0]: candidate for candidate in reversed(order)}.values()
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


def _confident_errors(scored: Scored) -> pd.Series:
    """The other class that each sample is confidently called, or -1."""
    probabilities = scored.probabilities.mean(axis=0)
    # A large class is probable without any evidence, so the call must also hold at equal class sizes.
    balanced = probabilities / np.where(scored.samples_per_class, scored.samples_per_class, np.inf)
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
    at_threshold = ["sensitivity", "specificity"] if winner.n_classes == 2 else ["balanced_accuracy"]
    fallen = {}
    for metric in ["auc", *at_threshold]:
        expected, found = estimate(winner, metric), estimate(tested, metric)
        # Newcombe's limit for a difference, widened since three metrics are tried.
        chance = 1.15 * np.hypot(expected.value - expected.interval()[0], found.interval()[1] - found.value)
        if expected.value - found.value > max(chance, _LEAST_SHORTFALL):
            name = "AUC" if metric == "auc" else METRICS[metric].lower()
            fallen[metric] = (
                f"its {name} is {found.value:.2f}, against a cross-validated {expected.value:.2f}"
            )
    if fallen:
        cause = "The model fails" if "auc" in fallen else "The model's threshold fails"
        yield Finding(
            "test split",
            "warning",
            f"{cause} on the test split: {'; '.join(fallen.values())}. The test samples may have been "
            "collected or measured differently. Quote the test figures for samples like these.",
        )
