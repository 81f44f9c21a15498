"""Whether each sample's values can be on the scale that was declared."""

import numpy as np

from oncoflow.assays.gaps import finite

_LARGEST_LOG = 50
# Values per million are fractions for nearly all genes, but so are filtered or length-scaled counts.
NORMALISED_SHARE = 0.9
# A million shared among even 7,000 genes leaves each less than this; a library of reads leaves more.
_LEAST_MEAN_COUNT = 150
# A gene that is seen at all has about a read, or more.
_MOST_BELOW_ONE = 0.25


def scale_problems(values: np.ndarray, scale: str) -> np.ndarray:
    """For each row, what speaks against its being on this scale, or ''."""
    lowest, highest = np.fmin.reduce(values, axis=1), np.fmax.reduce(values, axis=1)
    faults = {"nothing was detected in it": highest == -np.inf}
    if np.isinf([lowest, highest]).any():
        values = finite(values)
        lowest, highest = np.fmin.reduce(values, axis=1), np.fmax.reduce(values, axis=1)
    if scale == "log":
        faults["the values are too large for scale 'log'; raw counts need scale 'counts'"] = (
            highest > _LARGEST_LOG
        )
    else:
        small = highest <= _LARGEST_LOG
        fractional = np.zeros(len(values), dtype=bool)
        fractional[small] = (values[small] % 1 > 0).any(axis=1)
        faults["some values are negative, so they are not counts; log values need scale 'log'"] = lowest < 0
        faults["the values are small fractions, not counts; log values need scale 'log'"] = fractional
        faults["it has no reads"] = highest == 0
    return np.select(list(faults.values()), list(faults), default="")


def fraction_share(counts: np.ndarray) -> np.ndarray:
    """The share of the positive counts that are not whole, along the last axis."""
    return np.sum(np.modf(counts)[0] > 0, axis=-1) / np.maximum(np.sum(counts > 0, axis=-1), 1)


def are_per_million(counts: np.ndarray) -> np.ndarray:
    """Whether values are like TPM, FPKM or CPM: fractions, and too small for reads. Along the last axis."""
    seen = (counts > 0) & np.isfinite(counts)
    genes = np.maximum(seen.sum(axis=-1), 1)
    is_small = (counts.sum(axis=-1, where=seen) / genes < _LEAST_MEAN_COUNT) | (
        np.sum(seen & (counts < 1), axis=-1) / genes > _MOST_BELOW_ONE
    )
    return is_small & (fraction_share(counts) > NORMALISED_SHARE)
