"""The base of the survival models: a subclass does only the mathematics."""

from abc import ABC, abstractmethod
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from oncoflow.models.parameters import check_parameters
from oncoflow.models.survival.likelihood import RiskSets


class RiskModel(BaseEstimator, ABC):
    """An estimator of the log relative hazard, whose fitted state is plain arrays."""

    feature_importances_: np.ndarray

    def fit(self, X: pd.DataFrame, y: np.ndarray, groups: ArrayLike | None = None) -> Self:
        """Learn from samples x features, and records of `event` and `time`. `groups` names the patients."""
        check_parameters(self)
        self.feature_names_in_, values = X.columns.to_numpy(dtype=object), _matrix(X)
        patients = np.arange(len(values)) if groups is None else pd.factorize(np.asarray(groups))[0]
        self._fit(values, RiskSets(y["time"], y["event"]), patients)
        return self

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        """Each sample's risk, which is near 0 for a typical training sample."""
        return self._risks(_matrix(X.loc[:, self.feature_names_in_]))

    @abstractmethod
    def _fit(self, values: np.ndarray, sets: RiskSets, patients: np.ndarray) -> None:
        """Learn from finite float64 values. Patients are numbered from 0."""

    @abstractmethod
    def _risks(self, values: np.ndarray) -> np.ndarray: ...


def _matrix(features: pd.DataFrame) -> np.ndarray:
    return np.require(features.to_numpy(), float, ["C", "W"])
