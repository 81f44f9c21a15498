"""Reading a table cell by cell as text: sample sheets, manifests and annotations."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import islice, takewhile
from operator import itemgetter
from pathlib import Path

import numpy as np
import pandas as pd

from oncoflow.errors import InputError
from oncoflow.notices import notify
from oncoflow.tables import binary, limits
from oncoflow.tables.layout import Layout, find_layout
from oncoflow.tables.source import marks, open_quote, records, source_of, uneven_row
from oncoflow.tables.spelling import MISSING, NO_MEASUREMENT, NumberStyle, composed, is_note, looks_numeric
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
    header = [str(name).strip() for name in typed.columns]
    return text_frame(header, list(zip(*columns, strict=True)), where=str(path))


def laid_out_table(layout: Layout, keep: Callable[[str], bool] | None = None) -> pd.DataFrame:
    # The ids are in the first column with a name, or in an unnamed one before it.
    named = next((at for at, name in enumerate(layout.header) if name), 0)
    chosen = [at for at, name in enumerate(layout.header) if keep is None or keep(name) or at <= named]
    pick = itemgetter(*chosen) if len(chosen) > 1 else itemgetter(slice(1))
    most = limits.SHEET_CELLS // len(chosen)
    rows = list(map(pick, islice(_rows(layout), most + 1)))
    if len(rows) > most:
        raise _too_large(layout)
    return text_frame(
        [layout.header[at] for at in chosen], rows, where=layout.source.where, style=layout.style
    )


def _too_large(layout: Layout) -> InputError:
    return InputError(
        f"{layout.source.where} is past the limit for a sheet or annotation ({limits.SHEET_LINES:,} lines, "
        f"{limits.SHEET_CELLS:,} cells). If it is the data file, put the labels in a file of their own."
    )


def _rows(layout: Layout) -> Iterator[list[str]]:
    """Each row, padded to the header's width. Notes and repeats of the header are left out."""
    source, section, header = layout.source, layout.section, layout.header
    width, notes, padded, cut = len(header), [], [], None
    with source.lines() as all_lines:
        lines: Iterator[str] = islice(all_lines, layout.skipped_lines, limits.SHEET_LINES)
        if section:
            lines = takewhile(lambda line: not marks(section.end, line), lines)
        for cells, first, last in records(lines, layout.delimiter, source, layout.skipped_lines):
            if last > first and any(
                re.search("[\r\n]", cell) and cell.count(layout.delimiter) >= width - 1 for cell in cells
            ):
                raise open_quote(source.place(first))
            if len(cells) > width and any(cells[width:]):
                raise uneven_row(source.place(first), len(cells), width)
            if cells[:width] == header or (width > 1 and _is_note(cells, width)):
                notes.append(first)
                continue
            cut = uneven_row(source.place(first), len(cells), width) if len(cells) < width else None
            if cut:
                padded.append(first)
                cells += [""] * (width - len(cells))
            yield cells
        if not section and next(all_lines, None):
            raise _too_large(layout)
    # Some programs leave off empty last cells. Where only the last row is short, the file was cut.
    if cut and len(padded) == 1 and not _ends_with_line_end(layout):
        raise cut
    if padded:
        notify(
            f"{source.path.name}: {len(padded)} short row(s), from line {padded[0]}, end in missing cells."
        )
    if notes:
        notify(
            f"{source.path.name}: skipped {len(notes)} note(s) or repeated header(s), from line {notes[0]}."
        )


def _is_note(cells: list[str], width: int) -> bool:
    if cells[0].startswith("#") and (len(cells) < width or cells[0].startswith("# ")):
        return True
    return not any(cells[1:]) and is_note(cells[0])


def _ends_with_line_end(layout: Layout) -> bool:
    with layout.source.lines() as lines:
        return all(line[-1] in "\r\n" for line in lines)


def text_frame(
    header: Sequence[str], rows: Sequence[Sequence[str]], *, where: str, style: NumberStyle | None = None
) -> pd.DataFrame:
    """Rows as a frame with distinct column names, NaN for missing cells, and decimal points in numbers."""
    cells = np.array(rows, dtype=object).reshape(len(rows), len(header))
    for column in cells.T:
        _tidy(column, style)
    names = [name or f"column {at + 1}" for at, name in enumerate(header)]
    counts, seen = Counter(names), Counter[str]()
    for at, name in enumerate(names):
        if counts[name] > 1:
            # No copy keeps the bare name, so that asking for it cannot pick the wrong one.
            seen[name] += 1
            names[at] = f"{name} ({seen[name]})"
    kept = [bool(name) or pd.notna(column).any() for name, column in zip(header, cells.T, strict=True)]
    if not any(kept) or not len(rows):
        raise InputError(f"{where} has a header but no rows.")
    return pd.DataFrame(cells, columns=names, dtype=object).loc[:, kept]


def _tidy(column: np.ndarray, style: NumberStyle | None) -> None:
    distinct = set(column)
    doubtful = {cell for cell in distinct if len(cell) < 17 and cell.lower() in NO_MEASUREMENT}
    others = distinct - doubtful
    numeric = bool(others) and all(map(looks_numeric, others))
    # Beside a + or an ER+, a dash is the other class.
    is_sign = "-" in doubtful and any("+" in cell for cell in others)
    changes: dict[str, object] = {cell: composed(cell) for cell in others if not cell.isascii()}
    changes |= {
        cell: np.nan
        for cell in doubtful
        if numeric or cell.lower() in MISSING or (cell == "-" and not is_sign)
    }
    if numeric and style and any("," in cell for cell in others):
        changes |= {cell: style.respelled(cell) for cell in others}
    if changes:
        column[:] = [changes.get(cell, cell) for cell in column]
