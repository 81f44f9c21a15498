"""The last step of every featurizer: fill gaps, centre and scale."""

from typing import Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from oncoflow.assays.detection import stand_ins, substituted
from oncoflow.storage import stored


@stored("scaler")
class Scaler(BaseEstimator):
    """Centre each feature and divide it by `sd ** power`; a gap becomes the training mean.

    A power of 1 gives unit variance, 0.5 Pareto scaling and 0 centring alone. The result is then
    divided by one common factor, so that the mean variance is 1 whatever the power.
    A value beyond a detection limit takes one of `stand_ins_`, which lie outside the training values.
    """

    def __init__(self, power: float = 1.0) -> None:
        self.power = power

    def fit(self, features: pd.DataFrame) -> Self:
        values = features.to_numpy(dtype=float)
        self.stand_ins_: np.ndarray | None = stand_ins(values)
        values = substituted(values, self.stand_ins_)
        seen = np.isfinite(values)
        count = np.maximum(seen.sum(axis=0), 1)
        departures = np.where(seen, values, 0)
        self.centre_ = departures.sum(axis=0) / count
        np.subtract(departures, self.centre_, out=departures, where=seen)
        spread = np.sqrt(np.einsum("ij,ij->j", departures, departures) / count)
        varies = spread > 1e-12 * np.abs(self.centre_)
        # A feature that never varied in training says nothing about a new sample.
        self.weight_ = np.zeros_like(spread)
        if varies.any():
            weight = spread[varies] ** -self.power
            self.weight_[varies] = weight / np.sqrt(np.mean((spread[varies] * weight) ** 2))
        return self

    def transform(self, features: pd.DataFrame) -> pd.DataFrame:
        values = features.to_numpy(dtype=float)
        scaled = substituted(values, self._stand_ins()) - self.centre_
        scaled[np.isnan(scaled)] = 0
        scaled *= self.weight_
        return pd.DataFrame(scaled, index=features.index, columns=features.columns)

    def _stand_ins(self) -> np.ndarray:
        """Format 1 kept no range, so there they lie 3 SD from the mean. The weights give the SDs back."""
        if self.stand_ins_ is not None:
            return self.stand_ins_
        varies, spread = self.weight_ > 0, np.zeros_like(self.weight_)
        if varies.any():
            scaled = self.weight_[varies] ** (1 - 1 / self.power if self.power else 0)
            spread[varies] = scaled / np.sqrt(np.mean(scaled**2)) / self.weight_[varies]
        return self.centre_ + np.outer([-3, 3], spread)
