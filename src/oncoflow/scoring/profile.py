"""What a view looked like in training: the yardstick for a new sample, and for a new batch."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from scipy.optimize import nnls
from scipy.special import bdtr
from sklearn.base import BaseEstimator
from sklearn.utils.extmath import randomized_svd

from oncoflow.scoring.angles import discriminants, log_angles
from oncoflow.storage import stored

_LEAST_SPREAD = 0.1
_LEADING_FEATURES = 24
_MOST_AXES, _MOST_AXIS_CELLS = 12, 40_000
# However alike the training samples were, these departures are ordinary. The units are the measures' own.
_LEAST_LIMITS = {"level": 0.25, "marker": 6.0, "feature": 8.0}
_LEAST_TO_MEDIAN = 1.3
# The share of ordinary samples that their angle may flag, over all of a model's views.
_ANGLE_BUDGET = 0.048
# Times the limit of distance.
_FAR_OUTSIDE = 3.0
# In within-class deviations a feature.
LARGE_DRIFT = 0.5
# The novelty of a batch's mean that chance does not give.
_SURE = 1.25


class Measures(NamedTuple):
    """How odd each sample is, in several ways. More is always odder.

    `sizes` has `distance` from the nearest class centre; `residual`, the part of that which the training
    samples' main axes do not explain; `level`, the part that all features share; and the largest departure
    of a leading `marker`, and of any `feature`. `culprits` names the features behind those last two.
    `angle` is to the class at position `facing`, and NaN with fewer than three classes.
    """

    sizes: dict[str, np.ndarray]
    culprits: dict[str, pd.Index]
    angle: np.ndarray
    facing: np.ndarray


class Doubts(NamedTuple):
    """For each sample: its novelty, why it is unlike the training samples or '', and if too far to call."""

    novelty: np.ndarray
    reasons: np.ndarray
    far: np.ndarray


class _Shift(NamedTuple):
    drift: float
    novelty: float


@stored("profile")
class Profile(BaseEstimator):
    """Class centres, the variation around them, and how far an ordinary new sample strays.

    Featurizers fill a gap with the training mean, so a feature of exactly 0 counts as not measured.
    """

    def fit(self, features: pd.DataFrame, labels: pd.Series, *, held_out: Sequence[Measures] = ()) -> Self:
        """`held_out` are the measures of training samples under fits that had not seen them."""
        classes = features.where(features != 0).groupby(labels, observed=True)
        self.centres_ = classes.mean().fillna(0).to_numpy(np.float32)
        self.class_sizes_ = classes.size().to_numpy()
        # Folds may lack a class, so a class is known by its place among those of the whole study.
        self.class_codes_ = pd.Categorical(labels).categories.get_indexer(classes.size().index)
        values = _values(features)
        residuals = self._residuals(values, classes.ngroup().to_numpy())
        variance = (residuals**2).sum(axis=0) / np.maximum(np.count_nonzero(values, axis=0), 1)
        self.spread_ = np.maximum(np.sqrt(variance), _LEAST_SPREAD).astype(np.float32)
        self.axes_ = _main_axes(residuals)
        self.discriminants_ = discriminants(residuals / self.spread_, self.centres_ / self.spread_)
        self._set_limits(held_out or [self.measures(features)])
        return self

    def measures(self, features: pd.DataFrame) -> Measures:
        values = _values(features)
        nearest = self._nearest(values)
        residuals = self._residuals(values, nearest)
        deviations = residuals / self.spread_
        sizes = {"distance": _rms(residuals), "level": np.abs(deviations.mean(axis=1))}
        culprits = {}
        for name, among in [("marker", self._leading), ("feature", slice(None))]:
            departures = np.abs(deviations[:, among])
            sizes[name] = departures.max(axis=1)
            culprits[name] = features.columns[among][departures.argmax(axis=1)]
        if self.axes_ is not None:
            # A gap takes the value that the sample's other features suggest.
            for _ in range(3):
                residuals = np.where(values == 0, residuals @ self.axes_.T @ self.axes_, residuals)
            sizes["residual"] = _rms((residuals - residuals @ self.axes_.T @ self.axes_) * (values != 0))
        if self.discriminants_ is None:
            return Measures(sizes, culprits, np.full(len(values), np.nan), np.zeros_like(nearest))
        angles = log_angles((self.centres_[nearest] + residuals) / self.spread_, *self.discriminants_)
        return Measures(sizes, culprits, angles.min(axis=1), self.class_codes_[angles.argmin(axis=1)])

    def doubts(self, features: pd.DataFrame, *, views: int = 1) -> Doubts:
        """Each sample on its own, for a model of this many views. Novelty is 1 at the 99th percentile."""
        found = self.measures(features)
        beyond = {name: found.sizes[name] > limit for name, limit in self.limits_.items()}
        remote = beyond["distance"] | beyond.get("residual", False)
        astray = np.zeros_like(remote)
        if self.discriminants_ is not None:
            angles = found.angle - self.allowances_[found.facing]
            astray = angles > _tolerance_limit(self.angles_, _ANGLE_BUDGET / views)
        # The more telling reasons come later, and replace the others.
        reasons = np.full(len(features), "", dtype=object)
        reasons[astray] = "it fits no known class"
        reasons[remote] = "it lies far from every class"
        if "level" in beyond:
            reasons[beyond["level"]] = "its values are high or low throughout, as in another unit"
        for name in [name for name in ("feature", "marker") if name in beyond]:
            # Where many features stray, the one that strays most is no explanation.
            alone = found.sizes[name] > 4 * found.sizes["distance"] / np.median(self.spread_)
            for row in np.flatnonzero(beyond[name] & (alone | (reasons == ""))):
                reasons[row] = f"{found.culprits[name][row]} lies {found.sizes[name][row]:.0f} SD out"
        distance = found.sizes["distance"]
        # Another laboratory's sample is remote but still points at its class. Another tissue's does not.
        far = (distance > _FAR_OUTSIDE * self.limits_["distance"]) | (remote & astray)
        return Doubts(distance / self.far_, reasons, far)

    def drift(self, features: pd.DataFrame) -> float:
        """A batch's typical shift per feature, in within-class deviations, beyond what chance gives."""
        return self._shift(_values(features)).drift

    def is_shifted(self, features: pd.DataFrame) -> bool:
        """Whether the drift is large, no accident of a small batch, and not due to a few odd samples."""
        values = _values(features)
        order = _rms(self._residuals(values, self._nearest(values))).argsort(kind="stable")
        whole, half = self._shift(values), self._shift(values[order[: (len(values) + 1) // 2]])
        return min(whole.drift, half.drift) > LARGE_DRIFT and whole.novelty > _SURE and half.novelty > 1

    def _shift(self, values: np.ndarray) -> _Shift:
        """The batch's mean is set against the closest mixture of classes, so their shares do not count."""
        counts = np.count_nonzero(values, axis=0)
        if not (seen := counts > 0).any():
            return _Shift(0, 0)
        met = np.unique(self._nearest(values))
        spread, centres = self.spread_[seen], self.centres_[met][:, seen]
        values, counts = values[:, seen], counts[seen]
        mean = values.sum(axis=0) / counts
        shifts = (mean - centres) / spread
        # The last row makes the shares sum to a constant, which is then divided out.
        system = np.vstack(
            [shifts.T / max(_rms(shifts).min() * np.sqrt(seen.sum()), 1e-9), np.ones(len(met))]
        )
        shares = nnls(system, np.r_[np.zeros(seen.sum()), 1])[0]
        shares /= shares.sum()
        shift, chance = shares @ shifts, 1 / counts
        if self.class_sizes_ is not None:
            chance += (shares**2 / self.class_sizes_[met]).sum()
        # A mean strays as one sample does, shrunk by the root of their number, however features correlate.
        novelty = _rms(shift * spread / np.sqrt(chance)) / self.far_
        # A batch that is spread more widely strays further by chance, so that a lone outlier is no drift.
        variance = ((values - mean) ** 2).sum(axis=0, where=values != 0) / np.maximum(counts - 1, 1)
        chance += np.maximum(variance / spread**2 - 1, 0) / counts
        return _Shift(float(np.sqrt(max((shift**2 - chance).mean(), 0))), float(novelty))

    def _set_limits(self, held_out: Sequence[Measures]) -> None:
        sizes = {name: np.concatenate([part.sizes[name] for part in held_out]) for name in held_out[0].sizes}
        self.far_ = max(float(np.quantile(sizes["distance"], 0.99)), 1e-9)
        self.limits_ = {name: _limit(name, values) for name, values in sizes.items()}
        angles = pd.Series(
            np.concatenate([part.angle for part in held_out]),
            np.concatenate([part.facing for part in held_out]),
        ).dropna()
        # Diffuse classes are allowed wider angles, but only half of what they ask: strangers hide in them.
        classes = angles.groupby(level=0)
        excess = (classes.mean() - angles.mean()) * classes.size() / (classes.size() + 10)
        self.allowances_ = excess.reindex(range(self.class_codes_.max() + 1), fill_value=0).to_numpy() / 2
        self.angles_ = np.sort(angles - excess.reindex(angles.index) / 2).astype(np.float32)

    @cached_property
    def _leading(self) -> np.ndarray:
        """The features that best tell the classes apart. A wild value in one of them sways a call most."""
        return np.argsort(-self.centres_.std(axis=0) / self.spread_, kind="stable")[:_LEADING_FEATURES]

    def _nearest(self, values: np.ndarray) -> np.ndarray:
        return ((values != 0) @ (self.centres_**2).T - 2 * values @ self.centres_.T).argmin(axis=1)

    def _residuals(self, values: np.ndarray, classes: np.ndarray) -> np.ndarray:
        return np.where(values == 0, 0, values - self.centres_[classes])


def _values(features: pd.DataFrame) -> np.ndarray:
    """Bounded, so that no absurd value overflows when it is squared."""
    return features.to_numpy(dtype=float).clip(-1e12, 1e12)


def _rms(values: np.ndarray) -> np.ndarray:
    return np.sqrt((values**2).mean(axis=-1))


def _main_axes(residuals: np.ndarray) -> np.ndarray:
    """The directions in which samples of one class differ most: few, since every model file holds them."""
    count, width = residuals.shape
    rank = min(_MOST_AXES, count // 8, width // 4, max(_MOST_AXIS_CELLS // width, 1))
    if not rank:
        return np.empty((0, width), np.float32)
    return randomized_svd(residuals.astype(np.float32), rank, n_iter=2, random_state=0)[2]


def _limit(measure: str, values: np.ndarray) -> float:
    if measure in _LEAST_LIMITS:
        # These catch slips, which are gross, so a large cohort spends fewer false alarms on them.
        return max(_fence(values, 0.999), _LEAST_LIMITS[measure])
    return max(_fence(values, 0.995), _LEAST_TO_MEDIAN * float(np.median(values)), 1e-6)


def _fence(values: np.ndarray, quantile: float) -> float:
    """What about one ordinary sample in 200 exceeds, even if only a few dozen were seen.

    An exponential tail is drawn through the median and the ninth decile. A heavier tail speaks for itself
    up to the `quantile`, but for its most extreme sample, which may be a mistake.
    """
    median, decile = np.quantile(values, [0.5, 0.9])
    tail = np.quantile(values, quantile, method="lower")
    return float(median + max(2.8 * (decile - median), 1.15 * (tail - median)))


def _tolerance_limit(ordered: np.ndarray, share: float) -> float:
    """The value that at most `share` of new ones exceed, with 85% confidence (Wilks 1941)."""
    rank = np.count_nonzero(bdtr(np.arange(len(ordered)), len(ordered), share) <= 0.15)
    return float(ordered[-rank]) if rank else np.inf
