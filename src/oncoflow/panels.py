"""A titled plot or table. Assays and models describe themselves in panels; the report lays them out."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

# Okabe and Ito's palette, which colour-blind readers can tell apart.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999999")
GREY, PALE = "#8A939B", "#BBBBBB"
# In inches. A figure of the first width fills an A4 page; two of the second print side by side.
FULL_PAGE, HALF_PAGE = 7.3, 4.0
# Beyond this many classes, a plot or table has no room for a colour or a column for each.
MOST_CLASSES_SHOWN = 12


@dataclass(frozen=True)
class Panel:
    """`name` is the stem of the saved figure's file; `title` and `caption` are plain text."""

    name: str
    title: str
    caption: str
    content: Figure | pd.DataFrame


def new_figure(width: float = 6.0, height: float = 4.0) -> Figure:
    """An empty figure, sized in inches, that pyplot's global state never sees.

    It is no wider than a page, since shrinking it afterwards would shrink its text.
    """
    from matplotlib.figure import Figure

    return Figure(figsize=(min(width, FULL_PAGE), height), layout="constrained")


def colour(position: int) -> str:
    """The colour of the class or curve at this position."""
    return _COLOURS[position % len(_COLOURS)]
