"""The test of one contrast: learned on a sample of probes, then applied to any number, a block at a time."""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from oncoflow.assays.methylation.cosine import direction
from oncoflow.assays.methylation.groups import TwoGroups
from oncoflow.assays.methylation.null import permutation_p_values
from oncoflow.assays.methylation.outliers import OutlierRule
from oncoflow.assays.methylation.statistic import (
    Moments,
    difference_and_spreads,
    normal_scores,
    spread_priors,
)

REFERENCE_SIZE = 8000
COLUMNS = ["score", "delta_beta", "mean_beta", "low", "high", "observed"]
_FEWEST_TO_BORROW = 50
_BLOCK_VALUES = 400_000
_NULL_VALUES = 20_000_000
_NULL_SIZES = (80_000, 200_000)
_SHUFFLES = 1000
_MOST_SHUFFLES = 5000


def block_width(samples: int) -> int:
    """How many probes to take at once, so that the work stays in the processor's cache."""
    return max(256, _BLOCK_VALUES // samples)


def blocks_of(betas: np.ndarray) -> Iterator[np.ndarray]:
    width = block_width(len(betas))
    return (betas[:, start : start + width] for start in range(0, betas.shape[1], width))


def compare_groups(
    groups: TwoGroups, reference: np.ndarray, blocks: Iterable[np.ndarray], seed: int
) -> pd.DataFrame:
    """`COLUMNS` and `p_value` for each probe of the blocks. All betas are in the groups' order of rows.

    `reference` holds probes that were chosen blind to the labels. Outlier rates, typical variances and
    the null come from them. `low` and `high` bound the betas kept, and `observed` is the share measured.
    """
    measured = [np.count_nonzero(~np.isnan(side), axis=0) > 1 for side in groups.split(reference)]
    varies = np.fmax.reduce(reference) > np.fmin.reduce(reference)
    reference = reference.compress(measured[0] & measured[1] & varies, axis=1)
    if not reference.size:
        # With nothing to learn from, an evenly spread probe stands in. Its null is close to Student's.
        reference = np.linspace(0.4, 0.6, len(reference), dtype=np.float32)[:, None]
    borrow = reference.shape[1] >= _FEWEST_TO_BORROW
    test = _Test(groups, reference, borrow=borrow)
    results = np.hstack([test.apply(block) for block in blocks])

    shuffled = _shuffled(groups, reference, np.random.default_rng(seed))
    stride = -(-shuffled.shape[1] // REFERENCE_SIZE)
    null_test = _Test(groups, shuffled[:, ::stride].copy(), borrow=borrow, half_width=test.rule.half_width)
    null = np.hstack([null_test.apply(block)[-2:] for block in blocks_of(shuffled)])
    results[-2] = permutation_p_values(*results[-2:], *null)
    return pd.DataFrame(results[:-1].T, columns=[*COLUMNS, "p_value"], copy=False)


def _shuffled(groups: TwoGroups, reference: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The reference probes many times over. As probes are correlated, each shuffle gets only a few."""
    samples, probes = reference.shape
    size = np.clip(_NULL_VALUES // samples, *_NULL_SIZES)
    width = min(probes, size // _SHUFFLES)
    looped = np.hstack([reference, reference[:, :width]])
    starts = np.arange(min(size // width, _MOST_SHUFFLES)) * width % probes
    shuffled = np.empty((samples, len(starts), width), dtype=np.float32)
    for draw, start in enumerate(starts):
        shuffled[:, draw] = looped[groups.shuffle(rng), start : start + width]
    return shuffled.reshape(samples, -1)


class _Test:
    """The outlier rule and the variance priors that some probes give, ready for any others."""

    def __init__(
        self, groups: TwoGroups, reference: np.ndarray, *, borrow: bool, half_width: float | None = None
    ) -> None:
        self.groups = groups
        self.rule = OutlierRule(groups.split(reference), borrow=borrow, half_width=half_width)
        self.priors = spread_priors(_Trimmed(reference, groups, self.rule).spreads, borrow=borrow)

    def apply(self, betas: np.ndarray) -> np.ndarray:
        """A row for each of `COLUMNS`, then the normal scores, then the size of the pooled skewness."""
        block = _Trimmed(betas, self.groups, self.rule)
        cases, controls = block.sides
        score = (direction(cases.mean) - direction(controls.mean)) / 2
        pooled = cases.pooled_with(controls)
        normal = normal_scores(block.difference, block.spreads, self.priors)
        skewness = np.abs(pooled.skewness()).round(4)
        return np.array(
            [score, block.delta, pooled.mean, block.low, block.high, block.observed, normal, skewness]
        )


class _Trimmed:
    """The moments of a block of probes without its outliers, adjusted for covariates."""

    def __init__(self, betas: np.ndarray, groups: TwoGroups, rule: OutlierRule) -> None:
        self.low, self.high, counts = rule.windows(groups.split(betas))
        kept = (betas >= self.low) & (betas <= self.high)
        values = np.fmax(betas, 0, dtype=float)
        totals = [side.sum(axis=0) for side in groups.split(values)]
        self.delta = np.subtract(*(totals / np.maximum(counts, 1)))
        self.observed = np.sum(counts, axis=0) / len(betas)
        if groups.pairs is not None:
            # A lone half of a pair would bring its patient's own level into the difference.
            first, second = groups.pairs
            kept[first] = kept[second] = kept[first] & kept[second]
        values *= kept
        if groups.covariates.size:
            explained = groups.covariate_part(values, kept)
            self.delta -= np.subtract(*(side.mean(axis=0) for side in groups.split(explained)))
            values -= explained * kept
        self.sides = [Moments.of(values[side], kept[side]) for side in groups.sides]
        cross_products = None
        if groups.pairs is not None:
            residuals = [
                values[rows] - side.mean for rows, side in zip(groups.pairs, self.sides, strict=True)
            ]
            cross_products = np.sum(residuals[0] * residuals[1] * kept[first], axis=0)
        self.difference, self.spreads = difference_and_spreads(groups, self.sides, cross_products)
