"""The table of chemical shifts, and the candidate metabolites that it gives a bucket.

shifts.tsv is model-compiled; docs/nmr.md credits its sources.
"""

from pathlib import Path

import numpy as np
import pandas as pd

from oncoflow.assays.nmr.axis import Axis
from oncoflow.errors import InputError
from oncoflow.tables.sheets.sheet import read_sheet

UNASSIGNED = "unassigned"
_COLUMNS = ["metabolite", "ppm", "tolerance"]
_DEFAULT_TOLERANCE = 0.015


def shift_table(biofluid: str, extension: Path | None = None) -> pd.DataFrame:
    """`metabolite, ppm, tolerance`, a row for each signal. A user's metabolite replaces its namesake."""
    table = pd.read_csv(Path(__file__).with_name("shifts.tsv"), sep="\t")
    table = table.loc[table["biofluids"].str.contains(biofluid), _COLUMNS]
    if extension is not None:
        own = _users_table(extension)
        replaced = table["metabolite"].str.casefold().isin(own["metabolite"].str.casefold())
        table = pd.concat([table[~replaced], own])
    return table.sort_values(["ppm", "metabolite"], ignore_index=True)


def _users_table(path: Path) -> pd.DataFrame:
    sheet = read_sheet(path).rename(columns=str.lower)
    if sheet.empty or sheet.columns.has_duplicates or not {"metabolite", "ppm"} <= set(sheet):
        raise InputError(
            f"{path} is no shift table: it needs the columns 'metabolite' and 'ppm', and a row a signal."
        )
    table = sheet.reindex(columns=_COLUMNS).astype(object)
    table.loc[table["tolerance"].isna(), "tolerance"] = _DEFAULT_TOLERANCE
    for column in ("ppm", "tolerance"):
        table[column] = pd.to_numeric(table[column].astype(str).str.replace(",", "."), errors="coerce")
    sound = table["metabolite"].notna() & table["ppm"].between(-1, 11)
    sound &= table["tolerance"].between(0, 0.5, inclusive="right")
    if not sound.all():
        raise InputError(
            f"{path}, signal {sound.argmin() + 1}: each needs a metabolite, a ppm from -1 to 11 and, if "
            "given, a tolerance above 0 and up to 0.5."
        )
    return table.drop_duplicates(["metabolite", "ppm"])


def signal_weights(signals: pd.DataFrame, buckets: Axis) -> np.ndarray:
    """The share of each signal (rows) in each bucket, taking it as a triangle over its tolerance."""
    ppm, tolerance = (signals[column].to_numpy(dtype=float)[:, None] for column in ("ppm", "tolerance"))

    def share_below(edges: np.ndarray) -> np.ndarray:
        distance = np.clip((edges - ppm) / tolerance, -1, 1)
        return distance - distance * np.abs(distance) / 2

    return share_below(buckets.high) - share_below(buckets.low)


def candidates(signals: pd.DataFrame, buckets: Axis) -> list[str]:
    """Each bucket's metabolites, joined by ' / ', those whose signal is centred nearest first."""
    weights = signal_weights(signals, buckets)
    closeness = weights / np.maximum(weights.max(axis=1, keepdims=True), 1e-12)
    # A bucket that only clips a signal's foot is not named after it.
    closeness[(closeness < 0.2) | (weights.sum(axis=1, keepdims=True) < 0.1)] = 0
    metabolites = signals["metabolite"].to_numpy()
    names = [UNASSIGNED] * len(buckets.low)
    for bucket in np.flatnonzero(closeness.any(axis=0)):
        order = np.argsort(-closeness[:, bucket], kind="stable")[: np.count_nonzero(closeness[:, bucket])]
        names[bucket] = " / ".join(dict.fromkeys(metabolites[order]))
    return names
