"""Some columns of a tool's delimited output, and the checks that its cells need."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from oncoflow.errors import InputError
from oncoflow.tables.files.streams import open_text


def damaged(path: Path, fault: str) -> InputError:
    return InputError(f"{path} is damaged or cut short: {fault[:200]}. Use the file as its tool wrote it.")


def read_columns(
    path: Path,
    types: Mapping[str, pa.DataType],
    *,
    names: Sequence[str] | None = None,
    delimiter: str = "\t",
    quoted: bool = True,
) -> pa.Table:
    """The columns named in `types`, without gaps. `names` stands in for a header that the file lacks."""
    with open_text(path) as text:
        content = text.read().encode()
    try:
        table = csv.read_csv(
            pa.py_buffer(content),
            csv.ReadOptions(use_threads=False, column_names=names),
            csv.ParseOptions(
                delimiter=delimiter,
                quote_char=quoted and '"',
                invalid_row_handler=lambda row: "skip" if row.text.startswith("#") else "error",
            ),
            csv.ConvertOptions(column_types=dict(types), include_columns=list(types), null_values=[]),
        )
    except pa.ArrowException as error:
        raise damaged(path, str(error)) from None
    if not table.num_rows:
        raise InputError(f"{path} lists no read. Remove it, or run its tool again.")
    return table


def first_line(path: Path) -> str:
    with open_text(path) as text:
        return next((line for line in text if line.strip()), "").rstrip("\n")


def extracted(cells: pa.ChunkedArray, pattern: str, path: Path, *, what: str) -> pa.Table:
    """The named groups of a pattern that every cell must fit. `what` is the thing that a cell should give."""
    groups = pc.extract_regex(cells.combine_chunks(), pattern)
    if groups.null_count:
        raise damaged(path, f"{what} cannot be read from {cells.filter(groups.is_null())[0].as_py()[:120]!r}")
    return pa.Table.from_struct_array(groups)


def read_counts(column: pa.ChunkedArray | pa.Array, path: Path) -> np.ndarray:
    """A column of read counts, as numbers or text, checked."""
    try:
        counts = np.asarray(column.cast(pa.float64()))
    except pa.ArrowException as error:
        raise damaged(path, str(error)) from None
    wrong = ~((counts >= 0) & (counts < 1e15))
    if wrong.any():
        raise damaged(path, f"it gives {counts[wrong][0]} as a read count")
    return counts
