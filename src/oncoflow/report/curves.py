"""Plots of the candidates' predictions: discrimination, calibration, clinical use and errors."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from sklearn.metrics import precision_recall_curve

from oncoflow.evaluation.intervals import wilson
from oncoflow.evaluation.metrics import average_precision, judged_classes
from oncoflow.evaluation.scored import Candidate, Scored
from oncoflow.models.catalogue import BASELINE
from oncoflow.panels import GREY, Panel, colour, new_figure
from oncoflow.report.drawing import add_legend, short, short_names, square_axes
from oncoflow.report.roc import class_curves, overlaid_curves
from oncoflow.report.subject import Subject

_MOST_INTERVALS = 30
_SMALLEST_BIN = 5
_RECALLS = np.linspace(0.005, 1, 200)
_THRESHOLDS = np.linspace(0.01, 0.99, 99)


class _Curve(NamedTuple):
    """One class against the rest. `scores` is repeats x samples; every plot shows the `leading` ones."""

    label: str
    colour: str
    is_case: np.ndarray
    scores: np.ndarray
    leading: bool


def interval_plot(subject: Subject) -> Panel:
    board = subject.board.head(_MOST_INTERVALS)
    figure = new_figure(7.5, 0.9 + 0.21 * len(board))
    axes = figure.subplots()
    rows = np.arange(len(board))
    colours = [colour(1) if model == BASELINE else colour(0) for model, _ in board.index]
    axes.hlines(rows, board["auc_low"], board["auc_high"], colors=colours)
    axes.scatter(board["auc"], rows, c=colours, s=22, zorder=3)
    caption = "Cross-validated AUC with 95% intervals; the baseline is orange."
    if subject.tested:
        axes.scatter(board["test_auc"], rows, c="black", marker="x", s=18, linewidths=0.9, zorder=4)
        caption += " Crosses mark the test split."
    if board["auc_low"].min() < 0.55:
        axes.axvline(0.5, color=GREY, linestyle=":")
    axes.set_yticks(rows, [short(subject.name_of(candidate), 40) for candidate in board.index])
    axes.set(ylim=(len(board) - 0.4, -0.6), xlabel="AUC")
    axes.grid(axis="x", alpha=0.25)
    return Panel("auc", "AUC of the leading candidates", caption, figure)


def discrimination_plots(subject: Subject) -> Iterator[Panel]:
    model, feature_set = subject.winner
    averaged = "" if subject.is_binary else " Curves are averaged over classes, each against the rest."
    bands = f"Bands are pointwise 95% intervals over patients.{averaged}"

    def overlay(split: dict[Candidate, Scored], candidates: list[Candidate], part: int) -> Figure:
        named = {candidate[part]: split[candidate] for candidate in candidates if candidate in split}
        return overlaid_curves(named, banded=[subject.winner[part], BASELINE], seed=subject.results.seed)

    caption = f"Out-of-fold, on the feature set {feature_set}. {bands}"
    yield Panel("roc_models", "ROC curves by model", caption, overlay(subject.validated, subject.rivals, 0))
    if len(subject.feature_sets) > 1:
        alike = [candidate for candidate in subject.validated if candidate[0] == model]
        caption = f"Out-of-fold, with {model}. {bands}"
        yield Panel(
            "roc_feature_sets", "ROC curves by feature set", caption, overlay(subject.validated, alike, 1)
        )
    if subject.winner in subject.tested and not np.isnan(subject.tested[subject.winner].auc):
        caption = f"On the feature set {feature_set}. {bands}"
        yield Panel(
            "roc_test", "ROC curves on the test split", caption, overlay(subject.tested, subject.rivals, 0)
        )
    if not subject.is_binary:
        figure = class_curves(subject.validated[subject.winner], subject.classes)
        yield Panel("roc_classes", "ROC curves by class", _source(subject), figure)
    yield _precision_recall(subject)


def calibration_plot(subject: Subject) -> Panel:
    figure, axes = square_axes("Predicted probability", "Observed share")
    axes.plot([0, 1], [0, 1], color=GREY, linestyle=":", linewidth=1)
    for curve in (curve for curve in _curves(subject) if curve.leading):
        repeats, size = curve.scores.shape
        scores, outcomes = curve.scores.ravel(), np.tile(curve.is_case, repeats)
        bins = int(np.clip(size // 30, 3, 10)) if subject.is_binary else 4
        _, members = np.unique(np.minimum((scores * bins).astype(int), bins - 1), return_inverse=True)
        counts = np.bincount(members)
        predicted, observed = (np.bincount(members, weights=part) / counts for part in (scores, outcomes))
        error = np.average(abs(predicted - observed), weights=counts)
        predicted, observed, sizes = (
            part[counts >= _SMALLEST_BIN * repeats] for part in (predicted, observed, counts / repeats)
        )
        label = f"{curve.label}: {error:.3f}"
        axes.plot(predicted, observed, "o-", color=curve.colour, markersize=4, label=label, clip_on=False)
        axes.vlines(predicted, *wilson(observed, sizes), color=curve.colour, alpha=0.4, linewidth=1)
    add_legend(axes, "upper left", "Calibration error")
    caption = f"{_source(subject)} Points are bins of equal width that hold {_SMALLEST_BIN} samples or more,"
    caption += " with 95% intervals. The error is the mean distance of a sample's bin from the diagonal."
    return Panel("calibration", "Calibration", caption, figure)


def decision_plot(subject: Subject) -> Panel:
    figure, axes = square_axes("Threshold probability", "Net benefit")
    curves = [curve for curve in _curves(subject) if curve.leading]
    for curve in curves:
        axes.plot(
            _THRESHOLDS, net_benefit(curve.is_case, curve.scores), color=curve.colour, label=curve.label
        )
    if subject.is_binary:
        everyone = net_benefit(curves[0].is_case, np.ones_like(curves[0].scores))
        axes.plot(_THRESHOLDS, everyone, color=GREY, linestyle="--", linewidth=1, label="act on everyone")
    axes.axhline(0, color=GREY, linewidth=1, label="act on nobody")
    highest = max(curve.is_case.mean() for curve in curves)
    axes.set_ylim(-0.15 * highest, 1.1 * highest)
    add_legend(axes, "best")
    caption = f"{_source(subject)} True positives per sample, less false positives weighted by the "
    caption += "threshold's odds. It holds only at this cohort's prevalence."
    return Panel("decision", "Decision curves", caption, figure)


def net_benefit(is_case: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """The net benefit at thresholds of 0.01 to 0.99, averaged over the repeats in the rows of `scores`."""
    true, false = (
        side.size - np.searchsorted(np.sort(side, axis=None), _THRESHOLDS)
        for side in (scores[:, is_case], scores[:, ~is_case])
    )
    return (true - false * _THRESHOLDS / (1 - _THRESHOLDS)) / scores.size


def confusion_plots(subject: Subject) -> Iterator[Panel]:
    shown = {"out-of-fold": (subject.winner, subject.validated)}
    if subject.winner in subject.tested:
        shown["test split"] = (subject.winner, subject.tested)
    elif subject.winner[0] != BASELINE:
        shown["baseline"] = ((BASELINE, subject.winner[1]), subject.validated)
    for name, (candidate, split) in shown.items():
        side = min(2.4 + 0.4 * len(subject.classes), 10)
        figure = new_figure(side + 0.6, side)
        _draw_confusion(figure.subplots(), split[candidate], subject.classes)
        caption = f"{subject.name_of(candidate)}. Shading is the share of each true class."
        if len(split[candidate].called) > 1:
            caption += " Counts are means over repeats."
        yield Panel(f"confusion_{name}", f"Confusion matrix: {name}", caption, figure)


def permutation_plot(subject: Subject) -> Iterator[Panel]:
    if not subject.results.permuted_aucs:
        return
    figure = new_figure(5.2, 3)
    axes = figure.subplots()
    counts, edges = np.histogram(subject.results.permuted_aucs, np.linspace(0, 1, 101))
    axes.bar(edges[:-1], counts, width=0.01, align="edge", color=GREY, label="shuffled labels")
    axes.yaxis.set_major_locator(MaxNLocator(5, integer=True))
    axes.axvline(subject.board["auc"].iloc[0], color=colour(1), label="true labels")
    axes.set(xlim=(min(0.3, *subject.results.permuted_aucs), 1.01), xlabel="Best AUC", ylabel="Refits")
    add_legend(axes, "best")
    caption = "Each refit repeats folds, markers, tuning and the choice of the best model on shuffled labels."
    yield Panel("permutation", "Permutation test", caption, figure)


def _precision_recall(subject: Subject) -> Panel:
    figure, axes = square_axes("Recall", "Precision")
    curves = _curves(subject)
    for rank, curve in enumerate(curves):
        heights = []
        for scores in curve.scores:
            precision, recall, _ = precision_recall_curve(curve.is_case, scores)
            heights.append(precision[::-1][np.searchsorted(recall[::-1], _RECALLS)])
        area = np.mean([average_precision(curve.is_case, scores).value for scores in curve.scores])
        style: dict[str, Any] = {
            "color": curve.colour,
            "zorder": 3 - rank / 100,
            "label": f"{curve.label}: {area:.3f}",
        }
        axes.plot(_RECALLS, np.mean(heights, axis=0), linewidth=1.5, **style)
    caption = _source(subject)
    if subject.is_binary:
        axes.axhline(curves[0].is_case.mean(), color=GREY, linestyle=":", linewidth=1)
        caption += " The dotted line is the prevalence, which guessing would reach."
    add_legend(axes, "lower left", "Average precision")
    return Panel("precision_recall", "Precision and recall", caption, figure)


def _curves(subject: Subject) -> list[_Curve]:
    """With two classes a curve for each rival model; with more, one for each class of the winner."""
    if subject.is_binary:
        shown = [
            (key[0], subject.validated[key], 1, key[0] in (subject.winner[0], BASELINE))
            for key in subject.rivals
        ]
    else:
        winner = subject.validated[subject.winner]
        positions = judged_classes(winner.labels, winner.n_classes)
        shown = [
            (short_names(subject.classes, 28)[position], winner, position, True) for position in positions
        ]
    return [
        _Curve(
            label, colour(number), scored.labels == position, scored.probabilities[:, :, position], leading
        )
        for number, (label, scored, position, leading) in enumerate(shown)
    ]


def _source(subject: Subject) -> str:
    if subject.is_binary:
        return f"Out-of-fold, on the feature set {subject.winner[1]}."
    return f"{subject.name_of(subject.winner)}, out-of-fold, each class against the rest."


def _draw_confusion(axes: Axes, scored: Scored, classes: list[str]) -> None:
    size = len(classes)
    counts = np.bincount((scored.labels * size + scored.called).ravel(), minlength=size**2).reshape(
        size, size
    )
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    axes.pcolormesh(
        np.arange(size), np.arange(size), shares, cmap="Blues", vmin=0, vmax=1.1, edgecolors="white"
    )
    for true, called in np.argwhere((counts > 0) | (size <= 8)):
        text = f"{round(counts[true, called] / len(scored.called), 1):g}"
        axes.text(
            called,
            true,
            text,
            ha="center",
            va="center",
            color="white" if shares[true, called] > 0.6 else "black",
        )
    names = short_names(classes, 20)
    slanted: dict[str, Any] = {"rotation": 35, "ha": "right"} if size * max(map(len, names)) > 28 else {}
    axes.set_xticks(range(size), names, **slanted)
    axes.set_yticks(range(size), names)
    axes.set(xlabel="Predicted", ylabel="True", ylim=(size - 0.5, -0.5), frame_on=False)
    axes.tick_params(length=0)
