"""The last step of every featurizer: fill gaps, centre and scale."""

from typing import Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from oncoflow.storage import stored


@stored("scaler")
class Scaler(BaseEstimator):
    """Centre each feature and divide it by `sd ** power`; a gap becomes the training mean.

    A power of 1 gives unit variance, 0.5 Pareto scaling and 0 centring alone. The result is then
    divided by one common factor, so that the mean variance is 1 whatever the power.
    """

    def __init__(self, power: float = 1.0) -> None:
        self.power = power

    def fit(self, features: pd.DataFrame) -> Self:
        values = features.to_numpy(dtype=float)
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
        scaled = features.to_numpy(dtype=float) - self.centre_
        scaled[~np.isfinite(scaled)] = 0
        scaled *= self.weight_
        return pd.DataFrame(scaled, index=features.index, columns=features.columns)
