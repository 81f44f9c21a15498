"""The report's sections, in order."""

import logging
from collections.abc import Callable, Iterator
from functools import partial

import pandas as pd

from oncoflow.assays import assay_of
from oncoflow.panels import Panel
from oncoflow.report import tables, training
from oncoflow.report.added_value import added_value_panels
from oncoflow.report.checklists import checklists
from oncoflow.report.cohorts import cohort_panels
from oncoflow.report.enrichment import enrichment_panels
from oncoflow.report.markers import marker_panels
from oncoflow.report.methods import methods
from oncoflow.report.page import Section
from oncoflow.report.panel import panel_section
from oncoflow.report.planning import planning_panels
from oncoflow.report.ranking_plots import interval_plot, permutation_plot
from oncoflow.report.subject import Subject


def all_sections(subject: Subject) -> Iterator[Section]:
    """Built one at a time, so that only one section's figures are in memory."""
    evaluated, chapters = subject.evaluated, subject.outcome.chapters
    yield Section("audit", "Audit", [*tables.confounding_tables(subject)])
    if subject.study.panel:
        yield panel_section(subject, subject.study.panel)
    board = [
        *tables.leaderboard_tables(subject),
        interval_plot(subject),
        *chapters.leaderboard_panels(subject),
    ]
    yield Section("leaderboard", "Leaderboard", board)
    paired = [
        *chapters.comparison_panels(subject),
        *tables.comparison_tables(subject),
        *permutation_plot(subject),
    ]
    yield Section("comparisons", "Comparisons", paired)
    yield Section("added", "Added value", [*added_value_panels(subject)])
    yield Section("cohorts", "Cohorts", [*cohort_panels(subject)])
    yield from chapters.sections(subject)
    yield Section("subgroups", "Subgroups", [*tables.subgroup_tables(subject)])
    yield Section("cohort", "Cohort", [*training.pca_plots(subject), *tables.cohort_tables(subject)])
    yield Section("size", "Study size", [*planning_panels(subject)])
    yield Section("tuning", "Tuning", [*training.tuning_panels(subject)])
    yield Section("markers", "Markers", [*marker_panels(subject), *enrichment_panels(subject)])
    for found in evaluated.layers:
        draw = partial(assay_of(found.options.kind).panels, found, evaluated.layer_tables[found.name])
        yield _own_section(f"layer-{found.name}", f"Layer {found.name}", draw, [])
    for model in subject.models:
        panels, view = subject.study.model(model).panels, subject.best_view(model)
        if panels and (findings := evaluated.model_findings(model, view)):
            draw = partial(panels, findings)
            yield _own_section(f"model-{model}", f"Model {model}", draw, [f"Fitted on {view}."])
    yield Section("methods", "Methods", paragraphs=methods(subject))
    record = pd.DataFrame(sorted(evaluated.provenance.items()), columns=["Item", "Value"])
    caption = "With these, the same study gives the same results."
    yield Section(
        "provenance", "Provenance", [Panel("provenance", "What produced this report", caption, record)]
    )
    yield Section("checklists", "Checklists", [*checklists(subject)])


def _own_section(anchor: str, title: str, draw: Callable[[], list[Panel]], preface: list[str]) -> Section:
    """An assay's or a model's own panels. Their failure is shown, and does not cost the user the report."""
    try:
        panels = draw()
    except Exception as error:
        logging.getLogger("oncoflow").exception("%s: the plots could not be drawn.", title)
        return Section(anchor, title, paragraphs=[f"These plots could not be drawn: {error!r}"])
    return Section(anchor, title, panels, preface if panels else [])
