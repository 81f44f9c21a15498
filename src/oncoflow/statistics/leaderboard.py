"""A study's predictions, summed up: who won, by how much, and how surely."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from oncoflow.cohort import Design
from oncoflow.config.panel import PANEL
from oncoflow.statistics.comparisons import compare
from oncoflow.statistics.held_out import Candidate, HeldOut, by_candidate, side_by_side
from oncoflow.statistics.intervals import Interval
from oncoflow.statistics.selection import corrected_for_selection


@dataclass(frozen=True)
class Leaderboard:
    """What the predictions show.

    table
        leaderboard.csv: `model, feature_set`, then each metric with its `_low` and `_high`, best first. The
        metrics rest on the `samples` that all feature sets share, unless too few are shared; `own_*` rests on
        all the `own_samples` of the row. `test_*` are the test split's.
    comparisons
        The paired tests; see `comparisons.compare`.
    corrected
        The winner's score, corrected for its having been picked. A panel wins unopposed: it comes first
        whatever its score, which needs no correction.
    own, validated, tested
        Each candidate's `HeldOut`, best first: on its own samples, on the table's, and on the test split.
    """

    table: pd.DataFrame
    comparisons: pd.DataFrame
    corrected: Interval
    own: dict[Candidate, Any]
    validated: dict[Candidate, Any]
    tested: dict[Candidate, Any]

    @property
    def winner(self) -> Candidate:
        return next(iter(self.validated))


def rank_candidates(predictions: pd.DataFrame, design: Design, *, seed: int) -> Leaderboard:
    """Rank and compare the candidates. The test split is reported, and never decides the ranking."""
    metric, own = design.outcome.metric, by_candidate(predictions, design)
    splits = [own, side_by_side(own), side_by_side(by_candidate(predictions, design, test=True))]
    contenders = _contenders(splits[1])
    order = sorted(_ranking(splits[1]), key=lambda candidate: candidate not in contenders)
    own, validated, tested = ({key: split[key] for key in order if key in split} for split in splits)
    rows = [
        candidate._asdict()
        | metric_columns(validated[candidate])
        | own[candidate].estimate(metric).columns(f"own_{metric}")
        | {"own_samples": len(own[candidate].samples)}
        | (metric_columns(tested[candidate], "test_") if candidate in tested else {})
        for candidate in order
    ]
    corrected = corrected_for_selection(
        [one.estimate(metric) for one in _contenders(validated).values()], seed=seed
    )
    comparisons = compare(design.outcome, validated, tested)
    return Leaderboard(pd.DataFrame(rows), comparisons, corrected, own, validated, tested)


def best_score(predictions: pd.DataFrame, design: Design) -> float:
    """The leaderboard's first score and nothing else: the statistic of the permutation test."""
    candidates = _contenders(side_by_side(by_candidate(predictions, design))).values()
    return float(pd.Series([one.score for one in candidates]).max())


def metric_columns(held_out: HeldOut, prefix: str = "") -> dict[str, float]:
    columns: dict[str, float] = {}
    for name, estimate in held_out.estimates().items():
        columns |= estimate.columns(prefix + name)
    return columns | {f"{prefix}samples": len(held_out.samples)}


def _contenders(candidates: dict[Candidate, HeldOut]) -> dict[Candidate, HeldOut]:
    """Those that may win."""
    return {key: one for key, one in candidates.items() if key.model == PANEL} or candidates


def _ranking(candidates: dict[Candidate, HeldOut]) -> list[Candidate]:
    """Best score first, and an undefined one last; ties go to the lower Brier score, and then by name."""
    table = pd.DataFrame([(-one.score, one.estimate("brier").value, key) for key, one in candidates.items()])
    return table.round(12).sort_values([0, 1, 2])[2].tolist()
