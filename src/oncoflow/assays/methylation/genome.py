"""Probes in genome order, and which of them are neighbours."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd


@dataclass(frozen=True)
class Track:
    """The usable probes that have a place, in genome order. `columns` are their positions in the matrix.

    A stretch is a row of probes on one chromosome with no gap wider than allowed.
    """

    columns: np.ndarray
    chromosomes: np.ndarray
    positions: np.ndarray
    stretches: np.ndarray

    @classmethod
    def of(cls, annotation: pd.DataFrame, usable: np.ndarray, max_gap: int) -> Self:
        """From an annotation with a row for each column of the matrix."""
        codes, names = chromosome_codes(annotation["chr"])
        positions = annotation["pos"].to_numpy(dtype=float, na_value=np.nan)
        columns = np.flatnonzero(usable & (codes >= 0) & np.isfinite(positions))
        columns = columns[np.lexsort([positions[columns], codes[columns]])]
        codes, positions = codes[columns], positions[columns].astype(np.int64)
        opens = (np.diff(codes, prepend=-1) != 0) | (np.diff(positions, prepend=0) > max_gap)
        return cls(columns, names[codes], positions, np.cumsum(opens) - 1)


def chromosome_codes(chromosomes: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """Each probe's chromosome as a position among the names in their natural order, or -1, and the names."""
    codes, found = pd.factorize(chromosomes)
    numbers = [str(name).removeprefix("chr") for name in found]
    order = np.argsort([number.zfill(8) if number.isdigit() else number for number in numbers])
    return np.append(np.argsort(order), -1)[codes], np.asarray(found, dtype=object)[order]


def measures_no_methylation(probes: pd.Index) -> np.ndarray:
    """Which probes are an array's controls (ctl), or read a genotype (rs) or a somatic variant (nv)."""
    return probes.astype("string[pyarrow]").str.match(r"rs\d|(?:ctl|nv)[-_.]").to_numpy(bool)


def spans(firsts: np.ndarray, lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Every position of each span, end to end, and where each span starts in that list."""
    starts = np.cumsum(lengths) - lengths
    return np.repeat(firsts - starts, lengths) + np.arange(lengths.sum()), starts
