"""Turning a table with a row for each value into one with a row for each sample."""

from dataclasses import replace

import numpy as np
import pandas as pd

from oncoflow.errors import InputError
from oncoflow.tables.files import limits
from oncoflow.tables.matrices.grid import CENSORED, Grid


def widened(
    grid: Grid, samples: list[str], features: list[str], value: int, *, may_repeat: bool
) -> tuple[Grid, list[str]]:
    """The wide grid, and its rows' samples. Rows without a sample or a feature are skipped.

    A second, different value for a pair makes a second row for the sample, or, if features `may_repeat`, a
    second column for the feature. Either is then judged as in any other table.
    """
    cells = grid.cells.only((grid.cells.columns == value) & (grid.cells.kinds >= CENSORED))
    long = pd.DataFrame({"sample": samples, "feature": features, "value": grid.values[:, value], "text": ""})
    long.loc[cells.rows, "text"] = cells.texts.to_pylist()
    long = long[(long["sample"] != "") & (long["feature"] != "")].drop_duplicates()
    if long.empty:
        raise InputError(f"{grid.where} has no row that names both a sample and a feature.")
    turn = long.groupby(["sample", "feature"]).cumcount()
    rows, row_keys = pd.MultiIndex.from_arrays([long["sample"], turn * (not may_repeat)]).factorize()
    columns, column_keys = pd.MultiIndex.from_arrays([long["feature"], turn * may_repeat]).factorize()
    limits.check_shape(grid.where, len(row_keys), len(column_keys))
    values = np.full((len(row_keys), len(column_keys)), np.nan, grid.values.dtype)
    values[rows, columns] = long["value"]
    cells = cells.only(np.isin(cells.rows, long.index))
    at, names = long.index.get_indexer(cells.rows), [sample for sample, _ in row_keys]
    wide = replace(
        grid,
        header=[feature for feature, _ in column_keys],
        values=values,
        cells=cells._replace(rows=rows[at], columns=columns[at]),
        verbatim=[],
        place=lambda row: f"{grid.where}, sample {names[row]!r}",
    )
    return wide, names
