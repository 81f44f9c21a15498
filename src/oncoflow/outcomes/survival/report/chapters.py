"""The verdict's sentences, the sections and the methods text of a study of survival."""

from collections.abc import Iterator

import pandas as pd

from oncoflow.errors import counted
from oncoflow.outcomes.survival.audit import batch_effects
from oncoflow.outcomes.survival.estimators import LifeTable
from oncoflow.outcomes.survival.horizons import horizon_text, horizons_of
from oncoflow.outcomes.survival.predictions import RiskPredictions
from oncoflow.outcomes.survival.report import curves, hazards
from oncoflow.outcomes.survival.report import validation as elsewhere
from oncoflow.panels import Panel
from oncoflow.report.chapters import Chapters
from oncoflow.report.page import Section
from oncoflow.report.subject import Subject
from oncoflow.report.wording import LEVEL, bounded, bounded_column, listed, p_clause, p_text
from oncoflow.scoring.validation import Validation

_GROUPS = "The groups were cut at the median risk of training patients."


class SurvivalChapters(Chapters):
    loss = "negative log partial likelihood"
    at_chance = "patients can be ranked by their risk"
    without_a_call = "counts as a patient of average risk"

    def task(self, subject: Subject) -> str:
        return f"Time to an event ({_unit(subject)})"

    def metric_name(self, subject: Subject) -> str:
        return "C-index"

    def headlines(self, subject: Subject) -> dict[str, str]:
        return {"Uno's C": "uno_c", "C-index on the test split": "test_c_index"}

    def performance(self, subject: Subject) -> Iterator[str]:
        held_out = subject.validated[subject.winner]
        yield f"With {counted(held_out.events, 'event')}, {_split(held_out, len(subject.board))}."
        if (p_value := hazards.constancy_p_value(held_out)) < LEVEL:
            yield (
                f"The hazards are not proportional ({p_clause(p_value)}), so that ratio is an average over "
                "the follow-up; check the calibration at each horizon."
            )
        yield "Competing risks are not modelled: if other events were censored, survival is underestimated."

    def on_test_split(self, subject: Subject) -> Iterator[str]:
        best, held_out = subject.board.iloc[0], subject.tested[subject.winner]
        yield (
            f"On {counted(len(held_out.samples), 'test sample')} with {counted(held_out.events, 'event')}, "
            "which took no part in training or in the choice of model, its C-index is "
            f"{bounded_column(best, 'test_c_index')}, and {_split(held_out)}."
        )

    def metric_note(self, subject: Subject) -> str:
        return (
            "The C-index is Harrell's, and risks are compared only within a fold. The AUC and the Brier "
            f"score are means over the horizons, {_horizons(subject)}; Uno's C runs to the last."
        )

    def leaderboard_panels(self, subject: Subject) -> Iterator[Panel]:
        return curves.horizon_panels(subject)

    def comparison_panels(self, subject: Subject) -> Iterator[Panel]:
        return iter(())

    def sections(self, subject: Subject) -> Iterator[Section]:
        plots = []
        splits = [("", "out-of-fold", subject.validated), ("test_", "on the test split", subject.tested)]
        for prefix, split, candidates in splits:
            if held_out := candidates.get(subject.winner):
                where = f"{subject.name_of(subject.winner)}, {split}."
                figure = curves.kaplan_meier(held_out, _unit(subject))
                caption = f"{where} {_GROUPS} Bands are 95% intervals, and marks are censored patients."
                plots.append(Panel(f"{prefix}kaplan_meier", "Survival by risk group", caption, figure))
                plots.append(curves.calibration_plot(held_out, f"{prefix}calibration", where))
        yield Section("curves", "Curves", plots)
        yield Section("hazards", "Hazards", [*hazards.hazard_tables(subject), *_batch_table(subject)])

    def methods(self, subject: Subject) -> Iterator[str]:
        design = subject.cohort.design
        time, event = design.targets.loc[design.patients.drop_duplicates().index, ["time", "event"]].T.values
        censoring = LifeTable.of(time, event).censoring()
        for median in censoring.times[censoring.survival(censoring.times) <= 0.5][:1]:
            yield f"Median follow-up, by the reverse Kaplan-Meier method, was {median:g} ({_unit(subject)})."
        yield "Markers were tested by Cox's score test, adjusted for any covariates, with the larger of its"
        yield "model and permutation variances, and with Benjamini and Hochberg's adjustment."
        yield "Where markers were limited in number, the best were taken whether significant or not."
        if any(view.name == "regions" for view in subject.study.views()):
            yield "Regions were stretches of neighbouring probes, bounded without regard to the outcome."
        yield "One model was fitted on each view. Their inner-fold scores were weighted by forward Cox"
        yield "regression with positive coefficients, which left out any view that added nothing, and each"
        yield "weight was averaged with the view's coefficient on its own."
        yield f"Survival at {_horizons(subject)} came from Breslow's baseline on the same scores. {_GROUPS}"
        yield "Harrell's and Uno's C and the cumulative/dynamic AUC compared patients only within a fold."
        yield "All but the first were weighted by the inverse probability of censoring, as was the Brier"
        yield "score. The log-rank test was stratified by fold, and corrected for the dependence between"
        yield "folds and, by Bonferroni's method, for the number of candidates. Proportional hazards were"
        yield "checked by Grambsch and Therneau's test. Competing risks were not modelled."

    def curve(self, held_out: RiskPredictions) -> Panel:
        caption = f"Out-of-fold. {_GROUPS}"
        return Panel("kaplan_meier", "Survival by risk group", caption, curves.kaplan_meier(held_out))

    def on_validation(self, validation: Validation) -> Iterator[str]:
        return elsewhere.sentences(validation)

    def validation_sections(self, validation: Validation) -> Iterator[Section]:
        return elsewhere.sections(validation)


def _unit(subject: Subject) -> str:
    return subject.study.samples.time[0]


def _horizons(subject: Subject) -> str:
    return listed(list(map(horizon_text, horizons_of(subject.cohort.design.targets))))


def _split(held_out: RiskPredictions, candidates: int = 1) -> str:
    ratio, p_value = hazards.group_ratio(held_out), hazards.group_p_value(held_out, candidates)
    test = f"{'adjusted ' * held_out.cross_validated}log-rank {p_clause(p_value)}"
    return f"the hazard ratio of its high-risk group against the low is {bounded(*ratio)}, {test}"


def _batch_table(subject: Subject) -> Iterator[Panel]:
    if len(found := batch_effects(subject.cohort)):
        columns = {
            "Variable": found["variable"],
            "C-index": found["c_index"].map("{:.3f}".format),
            "Survival p": found["p_survival"].map(p_text),
            "Length of follow-up p": found["p_follow_up"].map(p_text),
        }
        caption = "Log-rank tests between batches, the small ones pooled. A model should exceed this C-index."
        yield Panel("batches", "Survival and follow-up by batch", caption, pd.DataFrame(columns))


CHAPTERS = SurvivalChapters()
