"""Recognising log2(count + 1), as Xena gives it. It looks normalised, but still holds each sample's depth."""

import numpy as np
from scipy import stats

NOTICE = "the values are log2(count + 1), so they are analysed as counts and corrected for depth."
NOT_COUNTS = "its values are not log2(count + 1), as in training; give them the same units and log base"

# A count that was logged and rounded to two decimals comes back this near to whole, up to the last count.
_NEAR, _LAST_SHARP = 0.1, 27
_CHANCE = 2 * _NEAR
_COUNTS_TRIED = 20
_EVEN_DEPTH = 0.03
_MOST_CELLS = 200_000
_LARGEST_LOG = 50


def unlogged(logs: np.ndarray) -> np.ndarray:
    """The counts behind log2(count + 1). Estimated ones are rounded."""
    counts = np.rint(np.exp2(np.clip(logs, 0, _LARGEST_LOG, dtype=float)) - 1)
    return np.where(logs == np.inf, np.inf, counts)


def are_logged_counts(logs: np.ndarray) -> bool:
    """Whether the values gather at the logs of whole numbers, far beyond chance.

    The smallest counts are asked, since rounding blurs the others. Each has one vote, so a floor that
    many normalised values share proves nothing. A majority is enough, as RSEM splits some genes' reads.
    """
    cells = logs[:, :: 1 + logs.size // _MOST_CELLS]
    if (cells[np.isfinite(cells)] < 0).any():
        return False
    counts, is_whole = _nearest_counts(cells)
    _, ranks, sizes = np.unique(counts, return_inverse=True, return_counts=True)
    votes = (2 * np.bincount(ranks, is_whole) > sizes)[:_COUNTS_TRIED]
    return bool(stats.binom.sf(votes.sum() - 1, len(votes), _CHANCE) < 1e-6) and not _are_scaled_signals(logs)


def _are_scaled_signals(logs: np.ndarray) -> bool:
    """Arrays' MAS5 signals may be whole too. But few are zero, and all samples have one 2% trimmed mean."""
    if np.count_nonzero(logs == 0) >= np.count_nonzero(logs == 1):
        return False
    means = [stats.trim_mean(np.exp2(row[np.isfinite(row)]), 0.02) for row in logs if np.isfinite(row).any()]
    return bool(np.std(np.log2(means)) < _EVEN_DEPTH)


def cannot_be_logged_counts(logs: np.ndarray) -> np.ndarray:
    """For each sample by itself: it has many small values, and they are whole hardly beyond chance."""
    small = (is_whole[counts <= _LAST_SHARP] for counts, is_whole in map(_nearest_counts, logs))
    return np.array([len(whole) >= 100 and whole.mean() < 1.75 * _CHANCE for whole in small], dtype=bool)


def _nearest_counts(logs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The nearest count of each value that can tell, and whether it is that count. Whole logs always are."""
    telling = logs[(logs > 1) & (logs < _LARGEST_LOG) & (logs != np.rint(logs))]
    amounts = np.exp2(telling, dtype=float) - 1
    counts = np.rint(amounts)
    return counts, np.abs(amounts - counts) < _NEAR
