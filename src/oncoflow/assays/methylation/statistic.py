"""The studentised difference of two groups' mean betas."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from oncoflow.assays.methylation.groups import TwoGroups
from oncoflow.assays.moderation import VariancePrior

# These two keep a group of identical betas, or of zeros, from giving an infinite statistic.
_LEAST_SD = 5e-4
_OFFSET = 5e-4
_MOST_PRIOR_DF = 100
_SHRINK_LIMIT = 0.8
_DAMPING = 0.5


def _straightened(means: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The logit of each mean, and its slope.

    Near 0 or 1 betas are skewed, so a sample that misses the tail has both a stray mean and a small
    variance. On the logit of the mean the two errors cancel, and the null is still of equal mean betas.
    """
    means = np.clip(means, 0, 1)
    up, down = means + _OFFSET, 1 + _OFFSET - means
    return np.log(up / down), 1 / up + 1 / down


class Spread(NamedTuple):
    """One independent part of a difference's variance: `variance / size`."""

    variance: np.ndarray
    df: np.ndarray
    size: np.ndarray
    level: np.ndarray


class Moments(NamedTuple):
    """One group's kept betas at each probe, with sums of powers about the mean. NaN under two betas."""

    size: np.ndarray
    mean: np.ndarray
    squares: np.ndarray
    cubes: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray, kept: np.ndarray) -> Self:
        """From values that are 0 where they are not kept."""
        count = np.add.reduce(kept, axis=0, dtype=np.int32)
        count = np.where(count > 1, count, np.nan)
        mean = values.sum(axis=0) / count
        powers = values * values
        squares = np.maximum(powers.sum(axis=0) - count * mean**2, 0)
        cubes = np.einsum("sp,sp->p", powers, values) - mean * (3 * squares + count * mean**2)
        return cls(count, mean, squares, cubes)

    def pooled_with(self, other: "Moments") -> "Moments":
        count = self.size + other.size
        mean = (self.size * self.mean + other.size * other.mean) / count
        squares, cubes = np.zeros((2, len(mean)))
        for part in (self, other):
            offset = part.mean - mean
            squares += part.squares + part.size * offset**2
            cubes += part.cubes + offset * (3 * part.squares + part.size * offset**2)
        return Moments(count, mean, squares, cubes)

    def skewness(self) -> np.ndarray:
        variance = self.squares / self.size + _LEAST_SD**2
        return self.cubes / self.size / (variance * np.sqrt(variance))

    def spread(self, df_share: float, inflation: float) -> Spread:
        level, slope = _straightened(self.mean)
        df = (self.size - 1) * df_share
        return Spread((self.squares / df + _LEAST_SD**2) * slope**2, df, self.size / inflation, level)


def difference_and_spreads(
    groups: TwoGroups, sides: Sequence[Moments], cross_products: np.ndarray | None
) -> tuple[np.ndarray, list[Spread]]:
    """The difference, and its variance: a part for each group, or one part for pairs."""
    cases, controls = (
        side.spread(*costs) for side, *costs in zip(sides, groups.df_share, groups.inflation, strict=True)
    )
    difference = cases.level - controls.level
    slopes = [_straightened(side.mean)[1] for side in sides]
    if cross_products is None:
        # Where the logit shrinks a group's error it overdoes it, so part of that is taken back.
        secant = (np.abs(difference) + 1e-9) / (np.abs(sides[0].mean - sides[1].mean) + 1e-9 / slopes[0])
        return difference, [
            part._replace(size=part.size * np.minimum(slope / secant, 1) ** _DAMPING)
            for part, slope in zip((cases, controls), slopes, strict=True)
        ]
    scale = np.sqrt(sides[0].size * cases.df * sides[1].size * controls.df)
    covariance = cross_products * slopes[0] * slopes[1] / scale
    apart = cases.variance / cases.size + controls.variance / controls.size
    count, level = np.minimum(sides[0].size, sides[1].size), (cases.level + controls.level) / 2
    variance = np.maximum(apart - 2 * covariance, 1e-6 * apart) * count
    return difference, [Spread(variance, np.minimum(cases.df, controls.df), count, level)]


def spread_priors(parts: Sequence[Spread], *, borrow: bool) -> list[VariancePrior]:
    """For each part, what variance to expect of a probe at each level of methylation."""
    if not borrow:
        return [VariancePrior.uninformative() for _ in parts]
    priors = []
    for part in parts:
        rows = ~np.isnan(part.variance)
        prior = VariancePrior.fit(part.variance[rows], part.df[rows], part.level[rows])
        priors.append(prior.worth_at_most(_MOST_PRIOR_DF))
    return priors


def normal_scores(
    difference: np.ndarray, parts: Sequence[Spread], priors: Sequence[VariancePrior]
) -> np.ndarray:
    """The size of a moderated Welch statistic, as a normal deviate (Wallace 1959)."""
    variance, uncertainty = np.zeros((2, len(difference)))
    for part, prior in zip(parts, priors, strict=True):
        # A probe that is plainly more variable than its like keeps most of its own variance.
        least = part.variance * np.exp(-_SHRINK_LIMIT * np.sqrt(2 / part.df))
        share = np.maximum(prior.moderate(part.variance, part.df, part.level), least) / part.size
        variance += share
        uncertainty += share**2 / (part.df + prior.df)
    df = variance**2 / uncertainty
    return (8 * df + 1) / (8 * df + 3) * np.sqrt(df * np.log1p(difference**2 / variance / df))
