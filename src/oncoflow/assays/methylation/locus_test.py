"""The score of one contrast: learned on a sample of probes, then applied to any, a block at a time."""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from oncoflow.assays.methylation.cosine import direction
from oncoflow.assays.methylation.groups import TwoGroups
from oncoflow.assays.methylation.means import BETAS, M_VALUES, Scale, agree_better_in_betas
from oncoflow.assays.methylation.outliers import OutlierRule
from oncoflow.assays.methylation.statistic import Difference, ModeratedWelch

# Beside `score` and `delta_beta`: the mean and the bounds of the betas kept, the share measured, and the
# size of the statistic as a normal deviate.
WORKING_COLUMNS = ["mean_beta", "low", "high", "observed", "z"]
COLUMNS = ["score", "delta_beta", *WORKING_COLUMNS]
_FEWEST_TO_BORROW = 50
_MOST_SATURATED = 0.01
_BLOCK_VALUES = 400_000


def blocks_of(betas: np.ndarray) -> Iterator[np.ndarray]:
    """So few probes at a time that the work stays in the processor's cache."""
    width = max(256, _BLOCK_VALUES // len(betas))
    return (betas[:, start : start + width] for start in range(0, betas.shape[1], width))


def evenly(items: np.ndarray, most: int) -> np.ndarray:
    """At most this many of the items, along the last axis, at equal steps."""
    return items[..., :: max(-(-items.shape[-1] // most), 1)]


def reference_columns(names: pd.Index, allowed: np.ndarray) -> np.ndarray:
    """The positions of some allowed columns, chosen by a hash of their names, so in any order alike."""
    keys = pd.util.hash_pandas_object(names[allowed], categorize=False).to_numpy()
    return pd.Series(keys, np.flatnonzero(allowed)).nsmallest(LocusTest.REFERENCE_SIZE).index.to_numpy()


class LocusTest:
    """Outlier rates, the scale and typical variances, from probes that were chosen blind to the labels.

    All betas are in the groups' order of rows. A test that is `like` another, as one on shuffled
    labels must be, trims as hard as that one does, and on its scale.
    """

    REFERENCE_SIZE = 8000

    def __init__(self, groups: TwoGroups, reference: np.ndarray, like: "LocusTest | None" = None) -> None:
        measured = [np.count_nonzero(~np.isnan(side), axis=0) > 1 for side in groups.split(reference)]
        varies = np.fmax.reduce(reference) > np.fmin.reduce(reference)
        reference = reference.compress(measured[0] & measured[1] & varies, axis=1)
        if not reference.size:
            # With nothing to learn from, an evenly spread probe stands in. Its null is close to Student's.
            reference = np.linspace(0.4, 0.6, len(reference), dtype=np.float32)[:, None]
        self.groups, self.reference = groups, reference
        self.borrow: bool = like.borrow if like else reference.shape[1] >= _FEWEST_TO_BORROW
        half_width, sides = like.rule.half_width if like else None, groups.split(reference)
        self.rule: OutlierRule = OutlierRule(sides, borrow=self.borrow, half_width=half_width)
        betas, kept, _ = self._trimmed(reference)
        scales = [like.scale] if like else [M_VALUES, BETAS]
        differences = [Difference(betas, kept, groups, scale, self.rule.rates) for scale in scales]
        tests = [ModeratedWelch(difference, borrow=self.borrow) for difference in differences]
        z = np.array(list(map(ModeratedWelch.z_scores, tests, differences)))
        # Betas of exactly 0 or 1, as shallow sequencing gives, have no M-value to speak of.
        saturated = bool(np.mean((reference == 0) | (reference == 1)) > _MOST_SATURATED)
        in_betas = not like and (saturated or agree_better_in_betas(z, differences[1].mean_beta))
        self.scale: Scale = scales[in_betas]
        self._welch = tests[in_betas]

    def apply(self, blocks: Iterable[np.ndarray]) -> pd.DataFrame:
        """`COLUMNS` for each probe of the blocks."""
        cells = np.hstack([np.empty((len(COLUMNS), 0)), *map(self._results, blocks)])
        return pd.DataFrame(cells.T, columns=COLUMNS, copy=False)

    def repeated_on(self, shuffled: np.ndarray) -> pd.DataFrame:
        """The whole test, learning included, on probes whose rows have been shuffled."""
        test = LocusTest(self.groups, evenly(shuffled, self.REFERENCE_SIZE), like=self)
        return test.apply(blocks_of(shuffled))

    def _results(self, block: np.ndarray) -> np.ndarray:
        groups = self.groups
        betas, kept, (low, high, counts) = self._trimmed(block)
        difference = Difference(betas, kept, groups, self.scale, self.rule.rates)
        delta = np.subtract(*groups.sums(betas) / np.maximum(counts, 1))
        if groups.covariates.size:
            explained = groups.covariate_part(betas, kept)
            delta -= np.subtract(*(side.mean(axis=0) for side in groups.split(explained)))
            betas -= explained
        score, tested = (
            np.subtract(*direction(means)) / 2
            for means in (groups.sums(betas * kept) / difference.counts, difference.group_betas)
        )
        # Mean betas and mean M-values can point opposite ways, and a call must have the sign that was tested.
        score = np.where(score * tested < 0, tested, score)
        observed, z = counts.sum(axis=0) / len(betas), np.abs(self._welch.z_scores(difference))
        return np.array([score, delta, difference.mean_beta, low, high, observed, z])

    def _trimmed(self, block: np.ndarray) -> tuple[np.ndarray, np.ndarray, tuple[np.ndarray, ...]]:
        """The betas with 0 for a gap, which of them are kept, and the outlier rule's windows."""
        low, high, counts = self.rule.windows(self.groups.split(block))
        kept = (block >= low) & (block <= high)
        if self.groups.pairs is not None:
            # A lone half of a pair would bring its patient's own level into the difference.
            first, second = self.groups.pairs
            kept[first] = kept[second] = kept[first] & kept[second]
        return np.fmax(block, 0), kept, (low, high, counts)
