"""Which betas are outliers, and which are a skewed group's tail or a subgroup of tumours.

Technical failures strike cases and controls alike, while biology spreads one group. So the windows
close in only as far as the cleaner group is seen to be contaminated.
"""

from collections.abc import Sequence

import numpy as np
from scipy.stats import binom

from oncoflow.assays.methylation.cosine import beta_at, direction
from oncoflow.assays.moderation import VariancePrior

_QUARTILES_PER_SD = 1.349
# An interquartile range is worth this share of the degrees of freedom of a variance.
_QUARTILE_EFFICIENCY = 0.37
_MOST_PRIOR_DF = 30
_SMALLEST_SD = 1e-3
# The window's half-width, in standard deviations, by the share of values that lie beyond _FAR.
_FAR = 4.0
_CONTAMINATION = (0.003, 0.025)
_HALF_WIDTH = (6.5, 2.0)
_CHANCE_SKEW = 2.0
_SUBGROUP_CHANCE = 0.001
_LEAST_RATE = 0.005


class _Quartiles:
    """One group's betas, sorted probe by probe, and their quartiles as directions."""

    def __init__(self, betas: np.ndarray) -> None:
        self.sorted = np.array(betas.T, order="C")
        self.sorted.sort(axis=1)
        self.counts = np.full(len(self.sorted), len(betas))
        gappy = np.isnan(self.sorted[:, -1])
        self.counts[gappy] -= np.count_nonzero(np.isnan(self.sorted[gappy]), axis=1)
        places = np.array([[0.25], [0.5], [0.75]]) * self.counts - 0.5
        below = np.floor(places)
        before, after = (self.ranked(below.astype(np.intp) + step) for step in (0, 1))
        self.lower, self.median, self.upper = direction(before + (places - below) * (after - before))
        self.variance = ((self.upper - self.lower) / _QUARTILES_PER_SD) ** 2 + _SMALLEST_SD**2
        self.df = _QUARTILE_EFFICIENCY * self.counts + 1

    def ranked(self, ranks: np.ndarray) -> np.ndarray:
        """Each probe's value at a rank, counted from 0 among those that it has."""
        starts = np.arange(0, self.sorted.size, self.sorted.shape[1])
        return self.sorted.take(starts + np.maximum(np.minimum(ranks, self.counts - 1), 0))


def _skew(group: _Quartiles) -> np.ndarray:
    """Quartile skewness times the spread, less the part that chance explains."""
    skew = (group.upper + group.lower - 2 * group.median) / _QUARTILES_PER_SD
    chance = _CHANCE_SKEW * np.sqrt(group.variance / np.maximum(group.counts, 1))
    return np.sign(skew) * np.maximum(np.abs(skew) - chance, 0)


class OutlierRule:
    """Learns from some probes of a cohort how contaminated it is, then sets a window for any probe."""

    def __init__(
        self, groups: Sequence[np.ndarray], *, borrow: bool, half_width: float | None = None
    ) -> None:
        summaries = [_Quartiles(betas) for betas in groups]
        self.priors = [_spread_prior(group).worth_at_most(_MOST_PRIOR_DF * borrow) for group in summaries]
        self.rates = _shares_outside(groups, far := self._own_windows(summaries, _FAR))
        if half_width is None:
            contamination = _shares_outside(groups, [_spanning(far)] * 2).min()
            half_width = float(np.interp(np.log(contamination + 1e-9), np.log(_CONTAMINATION), _HALF_WIDTH))
            # Trimming cuts the tail of the wider group alone, and so shifts its mean against the other's.
            spreads = [np.median(group.variance) ** 0.5 for group in summaries]
            half_width = min(half_width * max(spreads) / min(spreads), _HALF_WIDTH[0])
        self.half_width = half_width
        window = _spanning(self._own_windows(summaries, half_width))
        rate = max(_shares_outside(groups, [window] * 2).min(), _LEAST_RATE)
        self.most_outliers = [max(int(binom.isf(_SUBGROUP_CHANCE, len(betas), rate)), 1) for betas in groups]

    def windows(self, groups: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The lowest and highest beta to keep at each probe, and each group's count of betas."""
        summaries = [_Quartiles(betas) for betas in groups]
        low, high = _spanning(self._own_windows(summaries, self.half_width))
        for group, most in zip(summaries, self.most_outliers, strict=True):
            # More strays on one side than contamination explains are a subgroup, and that side stays open.
            low[group.ranked(np.array(most)) < low] = 0
            high[group.ranked(group.counts - 1 - most) > high] = 1
        return low, high, np.array([group.counts for group in summaries])

    def _own_windows(self, summaries: Sequence[_Quartiles], half_width: float) -> list[np.ndarray]:
        windows = []
        for group, prior in zip(summaries, self.priors, strict=True):
            spread, skew = np.sqrt(prior.moderate(group.variance, group.df, group.median)), _skew(group)
            reach = np.array([np.minimum(skew, 0) - spread, np.maximum(skew, 0) + spread])
            windows.append(beta_at(group.median + half_width * reach).astype(np.float32))
        return windows


def _spanning(windows: Sequence[np.ndarray]) -> np.ndarray:
    """One window for both groups, so that trimming cannot set them apart."""
    lows, highs = zip(*windows, strict=True)
    return np.array([np.fmin(*lows), np.fmax(*highs)])


def _spread_prior(group: _Quartiles) -> VariancePrior:
    usable = group.counts > 1
    return VariancePrior.fit(group.variance[usable], group.df[usable], group.median[usable])


def _shares_outside(groups: Sequence[np.ndarray], windows: Sequence[np.ndarray]) -> np.ndarray:
    sides = zip(groups, windows, strict=True)
    return np.array([np.mean((betas < low) | (betas > high)) for betas, (low, high) in sides])
