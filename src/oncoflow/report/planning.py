"""The next study: what more patients would bring, and how many a validation needs."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from oncoflow.panels import HALF_PAGE, Panel, colour, new_figure
from oncoflow.report.drawing import add_legend
from oncoflow.report.subject import Subject
from oncoflow.report.wording import bounded
from oncoflow.statistics.held_out import by_candidate
from oncoflow.statistics.planning import patients_needed, projected_gain

_FEWEST_POINTS = 3


def planning_panels(subject: Subject) -> Iterator[Panel]:
    yield _validation_size(subject)
    if len(subject.training.learning_curve):
        yield _learning_curve(subject)


def _validation_size(subject: Subject) -> Panel:
    held_out, outcome, rows = subject.validated[subject.winner], subject.outcome, {}
    patients = len(np.unique(held_out.patients))
    # A mean over classes needs a patient of each.
    counts = held_out.patients_per_class
    fewest = 0 if subject.is_binary else -(-patients // int(counts[counts > 0].min()))
    for metric in dict.fromkeys([subject.metric, *outcome.by_subgroup]):
        if np.isnan((estimate := held_out.estimate(metric)).variance):
            continue
        value = subject.evaluated.leaderboard.corrected.value if metric == subject.metric else estimate.value
        rows[outcome.metrics[metric]] = {"Expected": f"{value:.3f}"} | {
            f"Within {reach:g}": max(patients_needed(estimate, patients, reach, around=value), fewest)
            for reach in subject.study.evaluation.precision
        }
    caption = (
        f"New patients needed for a 95% interval of that half-width, if {subject.name_of(subject.winner)} "
        "does as well on them and they are mixed as this cohort is. A rarer outcome takes more."
    )
    table = pd.DataFrame.from_dict(rows, orient="index").rename_axis("Metric")
    return Panel("validation_size", "Patients needed to validate", caption, table)


def _learning_curve(subject: Subject) -> Panel:
    design, samples = subject.cohort.design, subject.validated[subject.winner].samples
    curve = {
        size: by_candidate(rows, design)[subject.winner].of(samples).estimate(subject.metric)
        for size, rows in subject.training.learning_curve.groupby("patients")
    }
    sizes, estimates = list(curve), list(curve.values())
    figure = new_figure(HALF_PAGE, 3.2)
    axes = figure.add_subplot(xlabel="Training patients", ylabel=subject.metric_name)
    axes.plot(sizes, [one.value for one in estimates], "o-", color=colour(0), label="cross-validated")
    axes.vlines(sizes, *np.transpose([one.interval() for one in estimates]), color=colour(0), alpha=0.4)
    caption = f"{subject.name_of(subject.winner)}, refitted whole on fewer of each fold's patients. "
    if len(curve) < _FEWEST_POINTS:
        caption += "The cohort is too small to say what more patients would bring."
    else:
        now = design.patients.loc[subject.cohort.training].nunique()
        gain = projected_gain(sizes, estimates, sizes[-1], 2 * now)
        ends = estimates[-1].value + np.array(gain[:3])
        axes.plot(
            [sizes[-1], 2 * now], [estimates[-1].value, ends[0]], ":", color=colour(1), label="projected"
        )
        axes.vlines(2 * now, *ends[1:], color=colour(1), alpha=0.4)
        caption += (
            f"Twice the patients, {2 * now}, would change the {subject.metric_name} by about "
            f"{bounded(*gain[:3], sign='+')}. That is a projection, which takes the shortfall to shrink with "
            "the square root of their number."
        )
    add_legend(axes, "lower right")
    return Panel("learning_curve", "Learning curve", caption, figure)
