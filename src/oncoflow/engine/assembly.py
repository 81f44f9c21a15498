"""Completing a study's final pipelines with what they need to stand alone."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from oncoflow.assays.contract import Featurizer
from oncoflow.config.panel import PANEL, PanelSettings
from oncoflow.config.study import View
from oncoflow.engine.fits import Fitter
from oncoflow.engine.nested import FoldFit
from oncoflow.engine.panel.nesting import panel_pipeline
from oncoflow.engine.profiling import profile_of
from oncoflow.scoring.pipeline import FittedLayer, FittedPipeline, FittedView, patient_digest
from oncoflow.statistics.folds import Fold
from oncoflow.statistics.held_out import Candidate

# Only this many markers of a view are tried as drivers of a call, which keeps scoring quick.
_LEADING_MARKERS = 24


def final_pipelines(fitter: Fitter, final: FoldFit) -> dict[Candidate, FittedPipeline]:
    """Each can read new files, screen their samples and explain its calls."""
    study = fitter.study
    pipelines = _full_models(fitter, final)
    if study.panel:
        pipelines[Candidate(PANEL, study.panel_feature_set())] = _panel(fitter, study.panel, final.fold)
    patients = sorted({patient_digest(patient) for patient in fitter.design.patients.loc[final.fold.train]})
    return {
        candidate: replace(
            pipeline,
            decision=pipeline.decision.at_prevalence(study.scoring.prevalence),
            min_coverage=study.scoring.min_coverage,
            patients=patients,
            unused_layers=[name for name in study.layers if name not in pipeline.layers],
        )
        for candidate, pipeline in pipelines.items()
    }


def _full_models(fitter: Fitter, final: FoldFit) -> dict[Candidate, FittedPipeline]:
    study, train = fitter.study, final.fold.train
    layers = {
        name: _layer(fitter, name, fitter.featurizer(name, train), train) for name in study.layers_in_use()
    }
    profiles = {
        view: profile_of(partial(fitter.features, view), fitter.design, final.fold) for view in study.views()
    }
    pipelines = {}
    for candidate, pipeline in final.pipelines(fitter).items():
        views = []
        for fitted in pipeline.views:
            view = View(fitted.layer, fitted.name)
            importance = final.fits[candidate.model, view].importance
            leading = _leading(layers[view.layer].featurizer.markers_, view, importance)
            views.append(replace(fitted, profile=profiles[view], markers=leading))
        pipelines[candidate] = replace(
            pipeline, layers={name: layers[name] for name in pipeline.layers}, views=views
        )
    return pipelines


def _panel(fitter: Fitter, settings: PanelSettings, final: Fold) -> FittedPipeline:
    pipeline = panel_pipeline(fitter, settings, final)
    layers = {
        name: _layer(fitter, name, own.featurizer, final.train) for name, own in pipeline.layers.items()
    }

    def completed(view: FittedView) -> FittedView:
        featurizer = layers[view.layer].featurizer
        # Other folds pick other markers, which would say nothing of how far these ones stray.
        features = featurizer.features(fitter.store.layer(view.layer).values, [PANEL])[PANEL]
        profile = profile_of(lambda _: features, fitter.design, final)
        return replace(
            view, profile=profile, markers=_leading(featurizer.markers_, View(view.layer, PANEL), None)
        )

    return replace(pipeline, layers=layers, views=list(map(completed, pipeline.views)))


def _layer(fitter: Fitter, name: str, featurizer: Featurizer, train: pd.Index) -> FittedLayer:
    options = fitter.study.layers[name]
    conformed, paths = featurizer.conform(fitter.store.layer(name).values), options.paths()
    present = ~np.isnan(conformed[conformed.index.isin(train)].to_numpy())
    return FittedLayer(
        featurizer,
        # How the training table lay in its file says nothing about a new file.
        options=options.model_dump(mode="json", exclude_none=True, exclude={*paths, "samples_in"}),
        files={
            key: (path.name, np.fromfile(path, np.uint8))
            for key, path in paths.items()
            if key in options.reading_files
        },
        usual_coverage=max(float(np.median(present.sum(axis=1))), 1) / max(conformed.shape[1], 1),
    )


def _leading(markers: pd.DataFrame, view: View, importance: pd.Series | None) -> pd.Series:
    markers = markers[markers["view"] == view.name].set_index("marker")
    weight = markers["effect"].astype(float).abs() if importance is None else importance
    leaders = markers.loc[weight.nlargest(_LEADING_MARKERS).index]
    names = [
        f"{name} ({marker})" if isinstance(name, str) and name and name not in marker else marker
        for marker, name in leaders["name"].items()
    ]
    return pd.Series(names, index=leaders.index, dtype=object)
