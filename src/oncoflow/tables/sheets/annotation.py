"""Reading tables that describe features, whose columns each source names in its own way."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from oncoflow.errors import InputError, some
from oncoflow.tables.files.rows import holds
from oncoflow.tables.sheets.text_table import read_text_table


def read_annotation(
    path: Path, spellings: Mapping[str, Sequence[str]], *, required: Collection[str]
) -> pd.DataFrame:
    """The columns that the file has, under our names, each found by the first of its spellings there.

    The column `id` is always given: where no spelling fits, it is the file's first. `attrs` keeps the
    spelling found for each.
    """
    wanted = {_letters(spelling) for names in spellings.values() for spelling in names}
    table = read_text_table(path, keep=lambda name: _letters(name) in wanted)
    present = {_letters(name): name for name in reversed(table.columns)}
    found = {
        ours: next((name for name in names if _letters(name) in present), None)
        for ours, names in spellings.items()
    }
    for ours in required:
        if found[ours] is None:
            raise InputError(f"{path} has no column for {ours!r}. Name one {some(spellings[ours], 4)}.")
    columns = {"id": table.iloc[:, 0]}
    columns |= {ours: table[present[_letters(name)]] for ours, name in found.items() if name}
    annotation = pd.DataFrame(columns).dropna(subset="id")
    annotation.attrs = found
    return annotation


def _letters(heading: str) -> str:
    """MAPINFO, MapInfo and map_info are one heading."""
    return "".join(filter(str.isalnum, heading.lower()))


def chromosomes(cells: pd.Series) -> pd.Series:
    """Chromosomes spelled chr1, chrX and chrM; NaN for the marks of a feature that maps nowhere."""

    def spelled(cell: str) -> str | None:
        name = cell.upper().removeprefix("CHR").removesuffix(".0")
        name = {"23": "X", "24": "Y", "MT": "M"}.get(name, name)
        if name in ("", "0", "*", "MULTI"):
            return None
        return f"chr{name}" if name.isdigit() or name in ("X", "Y", "M") else cell

    return cells.map({cell: name for cell in cells.dropna().unique() if (name := spelled(cell))}).astype(
        object
    )


def among(ids: pd.Index, others: pd.Index) -> np.ndarray:
    """`ids.isin(others)`, in a quarter of the time for the probes of an array."""
    return holds(pc.is_in(pa.array(ids, pa.string()), pa.array(others, pa.string())))


def require_overlap(path: Path, features: pd.Index, listed: pd.Index, *, least: float, what: str) -> None:
    """Stop where an annotation lists too small a share of a layer's features to be the right one."""
    known = among(features, listed)
    if known.mean() < least:
        raise InputError(
            f"{path} lists only {known.sum():,} of the layer's {len(features):,} {what}. The layer has "
            f"{some(features[~known])}, and the annotation {some(listed[:3])}. Is it for another array or "
            "kind of id?"
        )
