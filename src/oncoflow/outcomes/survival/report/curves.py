"""Kaplan-Meier curves of the risk groups, and calibration and accuracy at each horizon."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from oncoflow.outcomes.survival.decision import HIGH, LOW
from oncoflow.outcomes.survival.estimators import LifeTable
from oncoflow.outcomes.survival.horizons import horizon_text
from oncoflow.outcomes.survival.predictions import AT_HORIZONS, RiskPredictions
from oncoflow.outcomes.survival.report.hazards import by_patient
from oncoflow.panels import HALF_PAGE, PALE, Panel, colour, new_figure
from oncoflow.report.drawing import add_legend, short, square_axes
from oncoflow.report.subject import Subject
from oncoflow.report.wording import bounded_column

_PATIENTS_IN_A_BIN, _MOST_BINS = 30, 5


def kaplan_meier(held_out: RiskPredictions, unit: str = "time") -> Figure:
    """With 95% bands, a mark at each censoring, and the numbers at risk below."""
    own, figure = by_patient(held_out), new_figure(6, 4.2)
    axes, counts = figure.subplots(2, sharex=True, height_ratios=[7, 1])
    axes.set(xlim=(0, 1.03 * own.time.max()), ylim=(0, 1.02), ylabel="Share without an event")
    ticks = [tick for tick in axes.get_xticks() if tick <= own.time.max()]
    for row, (name, members) in enumerate([(LOW, ~own.is_high[0]), (HIGH, own.is_high[0])]):
        if not members.any():
            continue
        time, event, shade = own.time[members], own.event[members], colour(row)
        table = LifeTable.of(time, event)
        steps, censored = np.append(0, table.times), np.unique(time[~event])
        label = f"{name} risk: {event.sum()} of {len(time)}"
        axes.step(steps, table.survival(steps), where="post", color=shade, label=label)
        axes.fill_between(steps, *table.interval(steps), step="post", color=shade, alpha=0.15, linewidth=0)
        axes.plot(censored, table.survival(censored), "|", color=shade, markersize=4)
        for tick in ticks:
            place = {"ha": "center" if tick else "left", "va": "center"}
            counts.text(tick, row, str((time >= tick).sum()), color=shade, fontsize=8, **place)
    counts.set(ylim=(1.6, -0.6), xlabel=short(unit, 40))
    counts.set_yticks([0, 1], [LOW, HIGH])
    counts.set_title("Number at risk", loc="left", fontsize=8)
    counts.spines["left"].set_visible(False)
    add_legend(axes, "best", "Events of patients")
    return figure


def calibration_plot(held_out: RiskPredictions, name: str, where: str) -> Panel:
    own = by_patient(held_out)
    figure, axes = square_axes("Predicted survival", "Observed survival")
    axes.plot([0, 1], [0, 1], color=PALE, linewidth=1)
    bins = int(np.clip(len(own.time) // _PATIENTS_IN_A_BIN, 1, _MOST_BINS))
    for position, horizon in enumerate(own.horizons):
        if horizon in own.blank_horizons:
            continue
        predicted, at = own.survival[0, :, position], np.array([horizon])
        points = [
            (predicted[rows].mean(), *table.survival(at), *table.interval(at)[:, 0])
            for rows in np.array_split(np.argsort(predicted, kind="stable"), bins)
            # A curve that ends in censoring before the horizon says nothing of it.
            if (table := LifeTable.of(own.time[rows], own.event[rows])).times[-1] >= horizon
            or not table.survival(at)[0]
        ]
        x, y, low, high = np.reshape(points, (-1, 4)).T
        shade, label = colour(position), horizon_text(horizon)
        axes.errorbar(x, y, [y - low, high - y], fmt=".-", color=shade, linewidth=1, label=label)
    add_legend(axes, "upper left", "Horizon")
    caption = (
        f"{where} Patients are grouped by their predicted survival, and each group's Kaplan-Meier estimate "
        "has its 95% interval. Points on the diagonal mean that the predictions can be taken at face value."
    )
    return Panel(name, "Calibration at the horizons", caption, figure)


def horizon_table(held_out: RiskPredictions, metrics: Mapping[str, float], where: str) -> Panel:
    table, horizons = LifeTable.of(held_out.time, held_out.event), held_out.horizons
    observed, names = table.survival(np.array(horizons)), list(map(horizon_text, horizons))
    observed[np.isin(horizons, list(held_out.blank_horizons))] = np.nan
    columns = {
        "Horizon": names,
        "Followed beyond it": [(held_out.time > horizon).sum() for horizon in horizons],
        "Observed survival": observed,
        **{
            title: [bounded_column(metrics, f"{metric}[{name}]") for name in names]
            for metric, title in AT_HORIZONS.items()
        },
        "Brier score with no model": observed * (1 - observed),
    }
    caption = f"{where}, with 95% intervals."
    return Panel("horizons", "Performance at each horizon", caption, pd.DataFrame(columns))


def horizon_panels(subject: Subject) -> Iterator[Panel]:
    held_out = subject.validated[subject.winner]
    yield horizon_table(held_out, subject.board.iloc[0], f"{subject.name_of(subject.winner)}, out-of-fold")

    figure = new_figure(HALF_PAGE, 3.5)
    axes = figure.add_subplot(xlabel="Horizon", ylabel="AUC")
    axes.axhline(0.5, color=PALE, linewidth=1)
    times = np.unique(np.quantile(held_out.time[held_out.event], np.linspace(0.1, 0.9, 9)))
    for rival in subject.rivals:
        areas = [subject.validated[rival].estimate("time_auc", at=time).value for time in times]
        axes.plot(times, areas, ".-", color=subject.colour_of(rival[0]), label=short(rival[0]))
    add_legend(axes, "best")
    caption = "How well the risks tell those with an event by each time from those followed beyond it."
    yield Panel("auc_over_time", "AUC over time", caption, figure)
