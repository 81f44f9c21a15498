"""The study that a report is about, with what several of its sections need."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from oncoflow.audit.study import PRESELECTED
from oncoflow.cohort import Cohort
from oncoflow.config.study import Study, View
from oncoflow.engine.evaluation import EvaluatedStudy
from oncoflow.engine.training import Training
from oncoflow.errors import counted
from oncoflow.outcome import Outcome
from oncoflow.panels import GREY, colour
from oncoflow.report.wording import listed
from oncoflow.statistics.held_out import Candidate

_MOST_CURVES = 8


@dataclass(frozen=True)
class Subject:
    evaluated: EvaluatedStudy

    @property
    def study(self) -> Study:
        return self.evaluated.study

    @property
    def cohort(self) -> Cohort:
        return self.evaluated.cohort

    @property
    def training(self) -> Training:
        return self.evaluated.training

    @property
    def outcome(self) -> Outcome:
        return self.cohort.design.outcome

    @property
    def metric(self) -> str:
        """The column that ranks the candidates."""
        return self.outcome.metric

    @property
    def metric_name(self) -> str:
        return self.outcome.metrics[self.metric]

    @property
    def classes(self) -> list[str]:
        return self.cohort.design.classes

    @property
    def is_binary(self) -> bool:
        return len(self.classes) == 2

    @property
    def winner(self) -> Candidate:
        return self.evaluated.leaderboard.winner

    @property
    def preselected(self) -> list[str]:
        """The layers whose features seem to have been picked on these samples, outside the folds."""
        return [finding.about for finding in self.evaluated.findings if finding.check == PRESELECTED]

    @cached_property
    def board(self) -> pd.DataFrame:
        """The leaderboard, indexed by candidate."""
        return self.evaluated.leaderboard.table.set_index(["model", "feature_set"])

    @property
    def validated(self) -> dict[Any, Any]:
        """Out-of-fold predictions, on the samples and in the order of the leaderboard."""
        return self.evaluated.leaderboard.validated

    @property
    def tested(self) -> dict[Any, Any]:
        return self.evaluated.leaderboard.tested

    @cached_property
    def models(self) -> list[str]:
        """The full models, in the order of params.yaml."""
        return [model for model in self.study.models if model in self.board.index.levels[0]]

    @cached_property
    def feature_sets(self) -> list[str]:
        """In the order of params.yaml."""
        return [name for name in self.study.views_by_feature_set() if name in self.board.index.levels[1]]

    @cached_property
    def rivals(self) -> list[Candidate]:
        """The leading models on the winner's feature set, the baseline always among them."""
        alike = [candidate for candidate in self.board.index if candidate[1] == self.winner[1]]
        return [
            key for rank, key in enumerate(alike, 1) if rank < _MOST_CURVES or key[0] == self.outcome.baseline
        ]

    @property
    def outline(self) -> str:
        design = self.cohort.design
        task = self.outcome.chapters.task(self)
        size = (
            f"{counted(len(design.samples), 'sample')} from {counted(design.patients.nunique(), 'patient')}"
        )
        layers = list(self.cohort.layers)
        return f"{task} · {size} · {counted(len(layers), 'layer')}: {listed(layers)}"

    def name_of(self, candidate: tuple[str, str]) -> str:
        return " on ".join(candidate) if len(self.feature_sets) > 1 else candidate[0]

    def colour_of(self, model: str) -> str:
        """By its place among the rivals, as in their ROC curves. Models too far down for a curve are grey."""
        rivals = [name for name, _ in self.rivals]
        return colour(rivals.index(model)) if model in rivals else GREY

    def best_view(self, model: str) -> View:
        """The view of the model's best one-view feature set, else the first of its best feature set."""
        views = self.study.views_by_feature_set()
        ranked = [views[feature_set] for name, feature_set in self.board.index if name == model]
        return min(ranked, key=lambda members: len(members) > 1)[0]

    def comparisons(
        self, family: str | None = None, *, metric: str | None = None, test: bool = False
    ) -> pd.DataFrame:
        table = self.evaluated.leaderboard.comparisons
        table = table[(table["metric"] == (metric or self.metric)) & ((table["split"] == "test") == test)]
        return table if family is None else table[table["family"] == family]
