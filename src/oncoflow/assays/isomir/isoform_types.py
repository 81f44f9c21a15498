"""The isoform types, and the table of miRNAs by types that every reader fills."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

TOTAL = "total"
# A hairpin's reads that belong to neither of its mature miRNAs.
OUTSIDE = "outside"
FOUR_TYPES = ("canonical", "5p", "3p", "both")
# Each of the ten types, with the one of the four that has the same ends.
ENDS_OF = {
    "exact": "canonical",
    "snv": "canonical",
    "5p_only": "5p",
    "5p_snv": "5p",
    "3p_trim": "3p",
    "3p_add": "3p",
    "3p_snv": "3p",
    "both_trim": "both",
    "both_add": "both",
    "both_snv": "both",
}
TEN_TYPES = tuple(ENDS_OF)
ALL_TYPES = (*FOUR_TYPES, *TEN_TYPES, OUTSIDE, TOTAL)


def four_type(shift5: np.ndarray, shift3: np.ndarray) -> np.ndarray:
    """Each read's position in `FOUR_TYPES`."""
    return (shift5 != 0) + 2 * (shift3 != 0)


def ten_type(
    shift5: np.ndarray, shift3: np.ndarray, *, tailed: np.ndarray, substituted: np.ndarray
) -> np.ndarray:
    """Each read's position in `TEN_TYPES`.

    `shift3` is where the read ends, added bases included, less where the mature miRNA ends. `tailed`
    marks a changed 3' end, which matters where added bases just make up for trimmed ones.
    """
    moved5 = shift5 != 0
    moved3 = (shift3 != 0) | tailed
    return np.where(moved3, 4 + 3 * moved5 + np.where(substituted, 2, shift3 >= 0), 2 * moved5 + substituted)


def feature_names(mirnas: Sequence[str] | pd.Index, types: Sequence[str]) -> pd.Index:
    """`miRNA|type`, row by row."""
    return pd.Index([f"{mirna}|{kind}" for mirna in mirnas for kind in types], dtype=object)


def table_axes(features: pd.Index) -> tuple[pd.Index, list[str]]:
    """The miRNAs, sorted, and the types other than the total. Plain totals have no types."""
    parts = [str(feature).rpartition("|") for feature in features]
    kinds = {kind for _, _, kind in parts}
    if not all(mirna for mirna, _, _ in parts) or not kinds <= set(ALL_TYPES) or kinds == {TOTAL}:
        return features.sort_values(), []
    mirnas = pd.Index(sorted({mirna for mirna, _, _ in parts}), dtype=object)
    return mirnas, [kind for kind in ALL_TYPES if kind in kinds and kind != TOTAL]


def isoform_table(
    cells: np.ndarray, *, samples: Sequence[str] | pd.Index, mirnas: pd.Index, types: Sequence[str]
) -> pd.DataFrame:
    """A samples x miRNAs x types array as a layer's values, each miRNA followed by its total."""
    with_total = np.concatenate([cells, cells.sum(axis=2, keepdims=True)], axis=2)
    columns = feature_names(mirnas, [*types, TOTAL])
    return pd.DataFrame(
        with_total.reshape(len(cells), -1), index=pd.Index(samples, dtype=object), columns=columns
    )
