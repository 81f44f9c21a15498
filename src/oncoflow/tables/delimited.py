"""Reading the rows of a text table into a grid of numbers."""

from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from oncoflow.errors import InputError
from oncoflow.notices import notify
from oncoflow.tables import limits, spelling
from oncoflow.tables.blocks import (
    BLOCK_BYTES,
    converted_blocks,
    require_finished,
    scanned,
)
from oncoflow.tables.grid import CENSORED, Cells, Grid, interpret
from oncoflow.tables.layout import Layout
from oncoflow.tables.source import MWTAB, uneven_row


class _Part(NamedTuple):
    numbers: np.ndarray
    cells: Cells
    shapes: np.ndarray
    lines: int
    outcome: int


def read_grid(layout: Layout, verbatim: list[int], dtype: type) -> Grid:
    """All rows under the header. A row of another length is refused, unless it is a note."""
    source, width = layout.source, len(layout.header)
    is_verbatim = np.isin(np.arange(width), verbatim)
    values: np.ndarray = np.empty((0, width), dtype)
    cells, lines, notes = [], [], []
    line, height = layout.skipped_lines + 1, 0
    for part in converted_blocks(layout, partial(_convert, layout, is_verbatim, dtype)):
        is_note = _check_rows(layout, part, line)
        if is_note.any():
            notes.extend(part.shapes[is_note, 0] + line)
            part = _without(part, is_note)
        stop = height + len(part.numbers)
        limits.check_shape(source.where, stop, width)
        if stop > len(values):
            values = _grown(values[:height], 2 * stop if height else stop * _expected_blocks(layout))
        with np.errstate(over="ignore"):
            values[height:stop] = part.numbers
        cells.append(part.cells._replace(rows=part.cells.rows + height))
        lines.append(part.shapes[:, 0] + line)
        line, height = line + part.lines, stop
    if not height:
        advice = " Sequencing series keep their values in supplementary files." if layout.section else ""
        raise InputError(f"{source.where} has a header but no rows.{advice}")
    if notes:
        notify(f"{source.path.name}: skipped {len(notes)} line(s) of notes, from line {notes[0]}.")
    row_lines = np.concatenate(lines)
    return Grid(
        where=source.where,
        header=layout.header,
        values=values[:height],
        cells=Cells.joined(cells),
        verbatim=verbatim,
        place=lambda row: source.place(row_lines[row]),
        style=layout.style,
    )


def _expected_blocks(layout: Layout) -> int:
    """A little more than the file has, unless it is compressed."""
    return 1 + int(1.1 * min(layout.source.path.stat().st_size, limits.GB) / BLOCK_BYTES)


def _grown(values: np.ndarray, rows: int) -> np.ndarray:
    """Room that is never written takes no memory, so it is cheaper to ask for too much than to copy often."""
    grown = np.empty((rows, values.shape[1]), values.dtype)
    grown[: len(values)] = values
    return grown


def _convert(layout: Layout, is_verbatim: np.ndarray, dtype: type, block: bytes) -> _Part:
    found = scanned(layout, block, is_verbatim, exact=dtype != np.float32)
    flat = found.numbers.reshape(-1)
    in_finished_row = found.places < flat.size
    long, other = found.is_long & in_finished_row, ~found.is_long & in_finished_row
    flat[found.places[long]] = found.texts.filter(pa.array(long)).cast(pa.float64()).to_numpy()
    texts, places = pc.utf8_trim_whitespace(found.texts.filter(pa.array(other))), found.places[other]
    kinds, flat[places] = interpret(texts, layout.style)
    rows, columns = np.divmod(places, len(is_verbatim))
    cells = Cells(rows, columns, kinds, texts).only((kinds >= CENSORED) | is_verbatim[columns])
    return _Part(found.numbers, cells, found.shapes, found.lines, found.outcome)


def _check_rows(layout: Layout, part: _Part, line: int) -> np.ndarray:
    """Which rows are notes: lines of a few words, without numbers, between or below the rows."""
    width, place = len(layout.header), layout.source.place
    starts, counts, extents = part.shapes.T
    is_note = np.zeros(len(counts), bool)
    bare = (counts < width) | (extents == 1)
    bare[bare] = np.isnan(part.numbers[bare, 1:]).all(axis=1)
    firsts = part.cells.only(bare[part.cells.rows] & (part.cells.columns == 0))
    is_note[firsts.rows] = list(map(spelling.is_note, firsts.texts.to_pylist()))
    # The Workbench leaves off the empty cells at the end of a row.
    is_short = (counts < width) & ~is_note & (layout.section != MWTAB)
    for row in np.flatnonzero(is_short | (extents > width))[:1]:
        raise uneven_row(place(starts[row] + line), counts[row] if is_short[row] else extents[row], width)
    require_finished(part.outcome, place(part.lines + line))
    return is_note


def _without(part: _Part, dropped: np.ndarray) -> _Part:
    cells = part.cells.only(~dropped[part.cells.rows])
    cells = cells._replace(rows=cells.rows - np.cumsum(dropped)[cells.rows])
    return part._replace(numbers=part.numbers[~dropped], cells=cells, shapes=part.shapes[~dropped])
