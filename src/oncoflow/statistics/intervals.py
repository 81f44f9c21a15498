"""A metric as an estimate with a patient-level variance, and its 95% interval."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy import special

from oncoflow.statistics.metrics import Measure

if TYPE_CHECKING:
    from oncoflow.statistics.held_out import HeldOut

NORMAL_QUANTILE = float(special.ndtri(0.975))


class Interval(NamedTuple):
    value: float
    low: float
    high: float

    def columns(self, name: str) -> dict[str, float]:
        """NAME, NAME_low and NAME_high."""
        return {name: self.value, f"{name}_low": self.low, f"{name}_high": self.high}


@dataclass(frozen=True)
class Estimate:
    """A metric's value, and each patient's influence on it.

    `size` is the number of independent trials that the metric is worth when the data cannot tell, as with a
    perfect score. `freedom` is the degrees of freedom of its variance, `dependence` the factor by which
    cross-validation raises that variance, and `lowest` the metric's least possible value. Where folds kept
    batches whole, `batches` is each patient's, and `batch_count` their effective number. `shortfall` is how
    much the value lost by pooling the predictions of several folds' models.
    """

    value: float
    influence: np.ndarray
    size: float
    freedom: float
    dependence: float
    lowest: float = 0.0
    batches: np.ndarray | None = None
    batch_count: float = np.inf
    shortfall: float = 0.0

    @property
    def variance(self) -> float:
        """The variance were the patients independent: DeLong's, for an AUC with one sample a patient."""
        return float((self.influence**2).sum())

    @property
    def inflation(self) -> float:
        """How many times `variance` an interval with normal quantiles must assume."""
        if self.batches is None or not self.variance > 0:
            return self.dependence
        between, freedom = self.between_batches(self.influence)
        between *= (special.stdtrit(freedom, 0.975) / NORMAL_QUANTILE) ** 2
        return max(self.dependence, between / self.variance)

    def between_batches(self, influence: np.ndarray) -> tuple[float, float]:
        """The variance were the batches the independent units, and its degrees of freedom.

        It is doubled, as in `dependence`: two batches in different folds each train the other's model.
        """
        if self.batches is None:
            return 0.0, np.inf
        freedom = max(self.batch_count - 1, 1)
        squares = (np.bincount(self.batches, weights=influence) ** 2).sum()
        return 2 * squares * (freedom + 1) / freedom, freedom

    def interval(self, *, around: float | None = None) -> tuple[float, float]:
        """Wilson's interval, at the number of trials that would give this estimate its variance.

        `around` moves it to a corrected value, which is no surer than this one.
        """
        width = 1 - self.lowest
        values = np.array([self.value, self.value if around is None else around])
        share, centre = ((values - self.lowest) / width).clip(0, 1)
        # A quarter of a made-up error keeps the interval open at a perfect score, where no variance is seen.
        made_up = 0.25 / self.size
        variance = self.inflation * self.variance / width**2 + self.dependence * made_up / self.size
        low, high = wilson(centre, (share * (1 - share) + made_up) / variance)
        # One frozen model, which has no dependence, pools nothing.
        raised = self.shortfall if self.dependence > 1 else 0.0
        return float(self.lowest + width * low), float(min(self.lowest + width * high + raised, 1))

    def columns(self, name: str) -> dict[str, float]:
        return Interval(self.value, *self.interval()).columns(name)


def wilson(share: np.ndarray, trials: np.ndarray | float) -> tuple[np.ndarray, np.ndarray]:
    """The 95% score interval of a proportion."""
    shrinkage = NORMAL_QUANTILE**2 / trials
    centre = (share + shrinkage / 2) / (1 + shrinkage)
    reach = np.sqrt(shrinkage * share * (1 - share) + shrinkage**2 / 4) / (1 + shrinkage)
    return np.clip(centre - reach, 0, share), np.clip(centre + reach, share, 1)


def dependence(concordance: float, size: float) -> float:
    """How many times larger a variance is in cross-validation than it would be on a test split.

    Two samples in different folds each train the model that scores the other. Where the model is mostly
    noise, that counts every chance likeness twice and doubles the variance; where the signal is plain, folds
    learn the same model and the factor tends to 1. The curve between the two was fitted to simulations.
    `concordance` is the AUC or its like, and `size` the number of trials that it is worth.
    """
    if np.isnan(concordance):
        return 2.0
    # The two-sample z statistic of normal scores with this AUC.
    z = special.ndtri(max(min(concordance, 1 - 0.25 / size), 0.5)) * np.sqrt(2 * size / 3)
    return float(1 + 1 / (1 + (z / 11) ** 4))


def averaged(
    held_out: HeldOut, measures: Sequence[Measure], *, size: float, dependence: float, lowest: float = 0.0
) -> Estimate:
    """The mean of a metric's measures, one for each repeat or class, with their influence by patient."""
    if not measures:
        return Estimate(np.nan, np.full(held_out.n_patients, np.nan), np.nan, np.nan, np.nan)
    labels, counts = held_out.labels, held_out.patients_per_class
    influence = np.mean([measure.influence for measure in measures], axis=0)
    batch_count = _batch_count(held_out, influence)
    # The study fixes the class sizes, so only the variation within each class counts.
    influence -= np.bincount(labels, weights=influence)[labels] / held_out.samples_per_class[labels]
    influence *= np.sqrt(counts / np.maximum(counts - 1, 1))[labels]
    counts = counts[counts > 0]
    return Estimate(
        value=float(np.mean([measure.value for measure in measures])),
        influence=np.bincount(held_out.patients, weights=influence, minlength=held_out.n_patients),
        size=size,
        freedom=(1 / counts).sum() ** 2 / (counts**-2.0 / np.maximum(counts - 1, 1)).sum(),
        dependence=dependence if held_out.cross_validated else 1.0,
        lowest=lowest,
        batches=held_out.batches,
        batch_count=batch_count,
    )


def _batch_count(held_out: HeldOut, influence: np.ndarray) -> float:
    """Kish's effective number of batches. A sample in a fold of one class has no part in an AUC."""
    if held_out.batches is None:
        return np.inf
    counts = np.abs(influence) > 1e-15
    sizes = np.bincount(held_out.batches[held_out.patients[counts if counts.any() else slice(None)]])
    return sizes.sum() ** 2 / (sizes**2).sum()
