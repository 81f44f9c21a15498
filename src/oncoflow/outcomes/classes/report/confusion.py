"""What each model called the samples of each class."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure

from oncoflow.outcomes.classes.predictions import ClassPredictions
from oncoflow.panels import FULL_PAGE, HALF_PAGE, PALE, Panel, new_figure
from oncoflow.report.drawing import short_names
from oncoflow.report.subject import Subject

_NAME_LENGTH = 26
_CELL_INCHES, _LETTER_INCHES = 0.3, 0.068
# More classes leave a cell no room for its count.
_MOST_COUNTED = 32
_ERRORS_LISTED = 25


def confusion_plots(subject: Subject) -> Iterator[Panel]:
    """The winner's matrices, then each other model's on its best feature set."""
    shown = [("out-of-fold", subject.winner, subject.validated)]
    if subject.winner in subject.tested:
        shown.append(("test split", subject.winner, subject.tested))
    best = subject.board.groupby(level="model").head(1).index
    if len(subject.classes) > _MOST_COUNTED:
        yield _commonest_errors(subject)
    else:
        shown += [(candidate[0], candidate, subject.validated) for candidate in best[1:]]
    for name, candidate, split in shown:
        held_out = split[candidate]
        caption = "Out-of-fold." if held_out.cross_validated else "On the test split."
        caption += " Shading is the share of each true class."
        if len(held_out.called) > 1:
            caption += " Counts are means over repeats."
        title = f"Confusion matrix: {subject.name_of(candidate)}" + ", test split" * (
            not held_out.cross_validated
        )
        yield Panel(f"confusion_{name}", title, caption, confusion_matrix(held_out, subject.classes))


def confusion_matrix(held_out: ClassPredictions, classes: list[str]) -> Figure:
    """A class without samples has no row, but it can still be called."""
    size, present = len(classes), np.flatnonzero(held_out.samples_per_class)
    counts = _counts(held_out)[present]
    shares = counts / counts.sum(axis=1, keepdims=True)

    names = heads = short_names(classes, _NAME_LENGTH)
    if size > _MOST_COUNTED:
        return _shaded(shares, names, present)
    margin = _LETTER_INCHES * max(map(len, names))
    if margin > (HALF_PAGE - 0.5 - margin) / size:  # too long to head a column
        heads = [str(number) for number in range(1, size + 1)]
        names = [f"{name} ({head})" for name, head in zip(names, heads, strict=True)]
    figure = new_figure(
        max(0.33 + margin + _CELL_INCHES * size, HALF_PAGE), 0.9 + _CELL_INCHES * len(present)
    )
    axes = figure.subplots()
    for row, called in np.argwhere(counts):
        share, text = shares[row, called], f"{round(counts[row, called], int(counts[row, called] < 100)):g}"
        axes.bar(called, 0.96, 0.96, row - 0.48, color=colormaps["Blues"](0.05 + share / 1.15), clip_on=False)
        axes.text(
            called, row, text, ha="center", va="center", size=8, color="white" if share > 0.6 else "black"
        )
    for row, called in np.argwhere((counts == 0) & (size <= 4)):
        axes.text(called, row, "0", ha="center", va="center", size=8)
    axes.hlines(np.arange(len(present) + 1) - 0.5, -0.5, size - 0.5, PALE, linewidth=0.5, clip_on=False)
    axes.set_xticks(range(size), heads, size=8)
    axes.set_yticks(range(len(present)), [names[position] for position in present], size=8)
    axes.set(xlabel="Predicted", ylabel="True", xlim=(-0.5, size - 0.5), ylim=(len(present) - 0.5, -0.5))
    axes.set_frame_on(False)
    axes.tick_params(length=0)
    return figure


def _counts(held_out: ClassPredictions) -> np.ndarray:
    """True classes x called ones, averaged over repeats."""
    size = held_out.n_classes
    pairs = np.bincount((held_out.labels * size + held_out.called).ravel(), minlength=size**2)
    return pairs.reshape(size, size) / len(held_out.called)


def _shaded(shares: np.ndarray, names: list[str], present: np.ndarray) -> Figure:
    figure = new_figure(FULL_PAGE, 1.2 + 0.1 * len(present))
    axes = figure.subplots()
    # On a root scale, a single error in a large class still shows.
    image = axes.imshow(
        np.ma.masked_equal(shares, 0), "YlGnBu", PowerNorm(0.5, 0, 1), aspect="auto", interpolation="none"
    )
    marked = np.arange(4, len(names), 5)
    axes.set_xticks(marked, list(map(str, marked + 1)), size=7)
    axes.set_yticks(range(len(present)), [f"{names[at]} ({at + 1})" for at in present], size=6)
    axes.vlines(marked + 0.5, -0.5, len(present) - 0.5, PALE, linewidth=0.3)
    axes.hlines(np.arange(4.5, len(present), 5), -0.5, len(names) - 0.5, PALE, linewidth=0.3)
    axes.set(xlabel="Predicted, by number", ylabel="True")
    axes.tick_params(length=0)
    figure.colorbar(image, location="top", shrink=0.5, aspect=30, pad=0.01, ticks=[0, 0.05, 0.2, 0.5, 1])
    return figure


def _commonest_errors(subject: Subject) -> Panel:
    held_out = subject.validated[subject.winner]
    errors = _counts(held_out) * (1 - np.eye(held_out.n_classes))
    pairs = sorted(zip(*errors.nonzero(), strict=True), key=lambda pair: -errors[pair])
    table = pd.DataFrame(
        [
            (
                subject.classes[true],
                subject.classes[called],
                count,
                f"{count / held_out.samples_per_class[true]:.0%}",
            )
            for true, called in pairs[:_ERRORS_LISTED]
            for count in [errors[true, called]]
        ],
        columns=["True class", "Called", "Samples", "Share of the true class"],
    )
    caption = (
        f"{subject.name_of(subject.winner)}, out-of-fold. These are {table['Samples'].sum():.0f} of its "
        f"{errors.sum():.0f} errors; predictions.csv has every call of every model."
    )
    return Panel("commonest_errors", "The commonest errors", caption, table)
