"""What a layer's file says of its samples beside their measurements, such as their patient or plate."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

import pandas as pd
import pyarrow.parquet as pq

from oncoflow.assays.layer_options import LayerOptions
from oncoflow.errors import InputError
from oncoflow.notices import collect_notices
from oncoflow.tables import binary, isatab
from oncoflow.tables.layout import Layout, find_layout
from oncoflow.tables.orientation import id_candidates
from oncoflow.tables.sheet import read_sheet
from oncoflow.tables.source import GEO, MWTAB, records, section_of, source_of
from oncoflow.tables.streams import plain_name
from oncoflow.tables.text_table import laid_out_table, text_frame

# Rows about the samples stand at the top of a large matrix, which is not worth reading twice.
_SEARCHED_CHARACTERS = 2_000_000


def layer_columns(options: LayerOptions, ids: pd.Series, wanted: Callable[[str], bool]) -> list[pd.Series]:
    """The wanted columns, or rows, as text. `ids` gives the file's id for each of the sheet's samples."""
    columns = []
    for path, worksheet in ((options.path, options.worksheet), (options.file_sheet, None)):
        # The layer has been read, so a file that is refused here is only not a table: an archive, a spectrum.
        with collect_notices(), suppress(InputError):
            table = _table(isatab.sample_file(path), worksheet, set(ids), wanted) if path else pd.DataFrame()
            if names := list(filter(wanted, table.columns)):
                key = max(table, key=lambda name: ids.isin(table[name]).sum())
                table = table.drop_duplicates(key).set_index(key, drop=False).reindex(ids).set_axis(ids.index)
                columns += [table[name] for name in names]
    return columns


def _table(path: Path, worksheet: str | None, ids: set[str], wanted: Callable[[str], bool]) -> pd.DataFrame:
    suffix = plain_name(path).suffix.lower()
    if path.is_dir():
        return pd.DataFrame()
    if suffix == binary.H5AD_SUFFIX:
        return read_sheet(path)
    if suffix in binary.PARQUET_SUFFIXES:
        is_worthwhile = path.suffix.lower() != suffix or any(map(wanted, pq.read_schema(path).names))
        return read_sheet(path) if is_worthwhile else pd.DataFrame()
    source = source_of(path, worksheet, of_numbers=True)
    if section_of(source) in (GEO, MWTAB):
        return read_sheet(path)
    layout = find_layout(source)
    header = layout.header
    if 2 * len(ids.intersection(header)) > len(ids):
        rows = [
            ["", *header[1:]],
            *((row + [""] * len(header))[: len(header)] for row in _rows(layout, wanted)),
        ]
        return text_frame([row[0] for row in rows], [row[1:] for row in rows], where=source.where)
    if not any(map(wanted, header)):
        return pd.DataFrame()
    keys = {header[at] for at in id_candidates(header, layout.preview, ids)}
    return laid_out_table(layout, lambda name: name in keys or wanted(name))


def _rows(layout: Layout, wanted: Callable[[str], bool]) -> Iterator[list[str]]:
    size, first_cell = 0, re.compile(f'"?([^"{re.escape(layout.delimiter)}]*)')
    with layout.source.lines() as lines:
        for number, line in enumerate(lines):
            if number >= layout.skipped_lines and wanted(first_cell.findall(line[:100])[0].strip()):
                yield from (
                    row.cells for row in records(iter([line]), layout.delimiter, layout.source, number)
                )
            if (size := size + len(line)) > _SEARCHED_CHARACTERS:
                return
