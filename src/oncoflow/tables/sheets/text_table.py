"""Reading a table cell by cell as text: sample sheets, manifests and annotations."""

from collections import Counter
from collections.abc import Callable, Sequence
from itertools import compress
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from oncoflow.errors import InputError
from oncoflow.notices import notify
from oncoflow.tables.files import binary, limits
from oncoflow.tables.files.head import TableHead, read_head
from oncoflow.tables.files.rows import holds, row_blocks, uneven_row
from oncoflow.tables.files.source import source_of
from oncoflow.tables.files.spelling import (
    MISSING,
    NO_MEASUREMENT,
    NUMBER_LIKE,
    NumberStyle,
    composed,
    is_note,
    looks_numeric,
)
from oncoflow.tables.files.streams import plain_name

# How TCGA, cBioPortal and the GDC say that nobody knows. A bare 'unknown' could be a class.
_NOT_GIVEN = {
    *("[not available]", "[not applicable]", "[not evaluated]", "[not reported]", "[not submitted]"),
    *("[unknown]", "[discrepancy]", "[pending]", "[completed]", "[null]"),
    *("not available", "not reported", "not allowed to collect"),
}


def read_text_table(
    path: Path, *, worksheet: str | None = None, keep: Callable[[str], bool] | None = None
) -> pd.DataFrame:
    """Stripped text with NaN for missing cells, in all columns or those whose names pass `keep`."""
    suffix = plain_name(path).suffix.lower()
    if suffix == binary.H5AD_SUFFIX:
        typed = binary.read_h5ad_samples(path)
    elif suffix in binary.PARQUET_SUFFIXES:
        typed = binary.read_parquet(path, most_cells=limits.SHEET_CELLS)
    else:
        return table_under(read_head(source_of(path, worksheet)), keep)
    return typed_as_text(typed, where=str(path))


def typed_as_text(typed: pd.DataFrame, *, where: str) -> pd.DataFrame:
    columns = [binary.as_text(column) for _, column in typed.items()]
    return text_frame([str(name).strip() for name in typed.columns], columns, where=where)


def table_under(head: TableHead, keep: Callable[[str], bool] | None = None) -> pd.DataFrame:
    """The rows, padded to the header's width. Notes and repeats of the header are left out."""
    source, header = head.source, head.header
    # The ids are in the first column with a name, or in an unnamed one before it.
    named = next((at for at, name in enumerate(header) if name), 0)
    chosen = np.array([keep is None or keep(name) or at <= named for at, name in enumerate(header)])
    header, width = list(compress(header, chosen)), len(header)
    cells, (lines, counts, is_lone) = _chosen_cells(head, chosen)
    columns = [cells.take(np.arange(at, len(cells), len(header))) for at in range(len(header))]
    is_note = _is_note(columns, header, counts < width, is_lone)
    padded, notes = np.flatnonzero(~is_note & (counts < width)), lines[is_note]
    # Some programs leave off empty last cells. Where only the last row is short, the file was cut.
    if len(padded) == 1 and is_note[padded[0] + 1 :].all() and not _ends_with_line_end(head):
        raise uneven_row(source.place(lines[padded[0]]), counts[padded[0]], width)
    name = source.path.name
    if len(padded):
        notify(f"{name}: {len(padded)} short row(s), from line {lines[padded[0]]}, end in missing cells.")
    if len(notes):
        notify(f"{name}: skipped {len(notes)} note(s) or repeated header(s), from line {notes[0]}.")
    columns = [column.filter(~is_note) for column in columns]
    return text_frame(header, columns, where=source.where, style=head.style)


def _chosen_cells(head: TableHead, chosen: np.ndarray) -> tuple[pa.Array, list[np.ndarray]]:
    """The cells of some columns, row after row, and the rows' `lines`, `counts` and `is_lone`."""
    cells, shapes, size = [], [], 0
    for block in row_blocks(head):
        cells.append(block.cells.filter(np.tile(chosen, len(block.lines))))
        shapes.append((block.lines, block.counts, block.is_lone))
        size += len(cells[-1])
        if block.last_line > limits.SHEET_LINES or size > limits.SHEET_CELLS:
            raise InputError(
                f"{head.source.where} is past the limit for a sheet or annotation ({limits.SHEET_LINES:,} "
                f"lines, {limits.SHEET_CELLS:,} cells). If it is the data file, put the labels in a file of "
                "their own."
            )
    if not size:
        raise InputError(f"{head.source.where} has a header but no rows.")
    return pa.concat_arrays(cells), [np.concatenate(part) for part in zip(*shapes, strict=True)]


def _is_note(
    columns: list[pa.Array], header: list[str], is_short: np.ndarray, is_lone: np.ndarray
) -> np.ndarray:
    """Which rows are remarks, or the header again."""
    firsts = columns[0]
    found = holds(pc.equal(firsts, header[0]))
    for row in np.flatnonzero(found):
        found[row] = [column[row].as_py() for column in columns] == header
    if len(header) > 1:
        found |= holds(pc.starts_with(firsts, "# ")) | (holds(pc.starts_with(firsts, "#")) & is_short)
        found[is_lone] |= np.array([is_note(cell) for cell in firsts.filter(is_lone).to_pylist()], bool)
    return found


def _ends_with_line_end(head: TableHead) -> bool:
    with head.source.lines() as lines:
        return all(line.endswith("\n") for line in lines)


def text_frame(
    header: Sequence[str], columns: Sequence[Sequence[str]], *, where: str, style: NumberStyle | None = None
) -> pd.DataFrame:
    """Columns as a frame with distinct column names, NaN for missing cells, and decimal points in numbers."""
    cells = np.array([_tidied(pa.array(column, pa.string()), style) for column in columns], dtype=object).T
    names = [name or f"column {at + 1}" for at, name in enumerate(header)]
    counts, seen = Counter(names), Counter[str]()
    for at, name in enumerate(names):
        if counts[name] > 1:
            # No copy keeps the bare name, so that asking for it cannot pick the wrong one.
            seen[name] += 1
            names[at] = f"{name} ({seen[name]})"
    kept = [bool(name) or pd.notna(column).any() for name, column in zip(header, cells.T, strict=True)]
    if not any(kept) or not len(cells):
        raise InputError(f"{where} has a header but no rows.")
    return pd.DataFrame(cells, columns=names, dtype=object).loc[:, kept]


def _tidied(column: pa.Array, style: NumberStyle | None) -> np.ndarray:
    encoded = column.dictionary_encode()
    distinct = encoded.dictionary
    cells, lowered = distinct.to_numpy(zero_copy_only=False).copy(), pc.utf8_lower(distinct)
    doubtful = holds(pc.is_in(lowered, pa.array(sorted(NO_MEASUREMENT | _NOT_GIVEN))))
    others = distinct.filter(~doubtful)
    # Testing the first cell spares a column of ids the pattern.
    numeric = (
        len(others) > 0
        and looks_numeric(others[0].as_py())
        and holds(pc.match_substring_regex(others, f"^(?:{NUMBER_LIKE})$")).all()
    )
    if numeric and style and holds(pc.match_substring(others, ",")).any():
        cells[:] = [style.respelled(cell) for cell in cells]
    for at in np.flatnonzero(~holds(pc.string_is_ascii(distinct))):
        cells[at] = composed(cells[at])
    for at in np.flatnonzero(doubtful):
        # Beside a + or an ER+, a dash is the other class.
        is_gap = cells[at] == "-" and not holds(pc.match_substring(others, "+")).any()
        if numeric or is_gap or cells[at].lower() in MISSING | _NOT_GIVEN:
            cells[at] = np.nan
    return cells[encoded.indices.to_numpy()]
