"""What a view looked like in training: the yardstick for novelty and drift."""

from typing import Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from oncoflow.storage import stored


@stored("profile")
class Profile(BaseEstimator):
    """Class centres, the spread around them, and how far from a centre an ordinary new sample lies."""

    def fit(self, features: pd.DataFrame, labels: pd.Series, *, held_out: np.ndarray | None = None) -> Self:
        """`held_out` are distances of training samples under fits that had not seen them."""
        self.centres_ = features.groupby(labels, observed=True).mean().to_numpy()
        self.spread_ = np.maximum(self._residuals(features).std(axis=0), 0.1)
        distances = self.distances(features) if held_out is None or not len(held_out) else held_out
        self.far_ = max(float(np.quantile(distances, 0.99)), 1e-9)
        return self

    def distances(self, features: pd.DataFrame) -> np.ndarray:
        """The root mean square distance of each sample to the nearest class centre."""
        return np.sqrt((self._residuals(features) ** 2).mean(axis=1))

    def novelty(self, features: pd.DataFrame) -> np.ndarray:
        """Distances on a scale where 99% of held-out training samples lie below 1."""
        return self.distances(features) / self.far_

    def drift(self, features: pd.DataFrame) -> float:
        """A batch's typical shift per feature, in within-class deviations, beyond what chance gives."""
        shift = self._residuals(features).mean(axis=0) / self.spread_
        return float(np.sqrt(max((shift**2).mean() - 1 / len(features), 0)))

    def _residuals(self, features: pd.DataFrame) -> np.ndarray:
        values = features.to_numpy()
        squares = np.stack([((values - centre) ** 2).sum(axis=1) for centre in self.centres_])
        return values - self.centres_[squares.argmin(axis=0)]
