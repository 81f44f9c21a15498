"""Arithmetic on matrices in which NaN is a gap."""

import numpy as np
import pandas as pd


def row_medians(values: np.ndarray) -> np.ndarray:
    """The median of each row's numbers; NaN, without a warning, for a row that has none."""
    ordered = np.sort(values, axis=1)
    count, rows = (~np.isnan(ordered)).sum(axis=1), np.arange(len(values))
    return (ordered[rows, (count - 1) // 2] + ordered[rows, count // 2]) / 2


def finite(values: np.ndarray | pd.DataFrame) -> np.ndarray:
    """The values as floats, with those beyond a detection limit made gaps."""
    cells = np.asarray(values, dtype=float)
    return np.where(np.isfinite(cells), cells, np.nan)
