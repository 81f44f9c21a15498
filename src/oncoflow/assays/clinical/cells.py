"""A column's cells as numbers, and back.

A number stands under the column's name, and a word as a 1 under `NAME=word`. No cell's coding depends on
the other cells, so a name means the same in every file.
"""

import numpy as np
import pandas as pd

from oncoflow.tables.files.censoring import censored_value, is_censored
from oncoflow.tables.files.spelling import NO_MEASUREMENT, NumberStyle

Cell = float | str
# No treatment may be `none`, and a receptor `-`. The other words for a gap are never a level.
_GAPS = NO_MEASUREMENT - {"none", "-", "\u2013"}


def folded(text: str) -> str:
    return " ".join(text.split()).casefold()


def cell_of(text: str) -> Cell:
    """A number, a gap, or else a word whose case and spacing no longer matter."""
    if folded(text) in _GAPS:
        return np.nan
    number = pd.to_numeric(text.replace("\u2212", "-"), errors="coerce")
    return float(number) if np.isfinite(number) else folded(text)


def level_of(cell: Cell) -> str:
    return cell if isinstance(cell, str) else f"{cell:.12g}"


def number_of(cell: Cell) -> float | None:
    """What a cell says in a numeric column: `>89` is about 89, and `n.d.` a gap. None for any other word."""
    if not isinstance(cell, str):
        return cell
    if is_censored(cell):
        return censored_value(cell, NumberStyle())
    return np.nan if cell in NO_MEASUREMENT else None


def words_under(name: str, columns: pd.Index) -> list[str]:
    return [column.removeprefix(f"{name}=") for column in columns if column.startswith(f"{name}=")]


def encoded(name: str, cells: pd.Series) -> pd.DataFrame:
    words = sorted({cell for cell in cells if isinstance(cell, str)})
    numbers = cells.mask(cells.isin(words)).astype(float)
    columns = {f"{name}={word}": (cells == word).astype(float).where(cells.notna()) for word in words}
    return pd.DataFrame(columns if words and numbers.isna().all() else {name: numbers} | columns)


def decoded(name: str, values: pd.DataFrame) -> pd.Series:
    """The inverse of `encoded`. A sample with no level, or with several, has a gap."""
    cells = values.reindex(columns=[name])[name].to_numpy(dtype=object, copy=True)
    if words := words_under(name, values.columns):
        marks = values[[f"{name}={word}" for word in words]].to_numpy() == 1
        levels, counts = np.array([cell_of(word) for word in words], dtype=object), marks.sum(axis=1)
        cells = np.select([counts == 0, counts == 1], [cells, levels[marks.argmax(axis=1)]], np.nan)
    return pd.Series(cells, index=values.index, dtype=object)
