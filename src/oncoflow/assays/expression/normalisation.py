"""Which genes are expressed, and each library's effective size (TMM: Robinson and Oshlack 2010)."""

import numpy as np

_MIN_COUNT = 10
_MIN_TOTAL = 15
_RATIO_TRIM = 0.3
_ABUNDANCE_TRIM = 0.05


def expressed(counts: np.ndarray, smallest_class: int) -> np.ndarray:
    """The genes with about ten reads in most of a class's worth of samples (Chen et al. 2016)."""
    totals = counts.sum(axis=0)
    complete = ~np.isnan(totals)
    sizes = counts.sum(axis=1) if complete.all() else np.nansum(counts, axis=1)
    needed = min(smallest_class, 10 + 0.7 * (smallest_class - 10))
    enough = counts >= (_MIN_COUNT * sizes / np.median(sizes))[:, None]
    return (enough.sum(axis=0, dtype=np.int32) >= needed - 1e-9) & (totals >= _MIN_TOTAL)


def reference_sample(counts: np.ndarray) -> np.ndarray:
    """The counts of the sample whose upper quartile is the most typical."""
    place, fraction = divmod(0.75 * (counts.shape[1] - 1), 1)

    def upper_quartile(sample: np.ndarray) -> float:
        top = np.partition(sample, int(place))[int(place) :]
        return top[0] + fraction * (top[1:].min(initial=top.max()) - top[0])

    quartiles = np.array([upper_quartile(sample) / max(sample.sum(), 1) for sample in counts])
    if np.median(quartiles) == 0:
        return counts[np.sqrt(counts).sum(axis=1).argmax()]
    return counts[np.abs(quartiles - quartiles.mean()).argmin()]


def effective_sizes(counts: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """The size that each library would have if it were composed like the reference.

    Only genes that both have reads for take part, so absent genes (NaN) do not shrink a library.
    A sample with no such gene has no size.
    """
    in_reference = reference > 0
    reference_size = reference.sum()
    sizes = np.full(len(counts), np.nan)
    for position, sample in enumerate(counts):
        shared = (sample > 0) & in_reference
        own, other = sample[shared], reference[shared]
        if not len(own):
            continue
        ratio = own / other
        central = np.flatnonzero(_central(ratio, _RATIO_TRIM) & _central(own * other, _ABUNDANCE_TRIM))
        if len(central) < 2:
            sizes[position] = own.sum() / other.sum() * reference_size
            continue
        precision = 1 / (1 / own[central] - 1 / own.sum() + 1 / other[central] - 1 / reference_size)
        sizes[position] = np.exp(np.log(ratio[central]) @ precision / precision.sum()) * reference_size
    return sizes


def _central(values: np.ndarray, trim: float) -> np.ndarray:
    """What is left after trimming both ends. Ties share their mean rank, so they stay or go together."""
    cut = int(len(values) * trim)
    upper_part = np.partition(values, cut)[cut:]
    low = upper_part[0]
    upper_part.partition(-cut - 1)
    high = upper_part[-cut - 1]
    above, from_low = values > low, values >= low
    below, to_high = values < high, values <= high
    allowed = 2 * (len(values) - cut) - 1
    keeps_low = np.count_nonzero(above) + np.count_nonzero(from_low) <= allowed
    keeps_high = np.count_nonzero(below) + np.count_nonzero(to_high) <= allowed
    return (from_low if keeps_low else above) & (to_high if keeps_high else below)
