"""Matplotlib, made safe for threads and for users' text, with the same bytes for the same figure."""

import io
import re
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogFormatter, NullFormatter

from oncoflow.panels import new_figure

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
    "legend.frameon": False,
    "savefig.dpi": 150,
}
_LOCK = threading.RLock()
_MOST_VECTOR_POINTS = 2000
_MOST_LEGEND_ROWS = 17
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
        for axes in figure.axes:
            _fit_for_svg(axes)
        # Left to savefig, the layout would cost a whole further drawing.
        if figure.axes and (layout := figure.get_layout_engine()):
            layout.execute(figure)
            figure.set_layout_engine(None)
        figure.savefig(text, format="svg", metadata={"Date": None, "Creator": None})
    return _NOT_XML.sub(" ", text.getvalue())


def square_axes(x_label: str, y_label: str) -> tuple[Figure, Axes]:
    """A figure whose axes both run from 0 to 1."""
    figure = new_figure(5.2, 4.2)
    return figure, figure.add_subplot(xlim=(-0.01, 1.01), ylim=(-0.01, 1.01), xlabel=x_label, ylabel=y_label)


def add_legend(axes: Axes, place: str, title: str | None = None) -> None:
    """A legend at one of matplotlib's places, or "outside"; a long one always goes outside."""
    # Left to itself, matplotlib would drop a class whose name starts with an underscore.
    drawn: list[Any] = [*axes.containers, *axes.lines, *axes.collections]
    named = [artist for artist in drawn if not artist.get_label().startswith("_child")]
    options: dict[str, Any] = {"loc": place, "frameon": True, "edgecolor": "none", "framealpha": 0.7}
    if place == "outside" or len(named) > 10:
        options = {"loc": "upper left", "bbox_to_anchor": (1, 1), "fontsize": 7}
    named = named[:_MOST_LEGEND_ROWS]
    axes.legend(
        named, [str(artist.get_label()) for artist in named], title=title, title_fontsize=8, **options
    )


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


def _fit_for_svg(axes: Axes) -> None:
    for axis in (axes.xaxis, axes.yaxis):
        # A logarithmic axis labels its ticks in mathtext, which is off.
        if isinstance(axis.get_major_formatter(), LogFormatter):
            axis.set_major_formatter("{x:g}")
            axis.set_minor_formatter(NullFormatter())
    if sum(len(np.asarray(points.get_offsets())) for points in axes.collections) > _MOST_VECTOR_POINTS:
        for points in axes.collections:
            points.set_rasterized(True)
