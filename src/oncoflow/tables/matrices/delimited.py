"""Reading the rows of a text table into a grid of numbers."""

from collections.abc import Generator

import numpy as np

from oncoflow.errors import InputError
from oncoflow.notices import notify
from oncoflow.tables.files import limits, spelling
from oncoflow.tables.files.head import TableHead
from oncoflow.tables.files.rows import Rows, one_ahead, row_blocks, uneven_row
from oncoflow.tables.files.source import MWTAB
from oncoflow.tables.matrices.grid import CENSORED, Cells, Grid, interpret
from oncoflow.tables.matrices.sample_names import extracted


def read_grid(head: TableHead, verbatim: list[int], dtype: type) -> Grid:
    """All rows under the header. A row of another length is refused, unless it is a note."""
    source, width = head.source, len(head.header)
    is_verbatim = np.isin(np.arange(width), verbatim)
    values: np.ndarray = np.empty((0, width), dtype)
    # The Workbench leaves off a row's empty last cells, and so may the annotations after an export's samples.
    samples = extracted(head.header, head.export.quantities)
    fewest = 0 if head.wrapper == MWTAB else np.flatnonzero(samples)[-1] + 1 if samples else width
    cells, lines, notes = [], [], []
    for block, is_note, texts, kinds, numbers in one_ahead(_interpreted(head, fewest)):
        notes += block.lines[is_note].tolist()
        lines += block.lines[~is_note].tolist()
        limits.check_shape(source.where, len(lines), width)
        kept = np.flatnonzero((kinds.reshape(-1, width) >= CENSORED) | is_verbatim)
        start = len(values)
        cells.append(Cells(start + kept // width, kept % width, kinds[kept], texts.take(kept)))
        # Growing in place keeps a large matrix from being held twice.
        values.resize((len(lines), width), refcheck=False)
        with np.errstate(over="ignore"):
            values[start:] = numbers.reshape(-1, width)
    if not lines:
        advice = " Sequencing series keep their values in supplementary files." if head.wrapper else ""
        raise InputError(f"{source.where} has a header but no rows.{advice}")
    if notes:
        notify(f"{source.path.name}: skipped {len(notes)} line(s) of notes, from line {notes[0]}.")
    return Grid(
        where=source.where,
        header=head.header,
        values=values,
        cells=Cells.joined(cells),
        verbatim=verbatim,
        place=lambda row: source.place(lines[row]),
        style=head.style,
        export=head.export,
        above=head.above,
        first_measured=head.first_measured,
    )


def _interpreted(head: TableHead, fewest_cells: int) -> Generator[tuple, None, None]:
    """Each block, which of its rows are notes, and the text, kind and value of the others' cells."""
    for block in row_blocks(head):
        is_note = _notes(block, head, fewest_cells)
        texts = block.cells.filter(np.repeat(~is_note, len(head.header))) if is_note.any() else block.cells
        yield block, is_note, texts, *interpret(texts, head.style)


def _notes(block: Rows, head: TableHead, fewest_cells: int) -> np.ndarray:
    """Which rows are notes: lines of a few words, without numbers, between or below the rows."""
    width, is_note = len(head.header), np.zeros(len(block.lines), bool)
    for row in np.flatnonzero((block.counts < width) | block.is_lone):
        first, *others = block.cells.slice(row * width, min(block.counts[row], width)).to_pylist()
        is_note[row] = spelling.is_note(first) and not any(map(spelling.looks_numeric, others))
        if block.counts[row] < fewest_cells and not is_note[row]:
            raise uneven_row(head.source.place(block.lines[row]), block.counts[row], width)
    return is_note
