"""The outcome of a time to an event."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from oncoflow.cohort import Cohort, Design
from oncoflow.config.evaluation import Evaluation
from oncoflow.config.samples import Samples
from oncoflow.errors import InputError, counted, some
from oncoflow.models.survival.likelihood import RiskSets, follow_up
from oncoflow.outcome import AtSite, Outcome, Prevalence, SiteScores
from oncoflow.outcomes.survival import sites
from oncoflow.outcomes.survival.audit import batch_findings, few_events
from oncoflow.outcomes.survival.clock import Clock, require_one_unit
from oncoflow.outcomes.survival.decision import HIGH, LOW, RiskDecision, stacked
from oncoflow.outcomes.survival.follow_up import STRATA, read_follow_up
from oncoflow.outcomes.survival.gates import SurvivalGates
from oncoflow.outcomes.survival.horizons import FEWEST_AT_A_HORIZON, horizons_of, survival_columns
from oncoflow.outcomes.survival.markers import score_tests
from oncoflow.outcomes.survival.predictions import METRICS, RiskPredictions

if TYPE_CHECKING:
    from oncoflow.audit.findings import Finding
    from oncoflow.report.chapters import Chapters
    from oncoflow.statistics.held_out import Candidate

_FEWEST_EVENTS = 10


class Survival(Outcome):
    """A design's `targets` are `time`, `event`, and the status at each horizon."""

    metrics = METRICS
    compared = ("c_index", "brier")
    summarised = ("c_index", "uno_c", "brier")
    by_subgroup = ("c_index", "brier")
    baseline = "cox"
    predicts_labels = False
    gates = SurvivalGates()

    def read(self, cells: pd.DataFrame, settings: Samples) -> tuple[pd.DataFrame, dict[str, str]]:
        return read_follow_up(cells, settings)

    def label_order(self, found: pd.Series, settings: Samples) -> list[str]:
        return list(STRATA[:2] if found.isin(STRATA[:2]).all() else STRATA[2:])

    def settled(self, settings: Samples, like: Any) -> Samples:
        return settings.model_copy(update={"horizons": _clock(like).horizons, "classes": tuple(like.classes)})

    def require_comparable(self, targets: pd.DataFrame, like: Any, path: Path) -> None:
        require_one_unit(Clock.of(targets), _clock(like), path)

    def require_trainable(self, design: Design, evaluation: Evaluation) -> None:
        if evaluation.binary_tasks or any(share for _, share in evaluation.threshold):
            raise InputError("evaluation.threshold and binary_tasks are for classes. Remove them.")
        patients = design.targets.assign(patient=design.patients).drop_duplicates(
            ["patient", "time", "event"]
        )
        if len(torn := patients["patient"][patients["patient"].duplicated()].unique()):
            raise InputError(
                f"The samples of patient {some(torn)} differ in time or event. Give them the same follow-up, "
                "or keep one sample of each patient with samples.where."
            )
        needed = max(_FEWEST_EVENTS, evaluation.folds if evaluation.group_by == "patient" else 0)
        if (events := int(patients["event"].sum())) < needed:
            raise InputError(
                f"{counted(events, 'training patient')} had an event; nested cross-validation needs at least "
                f"{needed}. Check samples.event, or take an endpoint that is more common."
            )
        horizons = horizons_of(patients)
        for horizon, column in zip(horizons, survival_columns(horizons), strict=True):
            before, beyond = ((patients[column] == status).sum() for status in (0, 1))
            if min(before, beyond) < FEWEST_AT_A_HORIZON:
                raise InputError(
                    f"The horizon {horizon:g} has {counted(before, 'event')} before it and "
                    f"{counted(beyond, 'patient')} followed beyond it, too few to predict from. Set "
                    f"samples.horizons in the unit of the times, which reach {patients['time'].max():g}."
                )

    def marker_tests(
        self, levels: Callable[[], pd.DataFrame], design: Design, of_classes: Callable[[], pd.DataFrame]
    ) -> pd.DataFrame:
        return score_tests(levels(), design)

    def contrast(self, design: Design) -> str:
        return "patients at their event against those still at risk"

    def target(self, design: Design) -> np.ndarray:
        return follow_up(design.targets["time"].to_numpy(), design.targets["event"].to_numpy())

    def decision(self, design: Design, layers: tuple[str, ...], evaluation: Evaluation) -> RiskDecision:
        return RiskDecision(design.classes, layers, horizons_of(design.targets))

    def loss(self, scores: list[np.ndarray], design: Design) -> float:
        """Minus the log partial likelihood for each event, within the folds, once the scores are scaled."""
        target, folds = self.target(design), np.repeat(np.arange(len(scores)), [len(part) for part in scores])
        if not target["event"].any():
            return 1.0
        loss = stacked(np.concatenate(scores), RiskSets(target["time"], target["event"], folds))[1]
        # Pruning divides one loss by another.
        return max(loss / target["event"].sum(), 1e-9)

    def subtasks(self, design: Design, evaluation: Evaluation) -> dict[str, Design]:
        return {}

    def truth(self, design: Design) -> pd.DataFrame:
        return design.targets[["time", "event"]].astype({"event": int})

    def held_out(
        self, rows: pd.DataFrame, grid: np.ndarray, design: Design, **shared: Any
    ) -> RiskPredictions:
        own, horizons = rows.iloc[grid.ravel()], horizons_of(rows)
        target = self.target(design.of(shared["samples"]))
        return RiskPredictions(
            time=target["time"],
            event=target["event"],
            horizons=horizons,
            risks=own["risk"].to_numpy(dtype=float).reshape(grid.shape),
            is_high=(own[RiskDecision.call] == HIGH).to_numpy().reshape(grid.shape),
            survival=own[survival_columns(horizons)].to_numpy(dtype=float).reshape(*grid.shape, -1),
            **shared,
        )

    def judged_on_test(self, design: Design) -> tuple[str, ...]:
        return ("c_index",)

    def audit(self, cohort: Cohort, validated: dict[Candidate, Any]) -> Iterator[Finding]:
        yield from few_events(cohort)
        yield from batch_findings(cohort)

    def calls(self, decision: RiskDecision) -> list[str]:
        return [LOW, HIGH]

    def described(self, decision: RiskDecision) -> dict[str, Any]:
        return {"horizons": list(decision.horizons)}

    @property
    def chapters(self) -> Chapters:
        # Scoring must not wait for the plotting library.
        return resolve_name("oncoflow.outcomes.survival.report.chapters:CHAPTERS")

    def shares(self, decision: RiskDecision, prevalence: Prevalence) -> np.ndarray:
        if prevalence is not None:
            raise InputError("A model of survival takes no prevalence. Give patients' follow-up instead.")
        return decision.shares_

    def at_site(self, decision: RiskDecision, site: SiteScores) -> AtSite:
        return sites.at_site(decision, site)

    def counting_failures(self, results: pd.DataFrame, design: Design) -> pd.DataFrame:
        return sites.counting_failures(results, design.targets)


def _clock(like: Design | RiskDecision) -> Clock:
    return Clock.of(like.targets) if isinstance(like, Design) else like.clock_


OUTCOME = Survival()
