"""Differential loci and regions as features."""

from typing import Self

import pandas as pd

from oncoflow.assays.comparison import best_markers
from oncoflow.assays.contract import Featurizer
from oncoflow.assays.scaling import Scaler
from oncoflow.assays.univariate import class_differences
from oncoflow.cohort import Design
from oncoflow.storage import stored


@stored("methylation_features")
class MethylationFeatures(Featurizer):
    def __init__(self, views: tuple[str, ...] = ("loci",)) -> None:
        self.views = views

    def fit(self, values: pd.DataFrame, design: Design, annotation: pd.DataFrame | None = None) -> Self:
        best = best_markers(class_differences(values, design), 0.05, 500)
        parts = [best.assign(view=view, marker=best.index, name=best.index) for view in self.views]
        self.markers_ = pd.concat(parts, ignore_index=True)
        self.fallback_ = [] if best["selected"].any() else list(self.views)
        self.inputs_ = best.index
        self.scaler_ = Scaler().fit(values[best.index])
        return self

    def transform(self, values: pd.DataFrame, view: str) -> pd.DataFrame:
        return self.scaler_.transform(values)
