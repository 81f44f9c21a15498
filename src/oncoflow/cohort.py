"""A study's samples and layers, joined by id. Samples are rows everywhere."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd


@dataclass(frozen=True)
class Layer:
    """One assay's untransformed values, and what is known of its features, indexed by feature."""

    values: pd.DataFrame
    annotation: pd.DataFrame | None = None


@dataclass(frozen=True)
class Design:
    """What is known of some samples. All three parts share one index, the sample ids.

    `labels` is categorical, in the study's class order; of two classes, the positive one comes last.
    `covariates` holds float and text columns, may have gaps, and may have no column at all.
    """

    labels: pd.Series
    patients: pd.Series
    covariates: pd.DataFrame

    @property
    def classes(self) -> list[str]:
        return list(self.labels.cat.categories)

    @property
    def samples(self) -> pd.Index:
        return self.labels.index

    @property
    def patients_per_class(self) -> pd.Series:
        return self.patients.groupby(self.labels, observed=False).nunique()

    def patient_means(self, values: pd.DataFrame) -> tuple[np.ndarray, pd.DataFrame]:
        """A patient's samples of one class count once. Gives the class of each such unit, and its means."""
        means = values.groupby([self.labels, self.patients], observed=True).mean()
        return means.index.get_level_values(0).to_numpy(), means

    def of(self, samples: pd.Index) -> "Design":
        """The design of these samples, in their order."""
        return Design(self.labels.loc[samples], self.patients.loc[samples], self.covariates.loc[samples])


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
