"""The tables in R's .rds and .RData files."""

import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from oncoflow.errors import InputError, some, suggestion
from oncoflow.notices import notify
from oncoflow.tables.files import limits
from oncoflow.tables.files.binary import plain_file, with_index
from oncoflow.tables.files.streams import open_bytes, plain_name

R_SUFFIXES = (".rds", ".rda", ".rdata")
_PACKINGS = {b"\x1f\x8b": ".gz", b"BZ": ".bz2", b"\xfd7": ".xz"}


def read_r_table(path: Path, name: str | None, *, of_numbers: bool) -> pd.DataFrame:
    """A data frame or matrix, with its row names first. Unless named, it has the most numbers, or text."""
    import rdata

    suffix = plain_name(path).suffix.lower()
    with plain_file(path) as plain, warnings.catch_warnings():
        # rdata warns of each class that it takes as its plain form, such as a tibble.
        warnings.filterwarnings("ignore", module="rdata")
        with plain.open("rb") as file:
            packing = _PACKINGS.get(file.read(2))
        # rdata would unpack the file too, but without a limit.
        with open_bytes(plain, suffix=packing) as stream:
            parsed = rdata.parser.parse_data(stream.read(), extension=".rds" if suffix == ".rds" else ".rda")
        content = rdata.conversion.convert(parsed, default_encoding="utf-8")
        tables = dict(_tables(content, ""))
    if not tables:
        raise InputError(
            f"{path} holds no data frame, and no matrix with row and column names. Of a Bioconductor object, "
            "save assay(x) or exprs(x), and as.data.frame(colData(x)) or pData(x)."
        )
    if name is None:
        name = max(tables, key=lambda name: _cells(tables[name], of_numbers=of_numbers))
        if others := [other for other in tables if other != name]:
            notify(f"{path.name}: read the object {name!r}, not {some(others)}; `worksheet` overrides that.")
    if name not in tables:
        raise InputError(f"{path} has no table {name!r}. {suggestion(name, tables)}")
    table = tables[name]
    limits.check_shape(path, *table.shape)
    return table.reset_index(drop=True) if table.index.dtype.kind == "i" else with_index(table, "")


def _tables(content: Any, name: str) -> Iterator[tuple[str, pd.DataFrame]]:
    if isinstance(content, dict):
        for part, value in content.items():
            yield from _tables(value, f"{name}${part}".removeprefix("$"))
    elif isinstance(content, pd.DataFrame):
        yield name, content
    elif len(getattr(content, "coords", ())) == getattr(content, "ndim", 0) == 2:
        yield name, content.to_pandas()


def _cells(table: pd.DataFrame, *, of_numbers: bool) -> int:
    return len(table) * sum((dtype.kind in "iuf") == of_numbers for dtype in table.dtypes)
