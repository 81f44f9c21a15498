"""Values beyond a detection limit that the file does not state: -inf is below it, and +inf above.

They pass through normalisation and logarithms as they are, and get numbers only at the end.
"""

import numpy as np

from oncoflow.assays.gaps import finite


def stand_ins(values: np.ndarray) -> np.ndarray:
    """Two rows: what stands for a value below each column's limit, and for one above it.

    They lie 1 to 3 SD outside the measured values. The more of a distribution is cut off, the further
    the mean of that part lies from the rest.
    """
    seen = np.isfinite(values)
    measured = values if seen.all() else finite(values)
    count = np.maximum(seen.sum(axis=0), 1)
    lowest, highest = (np.nan_to_num(end.reduce(measured, initial=np.nan)) for end in (np.fmin, np.fmax))
    departures = np.where(seen, values - values.sum(axis=0, where=seen) / count, 0)
    spread = np.where(highest > lowest, np.sqrt(np.einsum("ij,ij->j", departures, departures) / count), 1)
    below, above = ((values == side).sum(axis=0) / max(len(values), 1) for side in (-np.inf, np.inf))
    return np.array([lowest - (1 + 2 * below) * spread, highest + (1 + 2 * above) * spread])


def substituted(values: np.ndarray, numbers: np.ndarray | None = None) -> np.ndarray:
    """The values with stand-ins, by default those that they give themselves. Gaps stay gaps."""
    if not (beyond := np.isinf(values)).any():
        return values
    below, above = stand_ins(values) if numbers is None else numbers
    return np.where(beyond, np.where(values < 0, below, above), values)


def undetected_as_zero(amounts: np.ndarray) -> np.ndarray:
    """For read counts, of which nothing lies between none and the first that is detected."""
    undetected = amounts == -np.inf
    return np.where(undetected, 0, amounts) if undetected.any() else amounts
