"""Numbers and lists as the report prints them."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

LEVEL = 0.05
UNDEFINED = "n/a"


def listed(names: Sequence[str]) -> str:
    return "".join(names) if len(names) < 2 else f"{', '.join(names[:-1])} and {names[-1]}"


def bounded(value: float, low: float, high: float, *, sign: str = "") -> str:
    """A value and its interval, as `0.912 (0.871 to 0.940)`."""
    if np.isnan(value):
        return UNDEFINED
    return f"{value:{sign}z.3f}" + ("" if np.isnan(low) else f" ({low:z.3f} to {high:z.3f})")


def bounded_column(row: Mapping[str, float], name: str) -> str:
    return bounded(row[name], row[f"{name}_low"], row[f"{name}_high"])


def p_text(p_value: float) -> str:
    if np.isnan(p_value):
        return UNDEFINED
    return "< 0.001" if p_value < 0.001 else f"{p_value:.3f}"


def p_clause(p_value: float) -> str:
    return f"p {p_text(p_value)}" if p_value < 0.001 else f"p = {p_text(p_value)}"


def cell_text(value: Any) -> str:
    """Any table cell: text as it is, whole numbers in full, and other numbers to three digits."""
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return ""
    if isinstance(value, float | np.floating):
        return f"{value:.0f}" if abs(float(value)) >= 1000 else f"{value:.3g}"
    return str(value)
