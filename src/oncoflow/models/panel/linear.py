"""What the estimators of all panels share."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from oncoflow.storage import stored


@stored("panel_cox")
@dataclass(frozen=True, kw_only=True)
class LinearScore:
    """A weighted sum without an intercept, such as a Cox panel. `weights` has a row for each marker."""

    weights: np.ndarray
    limits: np.ndarray | tuple[float, float] = (-np.inf, np.inf)

    def predict(self, features: pd.DataFrame | np.ndarray) -> np.ndarray:
        return np.clip(np.asarray(features), *self.limits) @ self.weights

    def part(self, columns: np.ndarray, limits: np.ndarray) -> Self:
        """The share of some markers, which are first clipped to these limits."""
        return replace(self, weights=self.weights[columns], limits=limits)
