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
from oncoflow.tables.files import binary
from oncoflow.tables.files.head import TableHead, read_head
from oncoflow.tables.files.source import GEO, MWTAB, records, source_of, wrapper_of
from oncoflow.tables.files.streams import plain_name
from oncoflow.tables.matrices.orientation import id_candidates
from oncoflow.tables.sheets import isatab
from oncoflow.tables.sheets.sheet import read_sheet
from oncoflow.tables.sheets.text_table import table_under, text_frame, typed_as_text

# Rows about the samples stand at the top of a large matrix, which is not worth reading twice.
_SEARCHED_CHARACTERS = 2_000_000


def layer_columns(options: LayerOptions, ids: pd.Series, wanted: Callable[[str], bool]) -> list[pd.Series]:
    """The wanted columns, or rows, as text. `ids` gives the file's id for each of the sheet's samples."""
    columns = []
    for table in _tables(options, set(ids), wanted):
        if names := list(filter(wanted, table.columns)):
            key = max(table, key=lambda name: ids.isin(table[name]).sum())
            aligned = table.drop_duplicates(key).set_index(key, drop=False).reindex(ids).set_axis(ids.index)
            columns += [aligned[name] for name in names]
    return columns


def _tables(options: LayerOptions, ids: set[str], wanted: Callable[[str], bool]) -> list[pd.DataFrame]:
    if options.data is not None:
        given = binary.given_samples(options.data)
        kept = [dtype.kind != "f" or wanted(str(name)) for name, dtype in given.dtypes.items()]
        return [typed_as_text(given.loc[:, kept], where="")] if any(map(wanted, map(str, given))) else []
    tables = []
    for path, worksheet in ((options.path, options.worksheet), (options.file_sheet, None)):
        # The layer has been read, so a file that is refused here is only not a table: an archive, a spectrum.
        with collect_notices(), suppress(InputError):
            tables += [_table(isatab.sample_file(path), worksheet, ids, wanted)] if path else []
    return tables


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
    if wrapper_of(source) in (GEO, MWTAB):
        return read_sheet(path)
    head = read_head(source, known=ids)
    header = head.header
    if 2 * len(ids.intersection(header)) > len(ids):
        rows = [
            ["", *header[1:]],
            *((row + [""] * len(header))[: len(header)] for row in _rows(head, wanted)),
        ]
        return text_frame([row[0] for row in rows], [row[1:] for row in rows], where=source.where)
    if not any(map(wanted, header)):
        return pd.DataFrame()
    keys = {header[at] for at in id_candidates(header, head.preview, ids)}
    return table_under(head, lambda name: name in keys or wanted(name))


def _rows(head: TableHead, wanted: Callable[[str], bool]) -> Iterator[list[str]]:
    size, first_cell = 0, re.compile(f'"?([^"{re.escape(head.delimiter)}]*)')
    with head.source.lines() as lines:
        for number, line in enumerate(lines):
            if number >= head.skipped_lines and wanted(first_cell.findall(line[:100])[0].strip()):
                yield from (row.cells for row in records(iter([line]), head.delimiter, head.source, number))
            if (size := size + len(line)) > _SEARCHED_CHARACTERS:
                return
