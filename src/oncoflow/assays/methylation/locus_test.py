"""The score of one contrast: learned on a sample of probes, then applied to any, a block at a time."""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from oncoflow.assays.methylation.cosine import direction
from oncoflow.assays.methylation.groups import TwoGroups
from oncoflow.assays.methylation.outliers import OutlierRule
from oncoflow.assays.methylation.statistic import (
    Moments,
    difference_and_spreads,
    normal_scores,
    spread_priors,
)

REFERENCE_SIZE = 8000
# Beside `score` and `delta_beta`: the mean and the bounds of the betas kept, the share measured, the
# statistic as a normal deviate, and the size of the pooled skewness.
WORKING_COLUMNS = ["mean_beta", "low", "high", "observed", "normal", "skewness"]
COLUMNS = ["score", "delta_beta", *WORKING_COLUMNS]
_FEWEST_TO_BORROW = 50
_BLOCK_VALUES = 400_000


def block_width(samples: int) -> int:
    """How many probes to take at once, so that the work stays in the processor's cache."""
    return max(256, _BLOCK_VALUES // samples)


def blocks_of(betas: np.ndarray) -> Iterator[np.ndarray]:
    width = block_width(len(betas))
    return (betas[:, start : start + width] for start in range(0, betas.shape[1], width))


def evenly(items: np.ndarray, most: int) -> np.ndarray:
    """At most this many of the items, along the last axis, at equal steps."""
    return items[..., :: max(-(-items.shape[-1] // most), 1)]


class LocusTest:
    """Outlier rates and typical variances, from reference probes that were chosen blind to the labels.

    All betas are in the groups' order of rows. A test that is `like` another, as one on shuffled
    labels must be, trims as hard as that one does.
    """

    def __init__(self, groups: TwoGroups, reference: np.ndarray, like: "LocusTest | None" = None) -> None:
        measured = [np.count_nonzero(~np.isnan(side), axis=0) > 1 for side in groups.split(reference)]
        varies = np.fmax.reduce(reference) > np.fmin.reduce(reference)
        reference = reference.compress(measured[0] & measured[1] & varies, axis=1)
        if not reference.size:
            # With nothing to learn from, an evenly spread probe stands in. Its null is close to Student's.
            reference = np.linspace(0.4, 0.6, len(reference), dtype=np.float32)[:, None]
        self.groups, self.reference = groups, reference
        self.borrow: bool = like.borrow if like else reference.shape[1] >= _FEWEST_TO_BORROW
        half_width = like.rule.half_width if like else None
        self.rule: OutlierRule = OutlierRule(
            groups.split(reference), borrow=self.borrow, half_width=half_width
        )
        self.priors = spread_priors(_Trimmed(reference, groups, self.rule).spreads, borrow=self.borrow)

    def apply(self, blocks: Iterable[np.ndarray]) -> pd.DataFrame:
        """`COLUMNS` for each probe of the blocks."""
        cells = np.hstack([np.empty((len(COLUMNS), 0)), *map(self._results, blocks)])
        return pd.DataFrame(cells.T, columns=COLUMNS, copy=False)

    def repeated_on(self, shuffled: np.ndarray) -> pd.DataFrame:
        """The whole test, learning included, on probes whose rows have been shuffled."""
        return LocusTest(self.groups, evenly(shuffled, REFERENCE_SIZE), like=self).apply(blocks_of(shuffled))

    def _results(self, betas: np.ndarray) -> np.ndarray:
        block = _Trimmed(betas, self.groups, self.rule)
        cases, controls = block.sides
        score = (direction(cases.mean) - direction(controls.mean)) / 2
        pooled = cases.pooled_with(controls)
        normal = normal_scores(block.difference, block.spreads, self.priors)
        # Rounded, so that a probe ties with its own shuffled copies.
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
