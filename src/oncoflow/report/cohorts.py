"""A study of several cohorts: the winner on each, in words and as a forest plot."""

from collections.abc import Iterator

import numpy as np

from oncoflow.config.cohorts import OWN
from oncoflow.errors import counted
from oncoflow.panels import FULL_PAGE, GREY, Panel, colour, new_figure
from oncoflow.pooling.validating import ADAPTED, FROZEN
from oncoflow.report.drawing import short
from oncoflow.report.subject import Subject
from oncoflow.report.wording import bounded_column, listed

_COLOURS = {FROZEN: colour(0), ADAPTED: colour(1)}


def cohort_sentences(subject: Subject) -> Iterator[str]:
    if (cohorts := subject.cohort.design.cohorts) is not None:
        yield f"Each of the {cohorts.nunique()} training cohorts was held out in turn."
    for found in subject.evaluated.elsewhere:
        figures = [
            f"{bounded_column(one.metrics, subject.metric)} {form}"
            for form, one in found.validations.items()
            if len(one.uncalled) < len(one.design.samples) and not np.isnan(one.metrics[subject.metric])
        ]
        if figures:
            yield f"On the validation cohort {found.name}, the {subject.metric_name} is {listed(figures)}."
        for form, one in found.validations.items():
            if len(one.uncalled):
                samples = counted(len(one.design.samples), "sample")
                yield f"The {form} model makes no call for {len(one.uncalled)} of {found.name}'s {samples}."


def cohort_methods(subject: Subject) -> Iterator[str]:
    if (cohorts := subject.cohort.design.cohorts) is not None:
        sizes = listed([f"{name}: {count}" for name, count in cohorts.value_counts().sort_index().items()])
        yield f"The samples came from {cohorts.nunique()} cohorts ({sizes}), joined on their shared features."
        yield f"Without labels, each feature of each cohort was given its mean and spread in cohort {OWN}."
        if subject.outcome.predicts_labels:
            yield "Within each fold, the training cohorts were then aligned allowing for their class shares."
    if names := [found.name for found in subject.evaluated.elsewhere]:
        yield f"The final model was validated on {listed(names)}, both frozen and after adapting it to"
        yield "each cohort's unlabelled values. Patients that it had learned from were left out."


def cohort_panels(subject: Subject) -> Iterator[Panel]:
    table = subject.evaluated.by_cohort
    if table.empty:
        return
    metrics = subject.outcome.judged_on_test(subject.cohort.design)
    figure = new_figure(FULL_PAGE, 0.9 + 0.24 * len(table))
    rows, colours = np.arange(len(table)), [_COLOURS.get(model, "black") for model in table["model"]]
    for axes, metric in zip(
        figure.subplots(1, len(metrics), sharey=True, squeeze=False)[0], metrics, strict=True
    ):
        axes.hlines(rows, table[f"{metric}_low"], table[f"{metric}_high"], colors=colours)
        axes.scatter(table[metric], rows, c=colours, marker="s", s=18, zorder=3)
        axes.axvline(subject.board[metric].iloc[0], color=GREY, linestyle=":")
        axes.set(xlabel=subject.outcome.metrics[metric], ylim=(len(table) - 0.4, -0.6))
        axes.set_yticks(rows, [f"{short(row.cohort, 20)}, {row.model}" for row in table.itertuples()])
    caption = (
        "The best model on each cohort, with 95% intervals over patients. The dotted line is its "
        "cross-validated figure. A frozen model is the registered one; an adapted one was fitted to the "
        "cohort's values, without its labels. "
        f"A sample without a call {subject.outcome.chapters.without_a_call}."
    )
    yield Panel("forest", "Cohort by cohort", caption, figure)
    shown = table[["cohort", "role", "model", "samples"]].rename(columns=str.capitalize)
    for metric in metrics:
        shown[subject.outcome.metrics[metric]] = [bounded_column(row, metric) for _, row in table.iterrows()]
    yield Panel("cohorts", "The figures of each cohort", "All metrics are in tables/cohorts.csv.", shown)
