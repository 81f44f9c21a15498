"""A stored model's risk groups and predicted survival in another cohort."""

from collections.abc import Iterator

from oncoflow.errors import counted
from oncoflow.outcomes.survival.horizons import FEWEST_AT_A_HORIZON, horizon_text, reached
from oncoflow.outcomes.survival.predictions import RiskPredictions
from oncoflow.outcomes.survival.report import curves, hazards
from oncoflow.panels import Panel
from oncoflow.report.page import Section
from oncoflow.report.wording import bounded, listed, p_clause
from oncoflow.scoring.validation import Validation


def sentences(validation: Validation) -> Iterator[str]:
    called = _called(validation)
    if not len(called.samples):
        return
    own = hazards.by_patient(called)
    high, patients = int(own.is_high.sum()), counted(len(own.samples), "patient")
    groups = f"The stored cut puts {high} of {patients} at high risk"
    if 0 < high < len(own.samples):
        yield (
            f"{groups}. With {counted(own.events, 'event')}, their hazard ratio against the others is "
            f"{bounded(*hazards.group_ratio(own))}, log-rank {p_clause(hazards.group_p_value(own))}."
        )
    else:
        yield f"{groups}, so the groups cannot be compared."
    judged, errors = reached(validation.design.targets), []
    for horizon in judged:
        found = validation.held_out.estimate("calibration", at=horizon)
        if (interval := found.interval())[0] > 0 or interval[1] < 0:
            errors.append(f"{bounded(found.value, *interval, sign='+')} at {horizon_text(horizon)}")
    if errors:
        yield (
            f"Predicted survival is off: less the observed, it is {listed(errors)}. `oncoflow adapt` with "
            "the follow-up of some of a site's patients fits it to that site."
        )
    elif judged:
        yield f"On average, predicted survival is not clearly off at {listed([*map(horizon_text, judged)])}."
    if unreached := [horizon_text(horizon) for horizon in own.horizons if horizon not in judged]:
        yield (
            f"There are no figures at {listed(unreached)}, and no means over the horizons: a horizon needs "
            f"{FEWEST_AT_A_HORIZON} events before it and as many patients followed beyond it. These times "
            f"reach {own.time.max():g}."
        )


def sections(validation: Validation) -> Iterator[Section]:
    called = _called(validation)
    if not len(called.samples):
        return
    where = "The patients of this cohort who have a call."
    caption = f"{where} The cut is the stored one. Bands are 95% intervals, and marks are censored patients."
    panels = [Panel("kaplan_meier", "Survival by risk group", caption, curves.kaplan_meier(called))]
    if reached(validation.design.targets):
        panels.append(curves.calibration_plot(called, "calibration", where))
    panels.append(curves.horizon_table(validation.held_out, validation.metrics, "This cohort"))
    yield Section("curves", "Curves", panels)


def _called(validation: Validation) -> RiskPredictions:
    return validation.held_out.of(validation.design.samples.difference(validation.uncalled))
