"""The outcome of two or more classes."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import combinations
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from oncoflow.cohort import Cohort, Design
from oncoflow.config.evaluation import Evaluation
from oncoflow.config.samples import Samples
from oncoflow.errors import InputError, counted
from oncoflow.models.catalogue import BASELINE
from oncoflow.outcome import AtSite, Decision, Outcome, Prevalence, SiteScores
from oncoflow.outcomes.classes import labels, sites
from oncoflow.outcomes.classes.audit import class_sizes, suspect_labels
from oncoflow.outcomes.classes.calibration import Calibrator
from oncoflow.outcomes.classes.decision import ClassDecision, probability_columns
from oncoflow.outcomes.classes.gates import ClassGates
from oncoflow.outcomes.classes.predictions import METRICS, ClassPredictions
from oncoflow.statistics.folds import FEWEST_PATIENTS

if TYPE_CHECKING:
    from oncoflow.audit.findings import Finding
    from oncoflow.report.chapters import Chapters
    from oncoflow.statistics.held_out import Candidate


class Classes(Outcome):
    metrics = METRICS
    compared = ("auc", "accuracy")
    summarised = ("auc", "accuracy", "balanced_accuracy")
    by_subgroup = ("auc", "accuracy", "sensitivity", "specificity")
    baseline = BASELINE
    gates = ClassGates()

    def read(self, cells: pd.DataFrame, settings: Samples) -> tuple[pd.DataFrame, dict[str, str]]:
        return labels.read_labels(cells[settings.label], settings)

    def label_order(self, found: pd.Series, settings: Samples) -> list[str]:
        return labels.class_order(found, settings)

    def settled(self, settings: Samples, like: Design | Decision) -> Samples:
        """The other cohort may lack a class."""
        return settings.model_copy(update={"positive": None, "classes": ()})

    def require_trainable(self, design: Design, evaluation: Evaluation) -> None:
        patients = design.patients_per_class
        rarest, count = str(patients.idxmin()), int(patients.min())
        found = f"Class {rarest!r} has {counted(count, 'training patient')}"
        if count < FEWEST_PATIENTS:
            raise InputError(
                f"{found}; nested cross-validation needs at least {FEWEST_PATIENTS}. "
                f"{labels.misspelling_hint(rarest, design.labels) if count else ''}"
                "Leave the class out with samples.classes, or merge it with samples.relabel."
            )
        if count < evaluation.folds and evaluation.group_by == "patient":
            raise InputError(
                f"{found}, too few for {evaluation.folds} folds. Set evaluation.folds to {count}."
            )

    def marker_tests(
        self, levels: Callable[[], pd.DataFrame], design: Design, of_classes: Callable[[], pd.DataFrame]
    ) -> pd.DataFrame:
        return of_classes()

    def contrast(self, design: Design) -> str:
        *others, last = design.classes
        return (
            f"{last} against {others[0]}" if len(others) == 1 else "its most distinct class against the rest"
        )

    def target(self, design: Design) -> np.ndarray:
        return design.labels.to_numpy(dtype=object)

    def decision(self, design: Design, layers: tuple[str, ...], evaluation: Evaluation) -> ClassDecision:
        return ClassDecision(design.classes, layers, **evaluation.threshold.model_dump())

    def loss(self, scores: list[np.ndarray], design: Design) -> float:
        """The log loss of the pooled scores, once calibrated."""
        return Calibrator().fit(np.concatenate(scores), design.labels.cat.codes.to_numpy()).loss_

    def subtasks(self, design: Design, evaluation: Evaluation) -> dict[str, Design]:
        """Every pair of classes, if the study asks for that."""
        tasks = {}
        for first, second in combinations(design.classes if evaluation.binary_tasks else [], 2):
            both = design.of(design.samples[design.labels.isin([first, second])])
            tasks[f"{second} against {first}"] = replace(
                both, labels=both.labels.cat.set_categories([first, second])
            )
        return tasks

    def truth(self, design: Design) -> pd.DataFrame:
        return design.labels.astype(object).to_frame("label")

    def held_out(
        self, rows: pd.DataFrame, grid: np.ndarray, design: Design, **shared: Any
    ) -> ClassPredictions:
        own = rows.iloc[grid.ravel()]
        called = pd.Index(design.classes).get_indexer(own["predicted"]).reshape(grid.shape)
        probabilities = (
            own[probability_columns(design.classes)].to_numpy(dtype=float).reshape(*grid.shape, -1)
        )
        if (called < 0).any() or not np.isfinite(probabilities).all():
            raise ValueError("The predictions hold an unknown class or a missing probability.")
        return ClassPredictions(classes=design.classes, probabilities=probabilities, called=called, **shared)

    def judged_on_test(self, design: Design) -> tuple[str, ...]:
        return (
            ("auc", "sensitivity", "specificity")
            if len(design.classes) == 2
            else ("auc", "balanced_accuracy")
        )

    def audit(self, cohort: Cohort, validated: dict[Candidate, Any]) -> Iterator[Finding]:
        yield from class_sizes(cohort)
        yield from suspect_labels(validated)

    def calls(self, decision: ClassDecision) -> list[str]:
        return decision.classes

    def described(self, decision: ClassDecision) -> dict[str, Any]:
        return {"classes": decision.classes}

    @property
    def chapters(self) -> Chapters:
        # Scoring must not wait for the plotting library.
        return resolve_name("oncoflow.outcomes.classes.report.chapters:CHAPTERS")

    def shares(self, decision: ClassDecision, prevalence: Prevalence) -> np.ndarray:
        return decision.shares(prevalence)

    def at_site(self, decision: ClassDecision, site: SiteScores) -> AtSite:
        return sites.at_site(decision, site)

    def counting_failures(self, results: pd.DataFrame, design: Design) -> pd.DataFrame:
        """It is given the next class, and even probabilities where it has none."""
        wrong = design.labels.map(dict(zip(design.classes, np.roll(design.classes, -1), strict=True)))
        even = dict.fromkeys(probability_columns(design.classes), 1 / len(design.classes))
        called = results["predicted"].where(results["predicted"].notna(), wrong.astype(object))
        return results.fillna(even).assign(predicted=called)


OUTCOME = Classes()
