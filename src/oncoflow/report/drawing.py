"""Matplotlib, made safe for threads and for users' text, with the same bytes for the same figure."""

import io
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib as mpl
from matplotlib.figure import Figure

GREY = "#8A939B"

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
        figure.savefig(text, format="svg", metadata={"Date": None, "Creator": None})
    return text.getvalue()


def short(name: object, limit: int = 28) -> str:
    """A user's name for something, cut to fit a plot."""
    text = "".join(character if character.isprintable() else " " for character in str(name))
    return text if len(text) <= limit else f"{text[: limit // 2]}…{text[1 - limit // 2 :]}"
