"""Telling read counts from their logarithms."""

from pathlib import Path

import numpy as np
import pandas as pd

from oncoflow.assays import logged_counts
from oncoflow.assays.gaps import finite
from oncoflow.errors import InputError, some
from oncoflow.notices import notify

# No library has 2 ** 35 reads.
LARGEST_LOG = 35.0


def looks_logged(values: np.ndarray) -> np.ndarray:
    """For each row: small throughout, and not whole numbers."""
    seen = np.nan_to_num(finite(values))
    return (seen.max(axis=1) <= LARGEST_LOG) & (seen != np.rint(seen)).any(axis=1)


def check_scale(values: pd.DataFrame, *, log: bool, where: Path) -> None:
    """Refuse a matrix whose values contradict its declared scale."""
    cells = finite(values)
    if log:
        wrong, fault = (cells > LARGEST_LOG).any(axis=1), "values too large for logs"
        advice = "Remove `scale: log` if these are counts or CPM."
    else:
        wrong, fault = (cells < 0).any(axis=1) | looks_logged(cells), "negative or small fractional values"
        advice = "Give read counts, or set `scale: log` if all samples hold log values."
    if wrong.any():
        raise InputError(f"{where} has {fault}, in {some(values.index[wrong])}. {advice}")
    if log and logged_counts.are_logged_counts(cells):
        notify(f"{where.name}: {logged_counts.NOTICE}")


def summed(cells: np.ndarray, *, log: bool) -> np.ndarray:
    """The sum along the last axis, of counts or of the counts behind log2(x + 1)."""
    with np.errstate(over="ignore"):
        return np.log2((np.exp2(cells.clip(0)) - 1).sum(axis=-1) + 1) if log else cells.sum(axis=-1)
