"""The report's sections, in order."""

import logging
from collections.abc import Callable, Iterator
from functools import partial

import pandas as pd

from oncoflow.assays import assay_of
from oncoflow.models.catalogue import model_named
from oncoflow.panels import Panel
from oncoflow.report import curves, tables, training
from oncoflow.report.checklists import checklists
from oncoflow.report.confusion import confusion_plots
from oncoflow.report.markers import marker_panels
from oncoflow.report.methods import methods
from oncoflow.report.page import Section
from oncoflow.report.subject import Subject
from oncoflow.report.theses import thesis_tables


def all_sections(subject: Subject) -> Iterator[Section]:
    """Built one at a time, so that only one section's figures are in memory."""
    results = subject.results
    yield Section("audit", "Audit", [*tables.confounding_tables(subject)])
    by_class = [] if subject.is_binary else [tables.class_table(subject)]
    board = [*tables.leaderboard_tables(subject), curves.interval_plot(subject), *by_class]
    yield Section("leaderboard", "Leaderboard", board)
    paired = [*thesis_tables(subject), *tables.comparison_tables(subject), *curves.permutation_plot(subject)]
    yield Section("comparisons", "Comparisons", paired)
    plots = [
        *curves.discrimination_plots(subject),
        *curves.calibration_plots(subject),
        curves.decision_plot(subject),
    ]
    yield Section("curves", "Curves", plots)
    yield Section("errors", "Errors", [*confusion_plots(subject)])
    yield Section("subgroups", "Subgroups", [*tables.subgroup_tables(subject)])
    yield Section("cohort", "Cohort", [*training.pca_plots(subject), *tables.cohort_tables(subject)])
    yield Section("tuning", "Tuning", [*training.tuning_panels(subject)])
    yield Section("markers", "Markers", [*marker_panels(subject)])
    for found, found_tables in results.layers:
        draw = partial(assay_of(found.options.kind).panels, found, found_tables)
        yield _own_section(f"layer-{found.name}", f"Layer {found.name}", draw, [])
    for model in subject.models:
        panels, view = model_named(model).panels, subject.best_view(model)
        if panels and (model, view) in results.models:
            draw = partial(panels, results.models[model, view])
            yield _own_section(f"model-{model}", f"Model {model}", draw, [f"Fitted on {view}."])
    yield Section("methods", "Methods", paragraphs=methods(subject))
    record = pd.DataFrame(sorted(results.provenance.items()), columns=["Item", "Value"])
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
