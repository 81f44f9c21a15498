"""What only trained models can show about a cohort."""

from collections.abc import Iterator

import numpy as np

from oncoflow.audit.findings import Finding
from oncoflow.cohort import Design
from oncoflow.statistics.held_out import MIN_SHARED_PER_CLASS, Candidate, HeldOut, shared_samples
from oncoflow.statistics.leaderboard import Leaderboard

# A smaller fall from cross-validation to other samples is no threat, however sure.
_LEAST_SHORTFALL = 0.05


def audit_predictions(leaderboard: Leaderboard, design: Design) -> Iterator[Finding]:
    """How far the trained models can be compared, and whether the winner holds on the test split."""
    yield from _unequal_samples(leaderboard.own)
    if tested := leaderboard.tested.get(leaderboard.winner):
        yield from _test_shortfall(leaderboard.own[leaderboard.winner], tested, design)


def _unequal_samples(own: dict[Candidate, HeldOut]) -> Iterator[Finding]:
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
            f"to {most}. The leaderboard also gives each one's figure on all its own samples.",
        )


def shortfalls(winner: HeldOut, tested: HeldOut, design: Design) -> dict[str, str]:
    """In words, each metric that is clearly lower on the other samples than in cross-validation."""
    outcome, fallen = design.outcome, {}
    for metric in outcome.judged_on_test(design):
        expected, found = winner.estimate(metric), tested.estimate(metric)
        # Newcombe's limit for a difference, widened since three metrics are tried.
        chance = 1.15 * np.hypot(expected.value - expected.interval()[0], found.interval()[1] - found.value)
        if expected.value - found.value > max(chance, _LEAST_SHORTFALL):
            name = outcome.in_words(metric)
            fallen[metric] = (
                f"its {name} is {found.value:.2f}, against a cross-validated {expected.value:.2f}"
            )
    return fallen


def _test_shortfall(winner: HeldOut, tested: HeldOut, design: Design) -> Iterator[Finding]:
    if fallen := shortfalls(winner, tested, design):
        cause = "The model fails" if design.outcome.metric in fallen else "The model's threshold fails"
        yield Finding(
            "test split",
            "warning",
            f"{cause} on the test split: {'; '.join(fallen.values())}. The test samples may have been "
            "collected or measured differently. Quote the test figures for samples like these.",
        )
