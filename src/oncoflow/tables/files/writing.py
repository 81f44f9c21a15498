"""Writing tables that are safe to open in a spreadsheet."""

import re
from pathlib import Path

import pandas as pd

from oncoflow.files import replacing

# A lone sign, as in the labels + and -, and a signed number are no formulas.
_FORMULA = re.compile(r"[\t\r]|\s*(?:[=@]|[+-](?!(?:\d+\.?\d*|\.\d+)?(?:(?<=\d)[eE][+-]?\d+)?\Z))")


def _inert(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def write_csv(frame: pd.DataFrame, path: str | Path) -> None:
    """Write without the index. Text that a spreadsheet would run as a formula gains a leading apostrophe."""
    safe = frame.copy(deep=False)
    for position, dtype in enumerate(frame.dtypes):
        if dtype.kind in "OU":
            cells = [_inert(cell) for cell in frame.iloc[:, position]]
            safe.isetitem(position, pd.Series(cells, index=frame.index, dtype=object))
    safe.columns = pd.Index([_inert(name) for name in frame.columns])
    safe.to_csv(path, index=False, lineterminator="\n")


def write_tables(tables: dict[str, pd.DataFrame], folder: Path, *, prefix: str = "") -> list[Path]:
    folder.mkdir(parents=True, exist_ok=True)
    for file, table in tables.items():
        with replacing(folder / f"{prefix}{file}") as draft:
            if file.endswith(".bed"):
                table.to_csv(draft, sep="\t", header=False, index=False)
            else:
                write_csv(table, draft)
    return [folder / f"{prefix}{file}" for file in tables]
