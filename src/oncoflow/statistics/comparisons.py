"""Paired tests between candidates that scored the same samples, corrected for multiplicity."""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from oncoflow.outcome import Outcome
from oncoflow.statistics.held_out import Candidate, HeldOut, shared_samples
from oncoflow.statistics.intervals import Estimate


class Difference(NamedTuple):
    """A difference, its 95% interval, and the two-sided p value of its being zero."""

    difference: float = np.nan
    low: float = np.nan
    high: float = np.nan
    p_value: float = np.nan


COLUMNS = [
    *("family", "split", "metric", "model", "feature_set", "other_model", "other_feature_set", "samples"),
    *Difference._fields,
]


def paired_test(first: Sequence[Estimate], second: Sequence[Estimate]) -> Difference:
    """The sum of `first` less the sum of `second`, all of them from the same samples.

    On a test split this is DeLong's test, with a patient's samples taken together. In cross-validation the
    variance is raised by the largest `dependence` among them, and the statistic referred to Student's t.
    Where folds kept batches whole, the difference must also stand out from its variation between batches.
    """
    difference = sum(one.value for one in first) - sum(one.value for one in second)
    influence = np.sum([one.influence for one in first] + [-one.influence for one in second], axis=0)
    dependence = max(one.dependence for one in [*first, *second])
    variance = dependence * (influence**2).sum()
    freedom = first[0].freedom if dependence > 1 else np.inf
    if not variance >= 1e-20 or first[0].freedom < 2:
        # With no variation between patients, or a class of one or two, nothing measures the difference.
        return Difference(difference, p_value=1.0 if abs(difference) < 1e-12 else np.nan)
    tests = [(variance, freedom), first[0].between_batches(influence)]
    reach = max(special.stdtrit(freedom, 0.975) * np.sqrt(variance) for variance, freedom in tests)
    p_value = max(
        2 * special.stdtr(freedom, -abs(difference) / np.sqrt(variance))
        for variance, freedom in tests
        if variance > 0
    )
    return Difference(difference, difference - reach, difference + reach, p_value)


def holm(p_values: np.ndarray) -> np.ndarray:
    """Holm's adjustment over the p values that are not NaN."""
    p_values = np.asarray(p_values, dtype=float)
    order = np.argsort(p_values)[: np.isfinite(p_values).sum()]
    adjusted = np.full(len(p_values), np.nan)
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1)).clip(max=1)
    return adjusted


def compare(outcome: Outcome, *splits: dict[Candidate, HeldOut]) -> pd.DataFrame:
    """Every two candidates that share a model or a feature set, in each split.

    `difference` is the candidate less the other one. `p_adjusted` is Holm's, within a split, a metric and a
    `family`: "baseline" (a model against the baseline), "models" (any other two) or "feature_sets".
    """
    table = pd.DataFrame(
        [row for candidates in splits for row in _rows(candidates, outcome)], columns=COLUMNS
    )
    families = table["p_value"].astype(float).groupby([table["split"], table["metric"], table["family"]])
    table["p_adjusted"] = families.transform(holm)
    return table.sort_values(["split", "metric", "family"], kind="stable", ignore_index=True)


def summed_gain(first: Sequence[HeldOut], second: Sequence[HeldOut], metric: str) -> Difference:
    """The summed metric of some candidates less that of others, on the samples that they all share."""
    shared = shared_samples([*first, *second])
    if shared is None:
        return Difference()
    return paired_test(*([one.of(shared).estimate(metric) for one in side] for side in (first, second)))


def _rows(candidates: dict[Candidate, HeldOut], outcome: Outcome) -> Iterator[tuple]:
    @cache
    def whole(candidate: Candidate, metric: str) -> Estimate:
        return candidates[candidate].estimate(metric)

    for one, other in combinations(
        sorted(candidates, key=lambda candidate: candidate[0] == outcome.baseline), 2
    ):
        if one[0] != other[0] and one[1] != other[1]:
            continue
        family = (
            "feature_sets" if one[0] == other[0] else "baseline" if other[0] == outcome.baseline else "models"
        )
        first, second = candidates[one], candidates[other]
        split = "cross-validation" if first.cross_validated else "test"
        alike = first.samples.equals(second.samples)
        shared = first.samples if alike else shared_samples([first, second])
        for metric in outcome.compared:
            if alike:
                found = paired_test([whole(one, metric)], [whole(other, metric)])
            elif shared is not None:
                found = paired_test([first.of(shared).estimate(metric)], [second.of(shared).estimate(metric)])
            else:
                found = Difference()
            yield (family, split, metric, *one, *other, 0 if shared is None else len(shared), *found)
