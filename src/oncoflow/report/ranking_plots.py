"""The candidates' scores beside each other, and the best beside chance."""

from collections.abc import Iterator

import numpy as np
from matplotlib.ticker import MaxNLocator

from oncoflow.panels import FULL_PAGE, GREY, HALF_PAGE, Panel, new_figure
from oncoflow.report.drawing import add_legend, short
from oncoflow.report.subject import Subject

_MOST_INTERVALS = 30


def interval_plot(subject: Subject) -> Panel:
    board, metric, name = subject.board.head(_MOST_INTERVALS), subject.metric, subject.metric_name
    figure = new_figure(FULL_PAGE, 0.9 + 0.21 * len(board))
    axes = figure.subplots()
    rows = np.arange(len(board))
    colours = [subject.colour_of(model) for model, _ in board.index]
    axes.hlines(rows, board[f"{metric}_low"], board[f"{metric}_high"], colors=colours)
    axes.scatter(board[metric], rows, c=colours, s=22, zorder=3)
    caption = f"Cross-validated {name} with 95% intervals. A model has the same colour in the curves below."
    if subject.tested:
        axes.scatter(board[f"test_{metric}"], rows, c="black", marker="x", s=18, linewidths=0.9, zorder=4)
        caption += " Crosses mark the test split."
    if board[f"{metric}_low"].min() < 0.55:
        axes.axvline(0.5, color=GREY, linestyle=":")
    axes.set_yticks(rows, [short(subject.name_of(candidate), 40) for candidate in board.index])
    axes.set(ylim=(len(board) - 0.4, -0.6), xlabel=name)
    axes.grid(axis="x", alpha=0.25)
    return Panel(metric, f"{name} of the leading candidates", caption, figure)


def permutation_plot(subject: Subject) -> Iterator[Panel]:
    if not subject.training.permuted_scores:
        return
    figure = new_figure(HALF_PAGE, 2.6)
    axes = figure.subplots()
    counts, edges = np.histogram(subject.training.permuted_scores, np.linspace(0, 1, 101))
    axes.bar(edges[:-1], counts, width=0.01, align="edge", color=GREY, label="shuffled labels")
    axes.yaxis.set_major_locator(MaxNLocator(5, integer=True))
    axes.axvline(subject.board[subject.metric].iloc[0], color="black", label="true labels")
    axes.set(
        xlim=(min(0.3, *subject.training.permuted_scores), 1.01),
        xlabel=f"Best {subject.metric_name}",
        ylabel="Refits",
    )
    add_legend(axes, "best")
    caption = "Each refit repeats folds, markers, tuning and the choice of the best model on shuffled labels."
    yield Panel("permutation", "Permutation test", caption, figure)
