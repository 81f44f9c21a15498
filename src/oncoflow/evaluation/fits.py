"""Fitting one featurizer or one model on some training samples, at most once.

Each result is a file named after everything that it depends on. That is how folds, models and trials
share their work, how workers share it, and how an interrupted run resumes.
"""

import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from oncoflow import storage
from oncoflow.assays import assay_of
from oncoflow.assays.contract import Featurizer
from oncoflow.cohort import Design, Layer
from oncoflow.errors import InputError, suggestion
from oncoflow.files import fingerprint, replacing
from oncoflow.ingest.stored import layer_digests, load_layer
from oncoflow.models.catalogue import model_named
from oncoflow.study import Study, View

_LEAST_PROBABILITY = 1e-15


def remembered(path: Path, compute: Callable[[], Any]) -> Any:
    """The value stored at `path`, computed and stored first if need be."""
    if path.exists():
        os.utime(path)  # the cache is pruned by age
        return storage.load(path)
    value = compute()
    with replacing(path) as draft:
        storage.save(value, draft)
    return value


def build_estimator(model: str, parameters: dict[str, Any], seed: int) -> Any:
    estimator = model_named(model).build(seed)
    known = estimator.get_params()
    for key in parameters.keys() - known.keys():
        raise InputError(f"model_options.{model}: unknown key {key!r}. {suggestion(key, known)}")
    return estimator.set_params(**parameters)


def class_scores(estimator: Any, features: pd.DataFrame, classes: list[str]) -> np.ndarray:
    """Centred log probabilities in the order of `classes`. No estimator means no evidence."""
    if estimator is None or not len(features):
        return np.zeros((len(features), len(classes)))
    logs = np.log(np.maximum(estimator.predict_proba(features), _LEAST_PROBABILITY))
    # A class that the fold never saw ranks with the sample's least likely one.
    scores = np.repeat(logs.min(axis=1, keepdims=True), len(classes), axis=1)
    scores[:, [classes.index(name) for name in estimator.classes_]] = logs
    return scores - scores.mean(axis=1, keepdims=True)


@dataclass(frozen=True)
class Fitter:
    """A stored cohort, the labels to learn, and the folders that hold fits. Light enough for a worker."""

    cohort_folder: Path
    design: Design
    study: Study
    seed: int
    feature_folder: Path
    fit_folder: Path

    def layer(self, name: str) -> Layer:
        return load_layer(self.cohort_folder, name, self.digests[name])

    @cached_property
    def digests(self) -> dict[str, str]:
        return layer_digests(self.cohort_folder)

    @cached_property
    def design_digest(self) -> str:
        design = self.design
        table = pd.concat([design.labels, design.patients, design.covariates], axis="columns")
        return fingerprint(design.classes, pd.util.hash_pandas_object(table).tolist())

    def feature_files(self, layer: str, train: pd.Index) -> tuple[Path, Path]:
        """The files of the featurizer fitted on `train` and of its features. Fits it if need be."""
        options, views = self.study.layers[layer], self.study.layers_in_use()[layer]
        settings = options.model_dump(exclude=set(options.paths()))
        extra_files = [
            path.read_bytes() for key, path in options.paths().items() if key in options.feature_keys
        ]
        key = fingerprint(
            self.digests[layer], self.design_digest, list(train), settings, extra_files, views, self.seed
        )
        paths = self.feature_folder / f"{key}.featurizer.zip", self.feature_folder / f"{key}.features.zip"
        if not all(path.exists() for path in paths):
            for path, content in zip(paths, self._fit_features(layer, train), strict=True):
                with replacing(path) as draft:
                    storage.save(content, draft)
        return paths

    def featurizer(self, layer: str, train: pd.Index) -> Featurizer | None:
        """None where `train` has too little of the layer to learn from."""
        assay_of(self.study.layers[layer].kind)  # its classes must be known before they are loaded
        return storage.load(self.feature_files(layer, train)[0])

    def features(self, view: View, train: pd.Index) -> pd.DataFrame:
        """Every sample that has the view's layer, as the featurizer fitted on `train` sees it."""
        return _load_features(self.feature_files(view.layer, train)[1])[view.name]

    def fit(
        self, model: str, parameters: dict[str, Any], view: View, train: pd.Index, *, keep: bool = False
    ) -> dict[str, Any]:
        """`scores` of the samples outside `train`, each feature's `importance`, and a kept `estimator`."""
        estimator = build_estimator(model, parameters, self.seed)
        feature_file = self.feature_files(view.layer, train)[1]
        settings = {key: value for key, value in estimator.get_params().items() if not hasattr(value, "fit")}
        path = self.fit_folder / f"{fingerprint(feature_file.name, view.name, model, settings, keep)}.zip"

        def compute() -> dict[str, Any]:
            features = _load_features(feature_file)[view.name]
            seen = features.index.isin(train)
            design = self.design.of(features.index[seen])
            fitted = None
            if features.shape[1]:
                labels = design.labels.to_numpy(dtype=object)
                fitted = estimator.fit(features[seen], labels, groups=design.patients.to_numpy())
            scores = class_scores(fitted, features[~seen], self.design.classes)
            return {
                "scores": pd.DataFrame(scores, index=features.index[~seen]),
                "importance": getattr(fitted, "feature_importances_", None),
                "estimator": fitted if keep else None,
            }

        return remembered(path, compute)

    def _fit_features(self, name: str, train: pd.Index) -> tuple[Featurizer | None, dict[str, pd.DataFrame]]:
        layer, options = self.layer(name), self.study.layers[name]
        views, ids = self.study.layers_in_use()[name], layer.values.index
        design = self.design.of(ids[ids.isin(train)])
        if (design.patients_per_class >= 2).sum() < 2:
            return None, {view: pd.DataFrame(index=ids) for view in views}
        rows = layer.values.to_numpy()[ids.isin(train)]
        values = pd.DataFrame(rows, index=design.samples, columns=layer.values.columns, copy=False)
        featurizer = assay_of(options.kind).featurizer(options, views, self.seed)
        featurizer.fit(values, design, layer.annotation)
        conformed = featurizer.conform(layer.values)
        return featurizer, {view: featurizer.transform(conformed, view) for view in views}


@lru_cache(maxsize=6)
def _load_features(path: Path) -> dict[str, pd.DataFrame]:
    return storage.load(path)
