"""The rows under a table's header, as text, in blocks of a few megabytes."""

import io
import re
from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import chain, islice
from typing import NamedTuple, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from oncoflow.errors import InputError
from oncoflow.tables.files import limits
from oncoflow.tables.files.head import TableHead
from oncoflow.tables.files.source import open_quote, records
from oncoflow.tables.files.streams import bounded_lines

BLOCK_CHARACTERS = 2 * limits.MB
_MOST_PADDING = 2**22
_Block = TypeVar("_Block", bound=tuple)


class Rows(NamedTuple):
    """Rows that are not blank. `cells` has them stripped, one row after another, each as wide as the header.

    For each row, `lines` gives its line, `counts` how many cells it had, and `is_lone` whether only its
    first is filled. `last_line` is how far the file has been read.
    """

    cells: pa.Array
    lines: np.ndarray
    counts: np.ndarray
    is_lone: np.ndarray
    last_line: int


def holds(test: pa.Array) -> np.ndarray:
    """Arrow's booleans as a mask."""
    return test.to_numpy(zero_copy_only=False)


def one_ahead(blocks: Generator[_Block, None, None]) -> Iterator[_Block]:
    """Another thread makes the next block while this one is used. Arrow and NumPy let both run."""
    with closing(blocks), ThreadPoolExecutor(1) as thread:
        coming = thread.submit(next, blocks, None)
        while block := coming.result():
            coming = thread.submit(next, blocks, None)
            yield block


def row_blocks(head: TableHead) -> Iterator[Rows]:
    """A row that is longer than the header is refused, and a shorter one is padded."""
    return one_ahead(_row_blocks(head))


def _row_blocks(head: TableHead) -> Generator[Rows, None, None]:
    width, place = len(head.header), head.source.place
    for lines, split in _split(head):
        cells, bounds = split.values, split.offsets.to_numpy()
        extents = _extents(cells, bounds)
        for row in np.flatnonzero(extents > width)[:1]:
            raise uneven_row(place(lines[row]), extents[row], width)
        kept = extents > 0
        starts, counts = bounds[:-1][kept], np.diff(bounds)[kept]
        if len(starts) * width > len(cells) + _MOST_PADDING:
            raise InputError(
                f"{place(lines[0])}: most rows are far shorter than the header. Is it one table?"
            )
        if not kept.all() or (counts != width).any():
            columns = np.arange(width)
            cells = cells.take(
                pa.array((starts[:, None] + columns).ravel(), mask=(columns >= counts[:, None]).ravel())
            )
        yield Rows(cells.fill_null(""), lines[kept], counts, extents[kept] == 1, lines[-1])


def uneven_row(place: str, cells: int, width: int) -> InputError:
    cause = (
        "The file is truncated or a cell was lost. Download it again, or write NA for a missing value."
        if cells < width
        else "A cell holds an unquoted separator or decimal comma, or a column lacks a name. Mend the line."
    )
    return InputError(f"{place} has {cells} cell(s) where the header has {width}. {cause}")


def _extents(cells: pa.Array, bounds: np.ndarray) -> np.ndarray:
    """How many cells each row has, up to its last filled one."""
    lengths = pc.binary_length(cells).to_numpy()
    if lengths[bounds[1:] - 1].all():
        return np.diff(bounds)
    filled = np.append(-1, np.flatnonzero(lengths > 0))
    return filled[np.searchsorted(filled, bounds[1:]) - 1] + 1 - bounds[:-1]


def _split(head: TableHead) -> Iterator[tuple[np.ndarray, pa.ListArray]]:
    """Each row's line and stripped cells. Arrow's CSV reader takes no ragged rows, nor a million columns."""
    blocks, line = _blocks(head), head.skipped_lines
    for block in blocks:
        if head.delimiter == " " or (rows := _split_in_place(block, head.delimiter)) is None:
            yield from _split_quoted(chain([block], blocks), head, line)
            return
        yield np.arange(len(rows)) + line + 1, rows
        line += len(rows)


def _split_in_place(block: str, delimiter: str) -> pa.ListArray | None:
    """A row for each line, or None if its quotation marks need a parser.

    The marks around each cell become spaces, which stripping then removes.
    """
    text = np.frombuffer(bytearray(block if block.endswith("\n") else block + "\n", "utf-8"), np.uint8)
    is_break = text == ord("\n")
    ends = np.flatnonzero(is_break | (text == ord(delimiter)))
    breaks = np.flatnonzero(is_break)
    if '"' in block:
        quotes = np.flatnonzero(text == ord('"'))
        around = np.append(text[quotes[::2] - 1], text[quotes[1::2] + 1])
        if (quotes.searchsorted(breaks) % 2).any() or not np.isin(around, [ord(delimiter), ord("\n")]).all():
            return None
        opens, closes = ends.searchsorted(quotes).reshape(-1, 2).T
        if (opens != closes).any():
            ends = ends[quotes.searchsorted(ends) % 2 == 0]
        text[quotes] = ord(" ")
    text[ends] = ord(" ")
    offsets = np.zeros(len(ends) + 1, np.int32)
    np.add(ends, 1, out=offsets[1:], casting="unsafe")
    cells = pa.StringArray.from_buffers(len(ends), pa.py_buffer(offsets), pa.py_buffer(text))
    strip = pc.ascii_trim_whitespace if block.isascii() else pc.utf8_trim_whitespace
    return pa.ListArray.from_arrays(np.append(0, ends.searchsorted(breaks) + 1), strip(cells))


def _split_quoted(
    blocks: Iterator[str], head: TableHead, line: int
) -> Iterator[tuple[np.ndarray, pa.ListArray]]:
    width, delimiter = len(head.header), head.delimiter
    # A quotation mark that is never closed swallows this last, blank row, and so gives itself away.
    lines = chain(chain.from_iterable(map(io.StringIO, blocks)), ["\n", delimiter * width])
    rows = records(lines, delimiter, head.source, line, strip=False)
    while block := list(islice(rows, 1 + BLOCK_CHARACTERS // (10 * width))):
        for row in block:
            if row.last > row.first and any(
                "\n" in cell and cell.count(delimiter) >= width - 1 for cell in row.cells
            ):
                raise open_quote(head.source.place(row.first))
        split = pa.array([row.cells for row in block])
        cells = pc.utf8_trim_whitespace(split.values)
        yield np.array([row.first for row in block]), pa.ListArray.from_arrays(split.offsets, cells)


def _blocks(head: TableHead) -> Iterator[str]:
    """Whole lines, as far as the one that ends a wrapped table."""
    source, wrapper = head.source, head.wrapper
    with source.text() as text:
        lines = bounded_lines(text, source.where)
        for _ in range(head.skipped_lines):
            next(lines)
        while block := text.read(BLOCK_CHARACTERS) + next(lines, ""):
            if wrapper and (end := re.search(f'\n"?(?:{wrapper.end})', "\n" + block)):
                yield block[: end.start()]
                return
            yield block
    if wrapper and wrapper.is_closed:
        raise InputError(f"{source.where} is truncated: its table has no closing line. Download it again.")
