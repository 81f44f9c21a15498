"""Plots of the candidates' predictions: discrimination, calibration, clinical use and errors."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure
from sklearn.metrics import precision_recall_curve

from oncoflow.models.catalogue import BASELINE
from oncoflow.outcomes.classes.predictions import ClassPredictions
from oncoflow.outcomes.classes.report.roc import class_curves, class_note, named_classes, overlaid_curves
from oncoflow.panels import GREY, MOST_CLASSES_SHOWN, Panel, colour
from oncoflow.report.drawing import NAME_LENGTH, add_legend, short_names, square_axes
from oncoflow.report.subject import Subject
from oncoflow.statistics.held_out import Candidate
from oncoflow.statistics.intervals import wilson
from oncoflow.statistics.metrics import pair_shares

_SMALLEST_BIN = 5
_RECALLS = np.linspace(0.005, 1, 200)
_THRESHOLDS = np.linspace(0.01, 0.99, 99)


class _Curve(NamedTuple):
    """The class at `position` against the rest. Every plot shows the `leading` curves."""

    label: str
    colour: str
    held_out: ClassPredictions
    position: int
    leading: bool

    @property
    def is_case(self) -> np.ndarray:
        return self.held_out.labels == self.position

    @property
    def scores(self) -> np.ndarray:
        """Repeats x samples."""
        return self.held_out.probabilities[:, :, self.position]


def discrimination_plots(subject: Subject) -> Iterator[Panel]:
    model, feature_set = subject.winner
    averaged = "" if subject.is_binary else " Curves are averaged over classes, each against the rest."
    bands = f"Bands are pointwise 95% intervals over patients.{averaged}"

    def overlay(split: dict[Candidate, ClassPredictions], candidates: list[Candidate], part: int) -> Figure:
        named = {candidate[part]: split[candidate] for candidate in candidates if candidate in split}
        return overlaid_curves(named, banded=[subject.winner[part], BASELINE], seed=subject.evaluated.seed)

    caption = f"Out-of-fold, on the feature set {feature_set}. {bands}"
    yield Panel("roc_models", "ROC curves by model", caption, overlay(subject.validated, subject.rivals, 0))
    if len(subject.feature_sets) > 1:
        alike = [candidate for candidate in subject.validated if candidate[0] == model]
        caption = f"Out-of-fold, with {model}. {bands}"
        yield Panel(
            "roc_feature_sets", "ROC curves by feature set", caption, overlay(subject.validated, alike, 1)
        )
    if subject.winner in subject.tested and not np.isnan(subject.tested[subject.winner].score):
        caption = f"On the feature set {feature_set}. {bands}"
        yield Panel(
            "roc_test", "ROC curves on the test split", caption, overlay(subject.tested, subject.rivals, 0)
        )
    if not subject.is_binary:
        figure = class_curves(subject.validated[subject.winner])
        yield Panel("roc_classes", "ROC curves by class", _source(subject), figure)
    yield _precision_recall(subject)


def calibration_plots(subject: Subject) -> Iterator[Panel]:
    yield calibration_plot(
        _curves(subject, subject.validated), "calibration", "Calibration", _source(subject)
    )
    if subject.winner in subject.tested and not np.isnan(subject.tested[subject.winner].score):
        curves, source = _curves(subject, subject.tested), _source(subject, "test samples")
        yield calibration_plot(curves, "calibration_test", "Calibration on the test split", source)


def calibration_plot(curves: list[_Curve], name: str, title: str, source: str) -> Panel:
    figure, axes = square_axes("Predicted probability", "Observed share")
    axes.plot([0, 1], [0, 1], color=GREY, linestyle=":", linewidth=1)
    lines = [(c.label, c.colour, c.scores, c.is_case) for c in curves if c.leading]
    by_class = bool(curves) and curves[0].held_out.n_classes > 2
    if by_class and (held_out := curves[0].held_out).n_classes > MOST_CLASSES_SHOWN:
        by_class, source = (
            False,
            "Each sample's most probable class, and whether it is right, over all classes.",
        )
        lines = [("calls", colour(0), held_out.probabilities.max(axis=2), held_out.called == held_out.labels)]
    for label, shade, given, is_case in lines:
        repeats, size = given.shape
        scores, outcomes = given.ravel(), np.broadcast_to(is_case, given.shape).ravel()
        bins = 4 if by_class else int(np.clip(size // 30, 3, 10))
        _, members = np.unique(np.minimum((scores * bins).astype(int), bins - 1), return_inverse=True)
        counts = np.bincount(members)
        predicted, observed = (np.bincount(members, weights=part) / counts for part in (scores, outcomes))
        error = np.average(abs(predicted - observed), weights=counts)
        predicted, observed, sizes = (
            part[counts >= _SMALLEST_BIN * repeats] for part in (predicted, observed, counts / repeats)
        )
        label = f"{label}: {error:.3f}"
        axes.plot(predicted, observed, "o-", color=shade, markersize=4, label=label, clip_on=False)
        axes.vlines(predicted, *wilson(observed, sizes), color=shade, alpha=0.4, linewidth=1)
    add_legend(axes, "upper left", "Calibration error")
    caption = f"{source} Points are bins of equal width that hold {_SMALLEST_BIN} samples or"
    caption += " more, with 95% intervals."
    caption += " The error is the mean distance of a sample's bin from the diagonal."
    return Panel(name, title, caption, figure)


def decision_plot(subject: Subject) -> Panel:
    leading = [curve for curve in _curves(subject, subject.validated) if curve.leading]
    return net_benefit_plot(leading, _source(subject))


def net_benefit_plot(curves: list[_Curve], source: str) -> Panel:
    figure, axes = square_axes("Threshold probability", "Net benefit")
    for curve in curves:
        axes.plot(
            _THRESHOLDS, net_benefit(curve.is_case, curve.scores), color=curve.colour, label=curve.label
        )
    if curves and curves[0].held_out.n_classes == 2:
        everyone = net_benefit(curves[0].is_case, np.ones_like(curves[0].scores))
        axes.plot(_THRESHOLDS, everyone, color=GREY, linestyle="--", linewidth=1, label="act on everyone")
    axes.axhline(0, color=GREY, linewidth=1, label="act on nobody")
    highest = max((curve.is_case.mean() for curve in curves), default=0) or 1
    axes.set_ylim(-0.15 * highest, 1.1 * highest)
    add_legend(axes, "best" if len(curves) < 5 else "below")
    caption = f"{source} True positives per sample, less false positives weighted by the "
    caption += "threshold's odds. It holds only at this cohort's prevalence."
    return Panel("decision", "Decision curves", caption, figure)


def net_benefit(is_case: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """The net benefit at thresholds of 0.01 to 0.99, averaged over the repeats in the rows of `scores`."""
    true, false = (
        side.size - np.searchsorted(np.sort(side, axis=None), _THRESHOLDS)
        for side in (scores[:, is_case], scores[:, ~is_case])
    )
    return (true - false * _THRESHOLDS / (1 - _THRESHOLDS)) / scores.size


def _precision_recall(subject: Subject) -> Panel:
    figure, axes = square_axes("Recall", "Precision")
    curves = _curves(subject, subject.validated)
    for rank, curve in enumerate(curves):
        area = curve.held_out.estimate("average_precision", of_class=curve.position).value
        if not np.isnan(area):
            style: dict[str, Any] = {"color": curve.colour, "zorder": 3 - rank / 100, "linewidth": 1.5}
            axes.plot(_RECALLS, _precisions(curve, curve.scores), label=f"{curve.label}: {area:.3f}", **style)
    caption = _source(subject)
    if subject.is_binary and axes.lines:
        guessing = _precisions(curves[0], np.zeros_like(curves[0].scores))[0]
        axes.axhline(guessing, color=GREY, linestyle=":", linewidth=1)
        caption += " The dotted line is the prevalence, which guessing would reach."
    add_legend(axes, "lower left", "Average precision")
    return Panel("precision_recall", "Precision and recall", caption, figure)


def _precisions(curve: _Curve, scores: np.ndarray) -> np.ndarray:
    """The precision at each recall. As for its average, samples are ranked within their stratum only."""
    is_case, strata = curve.is_case, curve.held_out.strata
    heights, weights = [], []
    for row, keys in zip(scores, np.zeros(scores.shape, int) if strata is None else strata, strict=True):
        for key, share in pair_shares(is_case, keys).items():
            precision, recall, _ = precision_recall_curve(is_case[keys == key], row[keys == key])
            heights.append(precision[::-1][np.searchsorted(recall[::-1], _RECALLS)])
            weights.append(share)
    return np.average(heights, axis=0, weights=weights)


def _curves(subject: Subject, split: dict[Candidate, ClassPredictions]) -> list[_Curve]:
    """With two classes a curve for each rival model; with more, one for each class of the winner."""
    if subject.is_binary:
        leading = (subject.winner[0], BASELINE)
        return [
            _Curve(key[0], subject.colour_of(key[0]), split[key], 1, key[0] in leading)
            for key in subject.rivals
            if key in split
        ]
    return curves_by_class(split[subject.winner])


def curves_by_class(held_out: ClassPredictions) -> list[_Curve]:
    names = short_names(held_out.classes, NAME_LENGTH)
    return [
        _Curve(names[position], colour(number), held_out, position, True)
        for position, number in named_classes(held_out).items()
    ]


def _source(subject: Subject, split: str = "out-of-fold") -> str:
    if subject.is_binary:
        return f"{split.capitalize()}, on the feature set {subject.winner[1]}."
    note = class_note(subject.validated[subject.winner])
    return f"{subject.name_of(subject.winner)}, {split}, each class against the rest.{note}"
