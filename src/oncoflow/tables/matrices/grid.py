"""A table as numbers, with its few other cells kept beside them."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import PurePath
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from oncoflow.errors import InputError
from oncoflow.tables.files.binary import as_text
from oncoflow.tables.files.censoring import censored_pattern
from oncoflow.tables.files.exports import PLAIN, Export
from oncoflow.tables.files.rows import holds
from oncoflow.tables.files.spelling import NO_MEASUREMENT, NumberStyle, composed

NUMBER, GAP, CENSORED, WORD = range(4)
_GAPS = pa.array(sorted(NO_MEASUREMENT))
# Letters and then a digit, as in cg00000029: no number or detection limit starts so.
_ACCESSION = "^[a-z]+[0-9]"


class Cells(NamedTuple):
    """Cells whose text is kept. Each is of one of the four kinds above."""

    rows: np.ndarray
    columns: np.ndarray
    kinds: np.ndarray
    texts: pa.Array

    def only(self, kept: np.ndarray) -> "Cells":
        return Cells(self.rows[kept], self.columns[kept], self.kinds[kept], self.texts.filter(pa.array(kept)))

    @staticmethod
    def joined(parts: Sequence["Cells"]) -> "Cells":
        rows, columns, kinds, texts = zip(*parts, strict=True)
        text = pa.concat_arrays([part.cast(pa.large_string()) for part in texts])
        return Cells(np.concatenate(rows), np.concatenate(columns), np.concatenate(kinds), text)


def interpret(texts: pa.Array, style: NumberStyle) -> tuple[np.ndarray, np.ndarray]:
    """The kind of each stripped cell, and its value, which is NaN for all but numbers."""
    plain, values = _plain_numbers(texts, style)
    kinds, unsure = np.full(len(texts), NUMBER, np.int8), np.flatnonzero(~plain)
    values[unsure], lowered = np.nan, pc.utf8_lower(texts.take(unsure))
    kinds[unsure] = np.where(holds(pc.is_in(lowered, _GAPS)), GAP, WORD)
    # The patterns below take longer to compile than a block of ids and gaps takes to read.
    doubtful = (kinds[unsure] == WORD) & ~holds(pc.match_substring_regex(lowered, _ACCESSION))
    if not doubtful.any():
        return kinds, values
    unsure, lowered = unsure[doubtful], lowered.filter(doubtful)
    kinds[unsure[holds(pc.match_substring_regex(lowered, censored_pattern(style)))]] = CENSORED
    numeric = pc.match_substring_regex(lowered, f"^(?:{style.pattern}|[+-]?inf(?:inity)?)$")
    digits = pc.replace_substring_regex(lowered.filter(numeric), f"^\\+|[{style.groupers}]", "")
    digits = pc.replace_substring(pc.replace_substring(digits, style.decimal, "."), "\u2212", "-")
    numbers = unsure[holds(numeric)]
    kinds[numbers], values[numbers] = NUMBER, digits.cast(pa.float64()).to_numpy()
    return kinds, values


def _plain_numbers(texts: pa.Array, style: NumberStyle) -> tuple[np.ndarray, np.ndarray]:
    """Which cells are numbers without grouping or a sign of plus, and the values of those."""
    if style.decimal == ".":
        # Nearly always these are the cells with a digit at either end, which is far quicker to see.
        offsets = np.frombuffer(texts.buffers()[1], np.int32)[texts.offset : texts.offset + len(texts) + 1]
        text = np.frombuffer(texts.buffers()[2] or b" ", np.uint8)
        first, last = text.take(offsets[:-1], mode="clip"), text.take(offsets[1:] - 1, mode="clip")
        plain = (
            ((first - ord("0") < 10) | (first == ord("-"))) & (last - ord("0") < 10) & (np.diff(offsets) > 0)
        )
        with suppress(pa.ArrowInvalid):
            return plain, _cast(texts, plain)
    plain = holds(
        pc.match_substring_regex(texts, f"^-?[0-9]+(?:[{style.decimal}][0-9]*)?(?:[eE][+-]?[0-9]+)?$")
    )
    return plain, _cast(pc.replace_substring(texts, ",", "."), plain)


def _cast(texts: pa.Array, wanted: np.ndarray) -> np.ndarray:
    """The values of the wanted cells, among zeros. Marking the others as null spares two copies."""
    valid = pa.py_buffer(np.packbits(np.pad(wanted, (texts.offset, 0)), bitorder="little"))
    masked = pa.Array.from_buffers(texts.type, len(texts), [valid, *texts.buffers()[1:]], offset=texts.offset)
    return np.frombuffer(masked.cast(pa.float64()).buffers()[1], float, len(texts))


@dataclass(frozen=True)
class Grid:
    """The rows under a header. `values` holds their numbers, with NaN for every other cell.

    `cells` keeps every word, and every cell of the `verbatim` columns, which may hold ids such as 007.
    `place` names a row in a message. The last three fields are as in `TableHead`.
    """

    where: str
    header: list[str]
    values: np.ndarray
    cells: Cells
    verbatim: list[int]
    place: Callable[[int], str]
    style: NumberStyle
    export: Export = PLAIN
    above: str = ""
    first_measured: int = 0

    @property
    def name(self) -> str:
        return PurePath(self.where).name

    @property
    def height(self) -> int:
        return len(self.values)

    @cached_property
    def words(self) -> Cells:
        return self.cells.only(self.cells.kinds == WORD)

    def with_gaps(self, words: Sequence[str]) -> "Grid":
        """The grid in which these words, in any case, are missing values."""
        if not words:
            return self
        is_gap = holds(pc.is_in(pc.utf8_lower(self.cells.texts), pa.array(words)))
        return replace(self, cells=self.cells._replace(kinds=np.where(is_gap, GAP, self.cells.kinds)))

    def column(self, position: int) -> list[str]:
        """The text of a verbatim column, '' where blank."""
        if position not in self._columns:
            cells = self.cells.only(self.cells.columns == position)
            self._columns[position] = _spread(cells.texts, cells.rows, self.height)
        return self._columns[position].copy()

    @cached_property
    def _columns(self) -> dict[int, list[str]]:
        return {}

    def row(self, position: int) -> list[str]:
        """The words of a row, '' for its other cells."""
        cells = self.words.only(self.words.rows == position)
        return _spread(cells.texts, cells.columns, len(self.header))

    def has_text_of(self, other: "Grid") -> bool:
        """Whether the two differ in their numbers alone, and those are all that they measure."""
        return (
            (self.header, self.height) == (other.header, other.height)
            and all(map(np.array_equal, self.cells[:2], other.cells[:2]))
            and self.cells.texts.equals(other.cells.texts)
            and not ((self.cells.kinds == CENSORED).any() or np.isinf(self.values).any())
        )

    def numbers(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """The numbers in the rows and columns that two masks mark: a view, where each marks one run."""
        kept_rows, kept_columns = _run(rows), _run(columns)
        if isinstance(kept_rows, slice) or isinstance(kept_columns, slice):
            return self.values[kept_rows, kept_columns]
        return self.values[np.ix_(kept_rows, kept_columns)]


def frame_grid(frame: pd.DataFrame, where: str, verbatim: list[int], dtype: type) -> Grid:
    """A typed table as a grid. Its text columns are verbatim too."""
    if frame.empty:
        raise InputError(f"{where} is empty.")
    is_numeric = np.array([column.kind in "iuf" for column in frame.dtypes])
    numbers = np.empty(frame.shape, dtype)
    numbers[:, is_numeric] = frame.iloc[:, is_numeric].to_numpy(dtype, na_value=np.nan)
    verbatim, cells = sorted({*verbatim, *np.flatnonzero(~is_numeric).tolist()}), []
    for column in verbatim:
        texts = pc.utf8_trim_whitespace(pa.array(as_text(frame.iloc[:, column]), pa.string()))
        kinds, numbers[:, column] = interpret(texts, NumberStyle())
        cells.append(Cells(np.arange(len(frame)), np.full(len(frame), column), kinds, texts))
    header = [str(name).strip() for name in frame.columns]
    return Grid(
        where,
        header,
        numbers,
        Cells.joined(cells),
        verbatim,
        lambda row: f"{where}, row {row + 1}",
        NumberStyle(),
    )


def _run(mask: np.ndarray) -> slice | np.ndarray:
    marked = np.flatnonzero(mask)
    return (
        slice(marked[0], marked[-1] + 1) if len(marked) and marked[-1] - marked[0] < len(marked) else marked
    )


def _spread(texts: pa.Array, positions: np.ndarray, length: int) -> list[str]:
    spread = np.full(length, "", dtype=object)
    spread[positions] = texts.to_numpy(zero_copy_only=False)
    return spread.tolist() if pc.all(pc.string_is_ascii(texts)).as_py() else list(map(composed, spread))
