"""The body of a scoring request, in the forms that MLflow's protocol has. Text in it stays text."""

import csv
import io
import json
from typing import Any

import numpy as np
import pandas as pd
from pydantic_core import from_json

from oncoflow.errors import InputError


def _from_csv(body: bytes) -> pd.DataFrame:
    header, *rows = filter(None, csv.reader(io.StringIO(body.decode("utf-8-sig"), newline=""), strict=True))
    if header[0] == "" and "sample" not in header:  # how pandas and R write an index
        header[0] = "sample"
    return _table(rows, header)


def _from_json(body: bytes) -> pd.DataFrame:
    # Pydantic's parser reads numbers twice as fast as Python's.
    match from_json(body.decode(json.detect_encoding(body))):
        case {"dataframe_split": {"data": list(rows), "columns": list(header)} as split}:
            return _table(rows, header, split.get("index"))
        case {"dataframe_records": list(records)} if all(isinstance(record, dict) for record in records):
            header = list(dict.fromkeys(name for record in records for name in record))
            return _table([[record.get(name) for name in header] for record in records], header)
    raise InputError(
        "Send dataframe_split, with `columns` and `data`, or dataframe_records, a list of objects."
    )


def _from_parquet(body: bytes) -> pd.DataFrame:
    return pd.read_parquet(io.BytesIO(body))


READERS = {
    "application/json": _from_json,
    "text/csv": _from_csv,
    "application/vnd.apache.parquet": _from_parquet,
}


def read_payload(body: bytes, media_type: str) -> pd.DataFrame:
    try:
        return READERS[media_type](body)
    except InputError:
        raise
    except (ValueError, TypeError, OSError, csv.Error) as error:
        raise InputError(f"The request is not a table in {media_type}: {error}.") from None


def _table(rows: list[list[Any]], header: list[str], index: list[Any] | None = None) -> pd.DataFrame:
    """Nothing is inferred, which would turn the id 007 into 7.0."""
    # As one block, since pandas would build a wide table column by column.
    cells = np.empty((len(rows), len(header)), dtype=object)
    for number, row in enumerate(rows, 1):
        if len(row) != len(header):
            raise InputError(f"Row {number} has {len(row)} cells, but {len(header)} columns are named.")
        cells[number - 1] = np.fromiter(row, dtype=object, count=len(row))
    ids = None if index is None else pd.Index(index, dtype=object)
    return pd.DataFrame(cells, ids, header, dtype=object, copy=False)
