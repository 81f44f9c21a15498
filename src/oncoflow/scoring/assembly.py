"""Putting a study's final fits together as classifiers that stand alone."""

from pathlib import Path

import numpy as np
import pandas as pd

from oncoflow import storage
from oncoflow.evaluation.decision import Decision
from oncoflow.evaluation.fits import Fitter
from oncoflow.evaluation.folds import Fold
from oncoflow.evaluation.nested import ViewFit
from oncoflow.files import fingerprint
from oncoflow.scoring.classifier import CohortClassifier, StoredLayer
from oncoflow.scoring.profile import Profile
from oncoflow.study import View

# Only this many markers of a view are tried as drivers of a call, which keeps scoring quick.
_LEADING_MARKERS = 24


def patient_digest(patient: str) -> str:
    return fingerprint("patient", patient)


def save_classifiers(
    fitter: Fitter,
    final: Fold,
    *,
    fits: dict[tuple[str, View], ViewFit],
    decisions: dict[tuple[str, str], Decision],
    folder: Path,
) -> None:
    """One file for each model and feature set."""
    folder.mkdir(parents=True, exist_ok=True)
    study = fitter.study
    layers = {name: _layer(fitter, name, final) for name in study.layers_in_use()}
    profiles = {view: _profile(fitter, view, final) for view in study.views()}
    patients = sorted({patient_digest(patient) for patient in fitter.design.patients.loc[final.train]})
    for (model, feature_set), decision in decisions.items():
        views = study.views_by_feature_set()[feature_set]
        classifier = CohortClassifier(
            classes=fitter.design.classes,
            layers={view.layer: layers[view.layer] for view in views},
            views=[
                {
                    "layer": view.layer,
                    "name": view.name,
                    "estimator": fits[model, view].estimator,
                    "profile": profiles[view],
                    "markers": _leading(layers[view.layer]["featurizer"].markers_, view, fits[model, view]),
                }
                for view in views
            ],
            decision=decision,
            min_coverage=study.scoring.min_coverage,
            patients=patients,
        )
        storage.save(classifier, folder / f"{model}.{feature_set}.zip")


def _layer(fitter: Fitter, name: str, final: Fold) -> StoredLayer:
    featurizer = fitter.featurizer(name, final.train)
    assert featurizer is not None
    conformed = featurizer.conform(fitter.layer(name).values)
    present = ~np.isnan(conformed[conformed.index.isin(final.train)].to_numpy())
    options = fitter.study.layers[name]
    paths = options.paths()
    return {
        # Where the training table lay in its file says nothing about a new file.
        "options": options.model_dump(
            mode="json", exclude_none=True, exclude={*paths, "samples_in", "worksheet"}
        ),
        "files": {
            key: (path.name, np.fromfile(path, np.uint8))
            for key, path in paths.items()
            if key in options.reading_files
        },
        "featurizer": featurizer,
        "usual_coverage": max(float(np.median(present.sum(axis=1))), 1) / max(conformed.shape[1], 1),
    }


def _profile(fitter: Fitter, view: View, final: Fold) -> Profile:
    def fitted(train: pd.Index, held_out: np.ndarray | None = None) -> Profile:
        features = fitter.features(view, train)
        seen = features[features.index.isin(train)]
        if not seen.size:
            return Profile()
        return Profile().fit(seen, fitter.design.labels.loc[seen.index], held_out=held_out)

    distances = [np.empty(0)]
    for train, test in final.inner_splits():
        features = fitter.features(view, train)
        if features.shape[1]:
            distances.append(fitted(train).distances(features[features.index.isin(test)]))
    return fitted(final.train, np.concatenate(distances))


def _leading(markers: pd.DataFrame, view: View, fit: ViewFit) -> pd.Series:
    markers = markers[markers["view"] == view.name].set_index("marker")
    weight = markers["effect"].abs() if fit.importance is None else fit.importance
    leaders = markers.loc[weight.nlargest(_LEADING_MARKERS).index]
    names = [
        f"{name} ({marker})" if isinstance(name, str) and name and name not in marker else marker
        for marker, name in leaders["name"].items()
    ]
    return pd.Series(names, index=leaders.index, dtype=object)
