"""The study that a report is about, with what several of its sections need."""

from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from oncoflow.cohort import Cohort
from oncoflow.errors import counted
from oncoflow.evaluation.leaderboard import Summary
from oncoflow.evaluation.results import StudyResults
from oncoflow.evaluation.scored import Candidate, Scored, by_candidate, side_by_side
from oncoflow.models.catalogue import BASELINE
from oncoflow.panels import GREY, colour
from oncoflow.report.wording import listed
from oncoflow.study import View

_MOST_CURVES = 8


@dataclass(frozen=True)
class Subject:
    results: StudyResults
    summary: Summary

    @property
    def cohort(self) -> Cohort:
        return self.results.cohort

    @property
    def classes(self) -> list[str]:
        return self.cohort.design.classes

    @property
    def is_binary(self) -> bool:
        return len(self.classes) == 2

    @property
    def winner(self) -> Candidate:
        return self.summary.winner

    @cached_property
    def board(self) -> pd.DataFrame:
        """The leaderboard, indexed by candidate."""
        return self.summary.leaderboard.set_index(["model", "feature_set"])

    @cached_property
    def validated(self) -> dict[Candidate, Scored]:
        """Out-of-fold predictions, on the samples and in the order of the leaderboard."""
        return self._scored(test=False)

    @cached_property
    def tested(self) -> dict[Candidate, Scored]:
        return self._scored(test=True)

    @cached_property
    def models(self) -> list[str]:
        """In the order of params.yaml."""
        return [model for model in self.results.study.models if model in self.board.index.levels[0]]

    @cached_property
    def feature_sets(self) -> list[str]:
        """In the order of params.yaml."""
        return [
            name for name in self.results.study.views_by_feature_set() if name in self.board.index.levels[1]
        ]

    @cached_property
    def rivals(self) -> list[Candidate]:
        """The leading models on the winner's feature set, the baseline always among them."""
        alike = [candidate for candidate in self.board.index if candidate[1] == self.winner[1]]
        return [key for rank, key in enumerate(alike, 1) if rank < _MOST_CURVES or key[0] == BASELINE]

    @property
    def outline(self) -> str:
        design = self.cohort.design
        task = f"{self.classes[1]} against {self.classes[0]}" if self.is_binary else listed(self.classes)
        size = (
            f"{counted(len(design.samples), 'sample')} from {counted(design.patients.nunique(), 'patient')}"
        )
        layers = list(self.cohort.layers)
        return f"{task} · {size} · {counted(len(layers), 'layer')}: {listed(layers)}"

    def name_of(self, candidate: Candidate) -> str:
        return " on ".join(candidate) if len(self.feature_sets) > 1 else candidate[0]

    def colour_of(self, model: str) -> str:
        """By its place among the rivals, as in their ROC curves. Models too far down for a curve are grey."""
        rivals = [name for name, _ in self.rivals]
        return colour(rivals.index(model)) if model in rivals else GREY

    def best_view(self, model: str) -> View:
        """The view of the model's best one-view feature set, else the first of its best feature set."""
        views = self.results.study.views_by_feature_set()
        ranked = [views[feature_set] for name, feature_set in self.board.index if name == model]
        return min(ranked, key=lambda members: len(members) > 1)[0]

    def comparisons(
        self, family: str | None = None, *, metric: str = "auc", test: bool = False
    ) -> pd.DataFrame:
        table = self.summary.comparisons
        table = table[(table["metric"] == metric) & ((table["split"] == "test") == test)]
        return table if family is None else table[table["family"] == family]

    def _scored(self, *, test: bool) -> dict[Candidate, Scored]:
        patients = self.cohort.design.patients
        scored = side_by_side(by_candidate(self.results.predictions, self.classes, patients, test=test))
        return {candidate: scored[candidate] for candidate in self.board.index if candidate in scored}
