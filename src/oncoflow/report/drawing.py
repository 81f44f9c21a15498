"""Matplotlib, made safe for threads and for users' text, with the same bytes for the same figure."""

import io
import re
import textwrap
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, cast

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FixedFormatter, FuncFormatter, LogFormatter, NullFormatter

from oncoflow.panels import HALF_PAGE, new_figure

_STYLE: dict[Any, Any] = {
    "svg.hashsalt": "oncoflow",
    # Text stays text: smaller files, any script, and labels that can be edited for a paper.
    "svg.fonttype": "none",
    "text.parse_math": False,
    "font.size": 9,
    "font.sans-serif": ["DejaVu Sans", "Verdana", "Arial"],
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 9.5,
    "legend.fontsize": 8,
    "legend.title_fontsize": 8,
    "legend.frameon": False,
    "savefig.dpi": 150,
}
_LOCK = threading.RLock()
_MOST_VECTOR_POINTS = 2000
_MOST_LEGEND_ROWS, _MOST_INNER_ROWS, _LONGEST_INNER_LABEL = 17, 8, 24
# What matplotlib calls an artist without a label, and the parts of an error bar.
_UNNAMED = ("_child", "_nolegend_")
_BELOW = "legend-below"
# Of a name in a legend, or beside an axis.
NAME_LENGTH = 42
_FONTS = "'DejaVu Sans', 'Verdana', 'Arial', sans-serif"
_TAG, _INDENT = re.compile(r"<[^>]+>"), re.compile(r">\n *<")
_COORDINATES = re.compile(r'\b(?:d|x|y)="[^"]*"')
_FINE_DIGITS = re.compile(r"(\.\d\d)\d+")
_REDUNDANT = re.compile(rf'(?<=<g) id="\w+_\d+"| transform="rotate\(-?0 [^"]*"|; font-family: {_FONTS}')
_NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


@contextmanager
def drawing() -> Iterator[None]:
    """Hold matplotlib's global settings, set to ours, while figures are built or saved."""
    with _LOCK, mpl.rc_context(), warnings.catch_warnings():
        mpl.rcdefaults()
        mpl.rcParams.update(_STYLE)
        # The viewer draws the text, with fonts of its own.
        warnings.filterwarnings("ignore", message="Glyph .* missing from")
        yield


def figure_svg(figure: Figure) -> str:
    """The figure as an SVG document."""
    text = io.StringIO()
    with drawing():
        _move_large_legend(figure)
        for axes in figure.axes:
            _fit_for_svg(axes)
        # Left to savefig, the layout would cost a whole further drawing.
        if figure.axes and (layout := figure.get_layout_engine()):
            layout.execute(figure)
            figure.set_layout_engine(None)
        figure.savefig(text, format="svg", metadata={"Date": None, "Creator": None})
    return _compact(_NOT_XML.sub(" ", text.getvalue()))


def square_axes(x_label: str, y_label: str) -> tuple[Figure, Axes]:
    """A figure whose axes both run from 0 to 1."""
    figure = new_figure(HALF_PAGE, 3.5)
    return figure, figure.add_subplot(xlim=(-0.01, 1.01), ylim=(-0.01, 1.01), xlabel=x_label, ylabel=y_label)


def add_legend(axes: Axes, place: Any, title: str | None = None) -> None:
    """A legend at one of matplotlib's places, or "below". A large one goes below when the figure is saved."""
    # Left to itself, matplotlib would drop a class whose name starts with an underscore.
    drawn: list[Any] = [*axes.containers, *axes.lines, *axes.collections]
    named = [artist for artist in drawn if not artist.get_label().startswith(_UNNAMED)][:_MOST_LEGEND_ROWS]
    labels = [str(artist.get_label()) for artist in named]
    if place == "below":
        _legend_below(cast(Figure, axes.figure), named, labels, title)
    else:
        axes.legend(named, labels, title=title, loc=place, frameon=True, edgecolor="none", framealpha=0.7)


def short(name: object, limit: int = 28) -> str:
    """A user's name for something, cut to fit a plot."""
    text = " ".join(str(name).split())
    return text if len(text) <= limit else f"{text[: limit // 2]}…{text[1 - limit // 2 :]}"


def short_names(names: Sequence[object], limit: int) -> list[str]:
    """Names cut to the limit, or as little above it as tells them apart; failing that, numbered."""
    for length in range(limit, 2 * limit, 2):
        cut = [short(name, length) for name in names]
        if len(set(cut)) == len(cut):
            return cut
    return [f"{number}. {short(name, limit)}" for number, name in enumerate(names, 1)]


def _legend_below(figure: Figure, handles: Sequence[Any], labels: list[str], title: str | None) -> None:
    """In as many columns as fit. The figure grows, so that the plot keeps its size."""
    labels = _within(labels, NAME_LENGTH + 10)
    columns = max(int(figure.get_figwidth() / (0.45 + 0.07 * max(map(len, labels), default=0))), 1)
    figure.set_figheight(figure.get_figheight() + 0.17 * (-(-len(labels) // columns) + bool(title)))
    figure.legend(
        handles, labels, title=title, loc="outside lower center", ncols=columns, columnspacing=1
    ).set_gid(_BELOW)


def _move_large_legend(figure: Figure) -> None:
    """Users' names can make any legend large enough to hide the plot, or to run off the figure."""
    for legend in [*figure.legends, *filter(None, (axes.get_legend() for axes in figure.axes))]:
        labels = [text.get_text() for text in legend.get_texts()]
        is_large = len(labels) > _MOST_INNER_ROWS or max(map(len, labels), default=0) > _LONGEST_INNER_LABEL
        if is_large and legend.get_gid() != _BELOW:
            legend.remove()
            _legend_below(figure, legend.legend_handles, labels, legend.get_title().get_text())


def _within(labels: list[str], limit: int) -> list[str]:
    return short_names(labels, limit) if any(len(label) > limit for label in labels) else labels


def _compact(svg: str) -> str:
    """The same picture in about half the bytes. Only tags change, so users' text stays as it is."""

    def compact_tag(tag: re.Match[str]) -> str:
        rounded = _COORDINATES.sub(lambda given: _FINE_DIGITS.sub(r"\1", " ".join(given[0].split())), tag[0])
        return _REDUNDANT.sub("", rounded)

    svg = _TAG.sub(compact_tag, _INDENT.sub("><", svg))
    return svg.replace("<svg ", f'<svg font-family="{_FONTS}" ', 1)


def _fit_for_svg(axes: Axes) -> None:
    for axis in (axes.xaxis, axes.yaxis):
        if len(label := axis.label.get_text()) > 1.2 * NAME_LENGTH:
            axis.label.set_text(textwrap.fill(label, NAME_LENGTH, max_lines=3, placeholder="…"))
        # A logarithmic axis labels its ticks in mathtext, which is off.
        if isinstance(axis.get_major_formatter(), LogFormatter):
            axis.set_major_formatter("{x:g}")
            axis.set_minor_formatter(NullFormatter())
        # Ticks that were given names.
        elif isinstance(formatter := axis.get_major_formatter(), FuncFormatter | FixedFormatter):
            labels = formatter.format_ticks(list(places := axis.get_majorticklocs()))
            if (cut := _within(labels, NAME_LENGTH)) != labels:
                axis.set_ticks(places, cut)
    if sum(len(np.asarray(points.get_offsets())) for points in axes.collections) > _MOST_VECTOR_POINTS:
        for points in axes.collections:
            points.set_rasterized(True)
