"""What the pipeline asks of a kind of outcome. The kinds themselves are in `oncoflow.outcomes`."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

from oncoflow.errors import InputError

if TYPE_CHECKING:
    from pathlib import Path

    import numpy as np
    import pandas as pd

    from oncoflow.audit.findings import Finding
    from oncoflow.cohort import Cohort, Design
    from oncoflow.config.evaluation import Evaluation
    from oncoflow.config.samples import Samples
    from oncoflow.report.chapters import Chapters
    from oncoflow.scoring.gates import OutcomeGates
    from oncoflow.statistics.held_out import Candidate, HeldOut

# The share of the positive class, or of each class by name.
Prevalence = float | Mapping[str, float] | None


class SiteScores(NamedTuple):
    """What a decision learns a site from. Scores are views x samples x columns.

    aligned, unaligned
        The scores of the site's samples, with their features aligned to training's and as they came.
    centres
        The scores of the training classes' centres.
    displacement
        How far the unaligned features lie from training's, in deviations.
    labels, prevalence
        Class positions, and what is known of the samples whose label is -1.
    targets
        The outcome's further values, if any were given; blank where the label is -1.
    redrawn
        Whether `aligned` is from estimators that were drawn towards the site, rather than the study's own.
    """

    aligned: np.ndarray
    unaligned: np.ndarray
    centres: np.ndarray
    displacement: float
    labels: np.ndarray
    prevalence: Prevalence
    targets: pd.DataFrame | None = None
    redrawn: bool = False


class AtSite(NamedTuple):
    """A site's decision, each sample's chance of each label, and what the user should know of the fit."""

    decision: Decision
    memberships: np.ndarray
    remarks: list[str]


class Decision(ABC):
    """From the scores of a feature set's views to a sample's result. It is fitted on inner-fold scores.

    Scores are views x samples x columns, NaN where a sample lacks the view's layer.
    """

    outcome: ClassVar[str]
    # The column of results that holds the call.
    call: ClassVar[str]
    # The labels that it was trained on.
    classes: list[str]

    @abstractmethod
    def fit(self, scores: np.ndarray, design: Design) -> Self: ...

    @abstractmethod
    def scores(self, estimator: Any, features: pd.DataFrame) -> np.ndarray:
        """Samples x columns, from one view's estimator. No estimator means no evidence."""

    @abstractmethod
    def results(self, scores: np.ndarray) -> pd.DataFrame:
        """A row for each sample, blank for one that has none of the layers."""

    @abstractmethod
    def support(self, scores: np.ndarray) -> np.ndarray:
        """How much a rise in each score would strengthen its sample's call."""

    @abstractmethod
    def figures(self) -> dict[str, float]:
        """What was fixed in training and is worth logging, such as a threshold."""

    def reported(self, scores: np.ndarray) -> tuple[pd.DataFrame, dict[str, np.ndarray]]:
        """The results as a user gets them, and further columns that help to read them."""
        return self.results(scores), {}

    def at_prevalence(self, prevalence: float | dict[str, float] | None) -> Self:
        """The decision for patients among whom the labels have these shares."""
        if prevalence is not None:
            raise InputError("scoring.prevalence applies only to a study of classes. Remove it.")
        return self


class Outcome(ABC):
    """All that depends on what is predicted. It has no state: the values are in a `Design`.

    metrics
        The leaderboard's metrics, with their names in words. The first ranks the candidates, and the Brier
        score breaks ties.
    compared
        The metrics of the paired tests.
    summarised, by_subgroup
        The metrics that the terminal shows, and those given for each batch and covariate.
    baseline
        The model that every other is tested against.
    predicts_labels
        Whether a label is a fact about the patient. If it only stratifies folds, its share says nothing.
    gates
        Its part in promotion.
    """

    metrics: ClassVar[dict[str, str]]
    compared: ClassVar[tuple[str, ...]]
    summarised: ClassVar[tuple[str, ...]]
    by_subgroup: ClassVar[tuple[str, ...]]
    baseline: ClassVar[str]
    predicts_labels: ClassVar[bool] = True
    gates: ClassVar[OutcomeGates]

    @property
    def metric(self) -> str:
        return next(iter(self.metrics))

    def in_words(self, metric: str) -> str:
        """The metric's name within a sentence."""
        name = self.metrics[metric]
        return name.lower() if name[1:].islower() and not name.startswith(("Brier", "C-")) else name

    # Reading

    @abstractmethod
    def read(self, cells: pd.DataFrame, settings: Samples) -> tuple[pd.DataFrame, dict[str, str]]:
        """From a sheet's text, each sample's outcome, and why any sample must be left out.

        The columns are `label`, `written` (the label before any were merged), and the further targets.
        """

    @abstractmethod
    def label_order(self, found: pd.Series, settings: Samples) -> list[str]:
        """The labels of the samples that have data, in order. Refuses those that cannot be studied."""

    @abstractmethod
    def settled(self, settings: Samples, like: Design | Decision) -> Samples:
        """The settings by which another cohort's sheet gives the values that a study or a model has."""

    def require_comparable(self, targets: pd.DataFrame, like: Design | Decision, path: Path) -> None:
        """Refuses what was read by those settings, if it cannot mean the same."""
        return

    @abstractmethod
    def require_trainable(self, design: Design, evaluation: Evaluation) -> None: ...

    # Learning

    @abstractmethod
    def marker_tests(
        self, levels: Callable[[], pd.DataFrame], design: Design, of_classes: Callable[[], pd.DataFrame]
    ) -> pd.DataFrame:
        """Each feature's test: `effect, p_value, q_value` and more, from its normalised `levels`.

        `of_classes` is the assay's own test of a difference between classes.
        """

    @abstractmethod
    def contrast(self, design: Design) -> str:
        """What a marker's effect compares, in words."""

    @abstractmethod
    def target(self, design: Design) -> np.ndarray:
        """What an estimator is fitted to."""

    @abstractmethod
    def decision(self, design: Design, layers: tuple[str, ...], evaluation: Evaluation) -> Decision:
        """An unfitted decision for views of these layers."""

    @abstractmethod
    def loss(self, scores: list[np.ndarray], design: Design) -> float:
        """What tuning minimises, from the scores of some inner folds, in the order of `design`."""

    @abstractmethod
    def subtasks(self, design: Design, evaluation: Evaluation) -> dict[str, Design]:
        """Further studies to cross-validate, by name."""

    # Judging

    @abstractmethod
    def truth(self, design: Design) -> pd.DataFrame:
        """The columns of predictions.csv that say what happened."""

    @abstractmethod
    def held_out(self, rows: pd.DataFrame, grid: np.ndarray, design: Design, **shared: Any) -> HeldOut:
        """One candidate's predictions: the `rows` at `grid`, which is repeats x samples."""

    @abstractmethod
    def judged_on_test(self, design: Design) -> tuple[str, ...]:
        """The metrics whose fall from cross-validation to other samples is a warning. Higher is better."""

    @abstractmethod
    def audit(self, cohort: Cohort, validated: dict[Candidate, HeldOut]) -> Iterator[Finding]:
        """Findings particular to this outcome, from the candidates' predictions if there are any yet."""

    @property
    @abstractmethod
    def chapters(self) -> Chapters:
        """Its parts of the report."""

    # In service

    @abstractmethod
    def calls(self, decision: Any) -> list[str]:
        """The values that a decision's call can take."""

    @abstractmethod
    def described(self, decision: Any) -> dict[str, Any]:
        """What a decision predicts, for an exported model's card and for MLflow."""

    # Other laboratories

    @abstractmethod
    def shares(self, decision: Any, prevalence: Prevalence) -> np.ndarray:
        """Each label's share of a site's samples: as given, or else as in training."""

    @abstractmethod
    def at_site(self, decision: Any, site: SiteScores) -> AtSite: ...

    @abstractmethod
    def counting_failures(self, results: pd.DataFrame, design: Design) -> pd.DataFrame:
        """A stored model's results as `held_out` should judge them: a missing call earns no credit."""


@cache
def outcome_named(name: str) -> Outcome:
    return resolve_name(f"oncoflow.outcomes.{name}.outcome:OUTCOME")
