"""A study's predictions, summed up: who won, by how much, and how surely."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from oncoflow.cohort import Cohort
from oncoflow.evaluation.comparisons import compare
from oncoflow.evaluation.intervals import METRICS, estimate, with_interval
from oncoflow.evaluation.scored import Candidate, Scored, by_candidate, side_by_side
from oncoflow.evaluation.selection import corrected_for_selection
from oncoflow.evaluation.subgroups import by_subgroup


@dataclass(frozen=True)
class Summary:
    """What the predictions show.

    leaderboard
        `model, feature_set`, then each metric with its `_low` and `_high`, best first. Beyond two classes
        there is also `auc[CLASS]`. The metrics rest on the `samples` that all feature sets share, unless too
        few are shared; `own_auc` rests on all the `own_samples` of the row. `test_*` are the test split's.
    comparisons
        The paired tests; see `comparisons.compare`.
    winner
        The first row's model and feature set.
    corrected_auc
        The winner's AUC, corrected for its having been picked.
    subgroups
        The winner's out-of-fold performance by batch and covariate.
    """

    leaderboard: pd.DataFrame
    comparisons: pd.DataFrame
    winner: Candidate
    corrected_auc: float
    corrected_auc_low: float
    corrected_auc_high: float
    subgroups: pd.DataFrame


def summarise(predictions: pd.DataFrame, cohort: Cohort, *, seed: int) -> Summary:
    """Rank and compare the candidates. The test split is reported, and never decides anything."""
    classes, patients = cohort.design.classes, cohort.design.patients
    own = by_candidate(predictions, classes, patients)
    shared = side_by_side(own)
    tested = side_by_side(by_candidate(predictions, classes, patients, test=True))
    order = ranking(shared)
    rows = []
    for candidate in order:
        row = {"model": candidate[0], "feature_set": candidate[1], **_columns(shared[candidate], classes)}
        row |= with_interval("own_auc", estimate(own[candidate], "auc"))
        row["own_samples"] = len(own[candidate].samples)
        if candidate in tested:
            row |= {f"test_{name}": value for name, value in _columns(tested[candidate], classes).items()}
        rows.append(row)
    corrected, low, high = corrected_for_selection(
        [estimate(shared[candidate], "auc") for candidate in order], seed=seed
    )
    return Summary(
        leaderboard=pd.DataFrame(rows),
        comparisons=compare(
            *({key: split[key] for key in order if key in split} for split in (shared, tested))
        ),
        winner=order[0],
        subgroups=by_subgroup(own[order[0]], cohort),
        corrected_auc=corrected,
        corrected_auc_low=low,
        corrected_auc_high=high,
    )


def best_auc(predictions: pd.DataFrame, classes: Sequence[str]) -> float:
    """The leaderboard's first AUC and nothing else: the statistic of the permutation test."""
    return float(
        pd.Series([one.auc for one in side_by_side(by_candidate(predictions, classes)).values()]).max()
    )


def ranking(candidates: dict[Candidate, Scored]) -> list[Candidate]:
    """Best AUC first, and an undefined one last; ties go to the lower Brier score, and then by name."""
    table = pd.DataFrame(
        [(-scored.auc, estimate(scored, "brier").value, key) for key, scored in candidates.items()]
    )
    return table.round(12).sort_values([0, 1, 2])[2].tolist()


def _columns(scored: Scored, classes: Sequence[str]) -> dict[str, float]:
    columns: dict[str, float] = {}
    for metric in METRICS:
        columns |= with_interval(metric, estimate(scored, metric))
    for position, name in enumerate(classes if len(classes) > 2 else []):
        columns |= with_interval(f"auc[{name}]", estimate(scored, "auc", of_class=position))
    return columns | {"samples": len(scored.samples)}
