"""Fitting one featurizer or one model on some training samples, at most once."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from oncoflow.assays import assay_of
from oncoflow.assays.contract import Featurizer, NoFeatures
from oncoflow.cohort import Design, Layer
from oncoflow.config.study import Study, View
from oncoflow.engine.store import FitStore
from oncoflow.errors import InputError, suggestion
from oncoflow.files import fingerprint
from oncoflow.outcome import Decision
from oncoflow.pooling.harmonising import by_shares


def build_estimator(study: Study, model: str, parameters: dict[str, Any], seed: int) -> Any:
    estimator = study.model(model).build(seed)
    known = estimator.get_params()
    for key in parameters.keys() - known.keys():
        raise InputError(f"model_options.{model}: unknown key {key!r}. {suggestion(key, known)}")
    return estimator.set_params(**parameters)


def departures(parameters: dict[str, Any], defaults: dict[str, Any]) -> dict[str, Any]:
    """The parameters that differ from the defaults. Types count: 1 is one feature, and 1.0 all of them."""
    return {
        key: value
        for key, value in parameters.items()
        if type(value) is not type(defaults[key]) or value != defaults[key]
    }


@dataclass(frozen=True)
class Fitter:
    """What to learn, and the store of what has been learned. Light enough for a worker.

    `feature_code` and `model_code` name the code behind featurizers and models, for a store that outlives it.
    """

    store: FitStore
    design: Design
    study: Study
    seed: int
    feature_code: str = ""
    model_code: str = ""

    @cached_property
    def design_digest(self) -> str:
        design = self.design
        facts = [design.outcome.truth(design), design.patients, design.covariates, design.cohorts]
        table = pd.concat(facts, axis="columns")
        return fingerprint(design.classes, pd.util.hash_pandas_object(table).tolist())

    def decision(self, views: list[View]) -> Decision:
        """An unfitted decision for these views."""
        layers = tuple(view.layer for view in views)
        return self.design.outcome.decision(self.design, layers, self.study.evaluation)

    def layer_key(self, layer: str, train: pd.Index) -> str:
        """A name for all that the layer's features depend on."""
        options, views = self.study.layers[layer], self.study.layers_in_use()[layer]
        settings = options.model_dump(exclude=set(options.paths()))
        files = [path.read_bytes() for key, path in options.paths().items() if key in options.feature_keys]
        data = self.store.digest(layer), self.design_digest, list(train)
        return fingerprint(data, settings, files, views, self.seed, self.feature_code)

    def layer(self, name: str, train: pd.Index) -> Layer:
        """Every sample's values, with the cohorts of `train` harmonised by what its labels say."""
        layer = self.store.layer(name)
        if self.design.cohorts is None or self.study.layers[name].as_it_stands:
            return layer
        return replace(layer, values=by_shares(layer.values, self.design, train))

    def fit_layer(self, layer: str, train: pd.Index) -> str:
        """Fit the layer's featurizer on `train`, unless that is done. Gives the stem of its keys."""
        stem = self.layer_key(layer, train)
        if not (f"{stem}.featurizer" in self.store and f"{stem}.features" in self.store):
            self.store[f"{stem}.featurizer"], self.store[f"{stem}.features"] = self._featurize(layer, train)
        return stem

    def featurizer(self, layer: str, train: pd.Index) -> Featurizer:
        assay_of(self.study.layers[layer].kind)  # its classes must be known before they are loaded
        return self.store[f"{self.fit_layer(layer, train)}.featurizer"]

    def features(self, view: View, train: pd.Index) -> pd.DataFrame:
        """Every sample that has the view's layer, as the featurizer fitted on `train` sees it."""
        return self.store[f"{self.fit_layer(view.layer, train)}.features"][view.name]

    def estimator(self, model: str, parameters: dict[str, Any], view: View, train: pd.Index) -> Any:
        """The model fitted on `train`, or None where the view has no features."""
        key = self._key(model, parameters, view, train)
        return self.store.remembered(f"{key}.estimator", lambda: self._fit(model, parameters, view, train))

    def scores(
        self, model: str, parameters: dict[str, Any], view: View, train: pd.Index, *, keep: bool = False
    ) -> pd.DataFrame:
        """What that fit says of the samples outside `train`. `keep` stores the estimator too."""

        def compute() -> pd.DataFrame:
            fitted = (self.estimator if keep else self._fit)(model, parameters, view, train)
            features = self.features(view, train)
            unseen = features[~features.index.isin(train)]
            return pd.DataFrame(self.decision([view]).scores(fitted, unseen), index=unseen.index)

        return self.store.remembered(f"{self._key(model, parameters, view, train)}.scores", compute)

    def _key(self, model: str, parameters: dict[str, Any], view: View, train: pd.Index) -> str:
        defaults = build_estimator(self.study, model, {}, self.seed).get_params()
        changes = departures(parameters, defaults)
        return fingerprint(self.fit_layer(view.layer, train), view.name, model, changes, self.model_code)

    def _fit(self, model: str, parameters: dict[str, Any], view: View, train: pd.Index) -> Any:
        features = self.features(view, train)
        features = features[features.index.isin(train)]
        if not features.shape[1]:
            return None
        design, estimator = (
            self.design.of(features.index),
            build_estimator(self.study, model, parameters, self.seed),
        )
        target = design.outcome.target(design)
        return self.study.model(model).fit(estimator, features, target, design.patients.to_numpy())

    def _featurize(self, name: str, train: pd.Index) -> tuple[Featurizer, dict[str, pd.DataFrame]]:
        layer, options, views = (
            self.layer(name, train),
            self.study.layers[name],
            self.study.layers_in_use()[name],
        )
        seen = layer.values.index.isin(train)
        design = self.design.of(layer.values.index[seen])
        featurizer: Featurizer = NoFeatures()
        if np.sum(design.patients_per_class >= 2) >= 2:
            featurizer = assay_of(options.kind).featurizer(options, views, self.seed)
        featurizer.fit_among(layer.values, design, layer.annotation)
        return featurizer, featurizer.features(layer.values, views)
