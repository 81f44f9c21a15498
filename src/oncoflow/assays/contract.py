"""What the pipeline asks of an assay."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any, Self

import pandas as pd
from sklearn.base import BaseEstimator

from oncoflow.cohort import Design, Layer
from oncoflow.panels import Panel
from oncoflow.storage import stored

MARKER_COLUMNS = ["view", "marker", "name", "effect", "q_value", "selected"]


class Featurizer(BaseEstimator, ABC):
    """All that one layer learns from a training fold: filters, references, markers and scaling.

    Attributes
    ----------
    inputs_
        The raw features that `transform` reads.
    markers_
        One row for each column of each view, with `MARKER_COLUMNS` and any others. `marker` is the
        column's name, `name` what a biologist calls it, and `selected` whether this fold called it.
    fallback_
        The views in which nothing was significant, so that the top-ranked markers were taken.
    """

    inputs_: pd.Index
    markers_: pd.DataFrame
    fallback_: list[str]

    @abstractmethod
    def fit(self, values: pd.DataFrame, design: Design, annotation: pd.DataFrame | None = None) -> Self:
        """Learn from the training samples, whose order `values` and `design` share."""

    def fit_among(self, values: pd.DataFrame, design: Design, annotation: pd.DataFrame | None) -> Self:
        """Learn from the samples of `design` alone, which are some of those in `values`."""
        rows = values.index.get_indexer(design.samples)
        own = pd.DataFrame(values.to_numpy()[rows], design.samples, values.columns, copy=False)
        return self.fit(own, design, annotation)

    @abstractmethod
    def transform(self, values: pd.DataFrame, view: str) -> pd.DataFrame:
        """Finite, centred and scaled features from conformed values, each row from its own values alone."""

    def conform(self, values: pd.DataFrame) -> pd.DataFrame:
        """Any raw values laid onto `inputs_`, NaN where they have nothing to offer."""
        return values.reindex(columns=self.inputs_)

    def features(self, values: pd.DataFrame, names: Sequence[str]) -> dict[str, pd.DataFrame]:
        """The features of these views, from any raw values."""
        conformed = self.conform(values)
        return {view: self.transform(conformed, view) for view in names}

    def problems(self, values: pd.DataFrame) -> pd.Series:
        """For each conformed sample, why it cannot be scored (such as a wrong scale), or ''."""
        return pd.Series("", index=values.index)


@stored("no_features")
class NoFeatures(Featurizer):
    """Stands in where a fold has too little of a layer to learn from."""

    def fit(self, values: pd.DataFrame, design: Design, annotation: pd.DataFrame | None = None) -> Self:
        self.inputs_, self.fallback_ = values.columns[:0], []
        self.markers_ = pd.DataFrame(columns=MARKER_COLUMNS).astype({"selected": bool})
        return self

    def transform(self, values: pd.DataFrame, view: str) -> pd.DataFrame:
        return values


@dataclass(frozen=True)
class LayerFindings:
    """A layer as the report sees it: the training samples that have it, and the fit on all of them.

    `markers` is the featurizer's table plus `selection_frequency` and, from the best model that
    ranks its features, `importance` and `importance_frequency` (the share of folds in which the
    marker was in the top tenth). Those three are NaN where no classifier was trained.
    `others` holds the study's other layers, with their options.
    """

    name: str
    options: Any
    layer: Layer
    design: Design
    featurizer: Any
    markers: pd.DataFrame
    others: Sequence[tuple[Any, Layer]]


@dataclass(frozen=True)
class Assay:
    """One kind of layer. The first argument of `read`, `featurizer` and `methods` is its `Options`.

    read
        The file's values, given the known sample ids if there are any.
    featurizer
        An unfitted featurizer, given the views wanted of it and a seed.
    tables
        Full result tables by file name (.csv, or .bed without a header), for `oncoflow markers` too.
    panels
        The assay's own plots, given its findings and those tables.
    methods
        What the featurizer does, in a few sentences fit for a paper.
    class_tests
        The same for how it compared the classes and chose markers. Another outcome has its own test.
    """

    read: Callable[[Any, Collection[str] | None], Layer]
    featurizer: Callable[[Any, Sequence[str], int], Featurizer]
    tables: Callable[[LayerFindings], dict[str, pd.DataFrame]]
    panels: Callable[[LayerFindings, dict[str, pd.DataFrame]], list[Panel]]
    methods: Callable[[Any], str]
    class_tests: Callable[[LayerFindings], str] = lambda findings: ""
