"""Reading a table cell by cell as text: sample sheets, manifests and annotations."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from itertools import compress
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from oncoflow.errors import InputError
from oncoflow.notices import notify
from oncoflow.tables import binary, limits
from oncoflow.tables.blocks import converted_blocks, require_finished, scanned
from oncoflow.tables.grid import holds
from oncoflow.tables.layout import Layout, find_layout
from oncoflow.tables.scanner import Scan
from oncoflow.tables.source import source_of, uneven_row
from oncoflow.tables.spelling import (
    MISSING,
    NO_MEASUREMENT,
    NUMBER_LIKE,
    NumberStyle,
    composed,
    is_note,
    looks_numeric,
)
from oncoflow.tables.streams import plain_name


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
        return laid_out_table(find_layout(source_of(path, worksheet)), keep)
    columns = [binary.as_text(column) for _, column in typed.items()]
    return text_frame([str(name).strip() for name in typed.columns], columns, where=str(path))


def laid_out_table(layout: Layout, keep: Callable[[str], bool] | None = None) -> pd.DataFrame:
    """The rows, padded to the header's width. Notes and repeats of the header are left out."""
    source, header = layout.source, layout.header
    # The ids are in the first column with a name, or in an unnamed one before it.
    named = next((at for at, name in enumerate(header) if name), 0)
    chosen = np.array([keep is None or keep(name) or at <= named for at, name in enumerate(header)])
    parts, notes, padded, cut = [], [], [], None
    line, size = layout.skipped_lines + 1, 0
    for found, cells in converted_blocks(layout, partial(_cells, layout, chosen)):
        starts, counts, extents = found.shapes[:, 0] + line, found.shapes[:, 1], found.shapes[:, 2]
        for row in np.flatnonzero(extents > len(header))[:1]:
            raise uneven_row(source.place(starts[row]), counts[row], len(header))
        line, size = line + found.lines, size + len(cells)
        require_finished(found.outcome, source.place(line))
        if line > limits.SHEET_LINES or size > limits.SHEET_CELLS:
            raise _too_large(layout)
        by_column = [cells.slice(at * len(starts), len(starts)) for at in range(chosen.sum())]
        is_note = _is_note(by_column, list(compress(header, chosen)), counts < len(header), extents == 1)
        notes += starts[is_note].tolist()
        kept = ~is_note & ((extents > 1) | holds(pc.not_equal(by_column[0], "")))
        padded += starts[kept & (counts < len(header))].tolist()
        for row in np.flatnonzero(kept)[-1:]:
            cut = (source.place(starts[row]), counts[row]) if counts[row] < len(header) else None
        parts.append(by_column if kept.all() else [column.filter(kept) for column in by_column])
    # Some programs leave off empty last cells. Where only the last row is short, the file was cut.
    if cut and len(padded) == 1 and not _ends_with_line_end(layout):
        raise uneven_row(*cut, len(header))
    if padded:
        notify(
            f"{source.path.name}: {len(padded)} short row(s), from line {padded[0]}, end in missing cells."
        )
    if notes:
        notify(
            f"{source.path.name}: skipped {len(notes)} note(s) or repeated header(s), from line {notes[0]}."
        )
    columns = [pa.concat_arrays(pieces) for pieces in zip(*parts, strict=True)]
    return text_frame(list(compress(header, chosen)), columns, where=source.where, style=layout.style)


def _cells(layout: Layout, chosen: np.ndarray, block: bytes) -> tuple[Scan, pa.Array]:
    """A block's scan, and the stripped cells of the chosen columns, one column after another."""
    found = scanned(layout, block, chosen)
    positions = np.full(found.numbers.shape, len(found.places))
    finished = np.flatnonzero(found.places < positions.size)
    positions.flat[found.places[finished]] = finished
    texts = pa.concat_arrays([found.texts, pa.array([""])])
    return found, pc.utf8_trim_whitespace(texts.take(positions.T[chosen].ravel()))


def _too_large(layout: Layout) -> InputError:
    return InputError(
        f"{layout.source.where} is past the limit for a sheet or annotation ({limits.SHEET_LINES:,} lines, "
        f"{limits.SHEET_CELLS:,} cells). If it is the data file, put the labels in a file of their own."
    )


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


def _ends_with_line_end(layout: Layout) -> bool:
    with layout.source.lines() as lines:
        return all(line[-1] in "\r\n" for line in lines)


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
    doubtful = holds(pc.is_in(lowered, pa.array(sorted(NO_MEASUREMENT))))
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
        if numeric or is_gap or cells[at].lower() in MISSING:
            cells[at] = np.nan
    return cells[encoded.indices.to_numpy()]
