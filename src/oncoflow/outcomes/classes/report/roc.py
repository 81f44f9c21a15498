"""ROC curves, with bands from resampling patients."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from oncoflow.outcomes.classes.predictions import ClassPredictions
from oncoflow.panels import GREY, MOST_CLASSES_SHOWN, PALE, colour
from oncoflow.report.drawing import NAME_LENGTH, add_legend, short, short_names, square_axes
from oncoflow.statistics.metrics import judged_classes, pair_shares

_FALSE_POSITIVE_RATES = np.linspace(0, 1, 201)
_RESAMPLES = 200
_HARDEST = 6


def named_classes(held_out: ClassPredictions) -> dict[int, int]:
    """The positions of the classes that plots name, and their colours. Of many, the hardest few."""
    positions = judged_classes(held_out.labels, held_out.n_classes)
    if held_out.n_classes <= MOST_CLASSES_SHOWN:
        return {position: position for position in positions}
    positions.sort(key=lambda position: held_out.estimate("average_precision", of_class=position).value)
    return {position: number for number, position in enumerate(positions[:_HARDEST])}


def class_note(held_out: ClassPredictions) -> str:
    """For the caption of a plot of `named_classes`."""
    is_whole = held_out.n_classes <= MOST_CLASSES_SHOWN
    return "" if is_whole else " Only the classes with the lowest average precision are named."


def class_curves(held_out: ClassPredictions) -> Figure:
    """Each class against the rest."""
    figure, axes = _unit_square()
    names = short_names(held_out.classes, NAME_LENGTH)
    named = named_classes(held_out)
    for position in sorted(set(judged_classes(held_out.labels, held_out.n_classes)) - named.keys()):
        rates, heights = np.r_[0, _FALSE_POSITIVE_RATES], np.r_[0, _sensitivities(held_out, [position])[0]]
        axes.plot(rates, heights, color=PALE, linewidth=0.5)
    for position, number in named.items():
        label = f"{names[position]}: {held_out.estimate('auc', of_class=position).value:.3f}"
        _draw(axes, _sensitivities(held_out, [position])[0], number if held_out.n_classes > 2 else 0, label)
    add_legend(axes, "lower right", "AUC")
    return figure


def overlaid_curves(candidates: dict[str, ClassPredictions], *, banded: Sequence[str], seed: int) -> Figure:
    """A curve for each named candidate, macro-averaged beyond two classes, and a 95% band for some."""
    figure, axes = _unit_square()
    for number, (name, held_out) in enumerate(candidates.items()):
        positions = judged_classes(held_out.labels, held_out.n_classes)
        if not positions:
            continue
        curve = _sensitivities(held_out, positions)[0]
        _draw(axes, curve, number, f"{short(name, 36)}: {held_out.score:.3f}")
        if name in banded:
            rng = np.random.default_rng(seed)
            weights = rng.exponential(size=(_RESAMPLES, held_out.n_patients))[:, held_out.patients]
            limits = np.quantile(_sensitivities(held_out, positions, weights), [0.025, 0.975], axis=0)
            widening = np.sqrt(held_out.estimate("auc").inflation)
            low, high = (curve + widening * (limits - curve)).clip(0, 1)
            axes.fill_between(_FALSE_POSITIVE_RATES, low, high, color=colour(number), alpha=0.14, linewidth=0)
    add_legend(axes, "lower right", "AUC")
    return figure


def _unit_square() -> tuple[Figure, Axes]:
    figure, axes = square_axes("1 - specificity", "Sensitivity")
    axes.plot([0, 1], [0, 1], color=GREY, linestyle=":", linewidth=1)
    return figure, axes


def _draw(axes: Axes, curve: np.ndarray, number: int, label: str) -> None:
    style: dict[str, Any] = {
        "color": colour(number),
        "linestyle": "-" if number < 8 else "--",
        "zorder": 3 - number / 100,
    }
    axes.plot(np.r_[0, _FALSE_POSITIVE_RATES], np.r_[0, curve], label=label, linewidth=1.5, **style)


def _sensitivities(
    held_out: ClassPredictions, positions: Sequence[int], weights: np.ndarray | None = None
) -> np.ndarray:
    """For each row of sample weights, the curve's height at each rate, averaged over repeats and classes."""
    weights = np.ones((1, len(held_out.labels))) if weights is None else weights
    curves = []
    for position in positions:
        is_case = held_out.labels == position
        for probabilities, given in held_out.repeats:
            strata = np.zeros(len(is_case), dtype=int) if given is None else given
            # As for the AUC, samples are ranked within their stratum only.
            parts = [
                share * _heights(is_case[rows], probabilities[rows, position], weights[:, rows])
                for key, share in pair_shares(is_case, strata).items()
                for rows in [strata == key]
            ]
            curves += [np.sum(parts, axis=0)] if parts else []
    return np.mean(curves, axis=0) if curves else np.full((len(weights), len(_FALSE_POSITIVE_RATES)), np.nan)


def _heights(is_case: np.ndarray, scores: np.ndarray, weights: np.ndarray) -> np.ndarray:
    order = np.argsort(-scores, kind="stable")
    last_of_tie = np.r_[np.diff(scores[order]) != 0, True]
    found, raised = (
        (weights * side)[:, order].cumsum(axis=1)[:, last_of_tie] for side in (is_case, ~is_case)
    )
    return np.array(
        [
            np.interp(_FALSE_POSITIVE_RATES, np.append(0, false / false[-1]), np.append(0, true / true[-1]))
            for true, false in zip(found, raised, strict=True)
        ]
    )
