"""What further layers add to a clinical model, allowing for the choice among candidates."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from oncoflow.statistics.comparisons import Difference, paired_test
from oncoflow.statistics.held_out import Candidate, HeldOut, shared_samples
from oncoflow.statistics.intervals import NORMAL_QUANTILE, Estimate

_DRAWS = 20_000


@dataclass(frozen=True)
class AddedValue:
    """The best clinical candidate, the best `joint` one, and all their predictions on the same samples."""

    clinical: Candidate
    joint: Candidate
    before: Any
    after: dict[Candidate, Any]

    def gain(self, metric: str) -> Difference:
        return self.tested(lambda held_out: held_out.estimate(metric))

    def tested(self, measure: Callable[[Any], Estimate]) -> Difference:
        return gain_of_best(list(map(measure, self.after.values())), measure(self.before))


def added_value(clinical: dict[Candidate, HeldOut], joint: dict[Candidate, HeldOut]) -> AddedValue | None:
    """None where either side is empty, or they share too few samples."""
    shared = shared_samples([*clinical.values(), *joint.values()]) if clinical and joint else None
    if shared is None:
        return None
    before, after = (
        sorted(((key, one.of(shared)) for key, one in side.items()), key=lambda pair: -pair[1].score)
        for side in (clinical, joint)
    )
    return AddedValue(before[0][0], after[0][0], before[0][1], dict(after))


def gain_of_best(candidates: Sequence[Estimate], reference: Estimate) -> Difference:
    """The first candidate less the reference, with an interval and a p value that hold for all at once.

    This is Dunnett's single-step method, on the correlations of the candidates' paired differences.
    """
    found = paired_test(candidates[:1], [reference])
    influence = np.array([one.influence - reference.influence for one in candidates])
    sizes = np.linalg.norm(influence, axis=1)
    directions = influence[sizes > 1e-10] / sizes[sizes > 1e-10, None]
    if len(directions) < 2 or np.isnan(found.low):
        return found
    spreads, axes = np.linalg.eigh(directions @ directions.T)
    root = (axes * np.sqrt(spreads.clip(min=0))) @ axes.T
    largest = np.abs(np.random.default_rng(0).standard_normal((_DRAWS, len(root))) @ root).max(axis=1)
    critical = max(np.quantile(largest, 0.95).round(4), NORMAL_QUANTILE)
    # The number of independent tests that they are worth carries the adjustment beyond the draws' reach.
    tests = 0.025 / special.ndtr(-critical)
    reach = (found.high - found.difference) * critical / NORMAL_QUANTILE
    return Difference(
        found.difference, found.difference - reach, found.difference + reach, min(found.p_value * tests, 1)
    )
