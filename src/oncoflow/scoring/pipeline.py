"""The fitted pipeline. Each fold validates with one, and the final fold's is the registered model."""

from __future__ import annotations

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from oncoflow import storage
from oncoflow.assays.contract import Featurizer
from oncoflow.errors import InputError
from oncoflow.files import fingerprint, replacing
from oncoflow.notices import DataWarning, collect_notices
from oncoflow.outcome import Decision, Outcome, Prevalence, outcome_named
from oncoflow.scoring.profile import Profile

# By layer, and then by view.
Features = Mapping[str, Mapping[str, pd.DataFrame]]


def patient_digest(patient: str) -> str:
    return fingerprint("patient", patient)


@storage.stored("fitted_layer")
@dataclass(frozen=True)
class FittedLayer:
    """How to read and transform a layer, and the share of its inputs that training samples usually had.

    `options` names no file; `files` has the name and bytes of each one that reading needs, by key.
    """

    featurizer: Featurizer
    options: dict[str, Any] = field(default_factory=dict)
    files: dict[str, tuple[str, np.ndarray]] = field(default_factory=dict)
    usual_coverage: float = 1.0

    @property
    def is_assayed(self) -> bool:
        """Clinical values do not depend on the laboratory, and two patients may share them all."""
        return self.options.get("kind") != "clinical"


@storage.stored("fitted_view")
@dataclass(frozen=True)
class FittedView:
    """`markers` are the leading features' display names. A view without features has no estimator."""

    layer: str
    name: str
    estimator: Any
    profile: Profile = field(default_factory=Profile)
    markers: pd.Series = field(default_factory=lambda: pd.Series(dtype=object))

    def __str__(self) -> str:
        return f"{self.layer}.{self.name}"


@storage.stored("site")
@dataclass(frozen=True)
class Site:
    """What a pipeline was adapted on: how many samples, and the share of each class that it found there.

    `patients` and `digests` recognise the labelled ones, by id and by value, so that none is judged later.
    """

    samples: int
    shares: list[float]
    patients: list[str]
    digests: list[str]


@storage.stored("fitted_pipeline")
@dataclass(frozen=True, repr=False)
class FittedPipeline:
    """A study's whole pipeline, frozen: raw layers in, results and every reason for doubt out.

    It comes from `fit_study` or `load_model`.

    Attributes
    ----------
    layers, views, decision
        The featurizers, the estimator of each view, and what joins their scores.
    min_coverage
        A sample with less of a layer's features gets no score.
    patients
        Digests of the training patients' ids, by which later judging is kept clear of them.
    unused_layers
        The study's other layers, which may be given and are skipped.
    site
        What it was adapted on, if it is a laboratory's own.

    Examples
    --------
    >>> model = oncoflow.fit_study(study).model
    >>> list(model.predict({"serum": values}).columns[:5])
    ['sample', 'predicted', 'p_control', 'p_cancer', 'status']
    """

    layers: dict[str, FittedLayer]
    views: list[FittedView]
    decision: Decision
    min_coverage: float = 0.0
    patients: list[str] = field(default_factory=list)
    unused_layers: list[str] = field(default_factory=list)
    site: Site | None = None

    @property
    def outcome(self) -> Outcome:
        return outcome_named(self.decision.outcome)

    def __repr__(self) -> str:
        return f"<FittedPipeline of {', '.join(map(str, self.views))}, from {len(self.patients)} patients>"

    def predict(self, layers: Mapping[str, Any]) -> pd.DataFrame:
        """Score new samples.

        Parameters
        ----------
        layers
            By name, a DataFrame indexed by sample id, an AnnData, or the path of a file.

        Returns
        -------
        The columns of `oncoflow predict`, with a row for each sample. `model_version` and `training_run`
        are blank, since they are the registry's.
        """
        from oncoflow.scoring.batches import score_batch
        from oncoflow.scoring.new_samples import read_new_samples

        batch = score_batch(self, read_new_samples(self, layers))
        for notice in batch.notices:
            warnings.warn(notice, DataWarning, stacklevel=2)
        return batch.table()

    def adapt(
        self,
        layers: Mapping[str, Any],
        labels: pd.Series | Mapping[str, Any] | None = None,
        prevalence: Prevalence = None,
    ) -> FittedPipeline:
        """Fit the model to another laboratory, from 20 or more of its samples, or 10 with labels.

        Parameters
        ----------
        layers
            The laboratory's values for every layer, as for `predict`. They may be on another scale.
        labels
            The class of any of these samples, by sample id. Controls alone will do.
        prevalence
            The share of the positive class among the samples without a label, or each class's by name.
            It is estimated if it is not given.

        Returns
        -------
        A new, frozen model for that laboratory. This one is unchanged.

        Examples
        --------
        >>> model = oncoflow.fit_study(study).model
        >>> theirs = {"serum": 1000 * values}
        >>> local = model.adapt(theirs, prevalence=0.5)
        >>> int(local.predict(theirs)["predicted"].notna().sum())
        60
        """
        from oncoflow.scoring.new_samples import read_new_samples
        from oncoflow.scoring.sites import adapt

        if not isinstance(labels, pd.Series | Mapping | None):
            raise InputError("Give the labels by sample id, as a Series or a dictionary.")
        known = None if labels is None else pd.Series(labels, dtype=object)
        with collect_notices() as notices:
            adapted = adapt(self, read_new_samples(self, layers), labels=known, prevalence=prevalence)
        for notice in notices:
            warnings.warn(notice, DataWarning, stacklevel=2)
        return adapted

    def save(self, path: str | Path) -> None:
        """Write one file, for `load_model`. It holds no pickled code.

        Parameters
        ----------
        path
            The file to write or replace.
        """
        with replacing(Path(path)) as draft:
            storage.save(self, draft, compress=True)

    def transform(self, layer: str, conformed: pd.DataFrame) -> dict[str, pd.DataFrame]:
        """The features of each view of a layer."""
        featurizer = self.layers[layer].featurizer
        return {
            view.name: featurizer.transform(conformed, view.name)
            for view in self.views
            if view.layer == layer
        }

    def view_scores(self, features: Features, samples: pd.Index) -> np.ndarray:
        """Views x samples x columns, NaN where a sample lacks the view's layer."""
        width = self.decision.scores(None, pd.DataFrame()).shape[1]
        scores = np.full((len(self.views), len(samples), width), np.nan)
        for own, view in zip(scores, self.views, strict=True):
            if view.layer in features:
                block = features[view.layer][view.name]
                own[samples.get_indexer(block.index)] = self.decision.scores(view.estimator, block)
        return scores

    def results(self, scores: np.ndarray, samples: pd.Index) -> pd.DataFrame:
        return self.decision.results(scores).set_axis(samples)
