"""A study's samples and layers, joined by id. Samples are rows everywhere."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from oncoflow.outcome import Outcome, outcome_named
from oncoflow.storage import stored


@dataclass(frozen=True)
class Layer:
    """One assay's untransformed values, and what is known of its features, indexed by feature."""

    values: pd.DataFrame
    annotation: pd.DataFrame | None = None


@stored("design")
@dataclass(frozen=True)
class Design:
    """What is known of some samples. All parts share one index, the sample ids.

    `labels` is categorical, in the study's class order; of two classes, the positive one comes last.
    `covariates` holds float and text columns, may have gaps, and may have no column at all. `kind` names
    the outcome. One that is more than a class keeps its values in `targets`, and its `labels` are the groups
    by which folds are stratified. `cohorts` names each sample's cohort, where several were joined.
    """

    labels: pd.Series
    patients: pd.Series
    covariates: pd.DataFrame
    kind: str = "classes"
    targets: pd.DataFrame = field(default_factory=pd.DataFrame)
    cohorts: pd.Series | None = None

    @property
    def outcome(self) -> Outcome:
        return outcome_named(self.kind)

    @property
    def classes(self) -> list[str]:
        return list(self.labels.cat.categories)

    @property
    def samples(self) -> pd.Index:
        return self.labels.index

    @property
    def patients_per_class(self) -> pd.Series:
        return self.patients.groupby(self.labels, observed=False).nunique()

    @cached_property
    def units(self) -> np.ndarray:
        """Each sample's unit, numbered from 0. A patient's samples of one class are one unit."""
        return self.labels.groupby([self.labels, self.patients], observed=True).ngroup().to_numpy()

    def patient_means(self, values: pd.DataFrame) -> tuple[np.ndarray, pd.DataFrame]:
        """The class of each unit, and its means. `values` are in the order of the samples."""
        units = self.units
        return self.labels.groupby(units).first().to_numpy(), values.groupby(units).mean()

    def of(self, samples: pd.Index) -> "Design":
        """The design of these samples, in their order."""
        parts = {name: getattr(self, name).loc[samples] for name in ("labels", "patients", "covariates")}
        cohorts = None if self.cohorts is None else self.cohorts.loc[samples]
        return replace(self, **parts, targets=self.targets.reindex(samples), cohorts=cohorts)


@stored("cohort")
@dataclass(frozen=True)
class Cohort:
    """Every usable sample, sorted by id. A layer holds only the samples measured on it.

    `held_out` are the samples of the test split, and `gate` those kept for promotion. `left_out` gives
    the reason for each sample that the sheet or a layer named and the cohort lacks. `technical` holds, as
    text with gaps, the sites, plates, dates and the like that were found without being named.
    """

    design: Design
    layers: dict[str, Layer]
    batches: pd.Series | None = None
    held_out: pd.Index = field(default_factory=lambda: pd.Index([], dtype=object))
    left_out: dict[str, str] = field(default_factory=dict)
    notices: list[str] = field(default_factory=list)
    gate: pd.Index = field(default_factory=lambda: pd.Index([], dtype=object))
    technical: pd.DataFrame = field(default_factory=pd.DataFrame)

    @property
    def training(self) -> pd.Index:
        """The samples outside the test split and the gate set."""
        return self.design.samples.difference(self.held_out).difference(self.gate)

    def training_layer(self, name: str) -> Layer:
        """One layer, cut down to the training samples."""
        layer = self.layers[name]
        in_training = layer.values.index.isin(self.training)
        # Most studies have no split, and a methylation matrix is too large to copy for nothing.
        return layer if in_training.all() else Layer(layer.values[in_training], layer.annotation)
