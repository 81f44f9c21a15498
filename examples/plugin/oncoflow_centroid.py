"""Adds the model `centroid` to oncoflow. Install this folder with pip, and name it under `models`."""

from typing import Self

import numpy as np
import pandas as pd
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin

from oncoflow.models.contract import Model
from oncoflow.storage import stored


@stored("oncoflow_centroid.shrunken_centroids")
class ShrunkenCentroids(ClassifierMixin, BaseEstimator):
    """The nearest class centre, with each centre drawn toward the overall mean by `shrinkage`."""

    def __init__(self, shrinkage: float = 0.1) -> None:
        self.shrinkage = shrinkage

    def fit(self, features: pd.DataFrame, labels: np.ndarray, groups: np.ndarray | None = None) -> Self:
        centres = features.groupby(labels).mean()
        self.classes_ = centres.index.to_numpy()
        self.centres_ = np.sign(centres.to_numpy()) * (centres.abs().to_numpy() - self.shrinkage).clip(min=0)
        self.feature_importances_ = np.ptp(self.centres_, axis=0)
        return self

    def predict_proba(self, features: pd.DataFrame) -> np.ndarray:
        return softmax(-((features.to_numpy()[:, None] - self.centres_) ** 2).mean(axis=2), axis=1)


CENTROID = Model(
    build=lambda seed: ShrunkenCentroids(),
    description="nearest shrunken centroids",
    search=lambda trial: {"shrinkage": trial.suggest_float("shrinkage", 0, 0.4, step=0.1)},
    trials=4,
)
