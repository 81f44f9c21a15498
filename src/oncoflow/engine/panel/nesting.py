"""Nested cross-validation of a panel. Every outer and inner fold picks its own markers and references."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from oncoflow.assays.panel import PanelFeatures, limits
from oncoflow.config.panel import PANEL, PanelSettings
from oncoflow.config.study import View
from oncoflow.engine.fits import Fitter
from oncoflow.engine.panel.ranking import Ranking, ranking_of
from oncoflow.engine.workers import Workers
from oncoflow.models.panel import panel_model
from oncoflow.outcome import Decision
from oncoflow.scoring.pipeline import FittedLayer, FittedPipeline, FittedView
from oncoflow.statistics.folds import FINAL, Fold
from oncoflow.statistics.held_out import Candidate, prediction_rows
from oncoflow.storage import stored

_LEARNED = ["name", "offset", "low", "high", "centre", "scale", "spread", "effect"]


@stored("panel_training")
@dataclass(frozen=True)
class PanelTraining:
    """`by_size` has each size's out-of-fold predictions, with the size as the `model`.

    `markers` are the final panel's rows of `Ranking.markers`, with `stability`: the share of the outer
    folds whose own panel had the marker.
    """

    by_size: pd.DataFrame
    markers: pd.DataFrame


def validate_panel(fitter: Fitter, folds: list[Fold], workers: Workers) -> list[pd.DataFrame]:
    """The panel's rows of predictions.csv, if the study has one."""
    if (settings := fitter.study.panel) is None:
        return []
    sets = [fold.train for fold in folds] + [train for fold in folds for train, _ in fold.inner_splits()]
    distinct = {tuple(train): train for train in sets}.values()
    list(workers([partial(_rank, fitter, settings, train) for train in distinct]))
    tables = workers([partial(_predictions, fitter, settings, fold) for fold in folds if len(fold.test)])
    return [table for table in tables if len(table)]


def panel_training(fitter: Fitter, folds: list[Fold], workers: Workers) -> PanelTraining | None:
    if (settings := fitter.study.panel) is None:
        return None
    outer = [fold for fold in folds if fold.name != FINAL]
    by_size = pd.concat(workers([partial(_by_size, fitter, settings, fold) for fold in outer]))
    *panels, final = (ranking_of(fitter, settings, fold.train).markers[: settings.size] for fold in folds)
    keys = [pd.MultiIndex.from_frame(panel[["layer", "marker"]]) for panel in [final, *panels]]
    stability = np.mean([keys[0].isin(own) for own in keys[1:]], axis=0)
    return PanelTraining(by_size.reset_index(drop=True), final.assign(stability=stability))


def panel_pipeline(fitter: Fitter, settings: PanelSettings, fold: Fold) -> FittedPipeline:
    """The fold's panel. It has a view for each layer with a marker, which scores that layer's share."""
    ranking = ranking_of(fitter, settings, fold.train)
    (estimator,) = _estimators(fitter, ranking, fold.train, [settings.size])
    (decision,) = _decisions(fitter, settings, fold, [settings.size])
    layers, views = {}, []
    for name, markers in ranking.markers[: settings.size].groupby("layer"):
        values = fitter.store.layer(name).values
        values = values[values.index.isin(fold.train)]
        featurizer = PanelFeatures(ranking.readings[name], markers.set_index("marker")[_LEARNED])
        layers[name] = FittedLayer(featurizer.fit(values, fitter.design.of(values.index)))
        views.append(FittedView(name, PANEL, estimator.part(markers.index.to_numpy(), limits(markers))))
    return FittedPipeline(layers, views, panel_model(fitter.design.kind).across(decision, tuple(layers)))


def _rank(fitter: Fitter, settings: PanelSettings, train: pd.Index) -> None:
    """The ranking stays in the store, and does not travel back from the worker."""
    ranking_of(fitter, settings, train)


def _predictions(fitter: Fitter, settings: PanelSettings, fold: Fold) -> pd.DataFrame:
    """What the whole pipeline says of the held-out samples' raw values."""
    pipeline, features = panel_pipeline(fitter, settings, fold), {}
    for name, layer in pipeline.layers.items():
        values = fitter.store.layer(name).values
        if (held_out := values.index.isin(fold.test)).any():
            features[name] = layer.featurizer.features(values[held_out], [PANEL])
    # Every fold is judged on the same samples. One that lacks the layers it chose has no evidence.
    samples = fold.test.intersection(ranking_of(fitter, settings, fold.train).features.index)
    scores = pipeline.view_scores(features, samples)
    results = pipeline.results(np.where(np.isnan(scores).all(axis=0), 0, scores), samples)
    return prediction_rows(results, Candidate(PANEL, fitter.study.panel_feature_set()), fold, fitter.design)


def _by_size(fitter: Fitter, settings: PanelSettings, fold: Fold) -> pd.DataFrame:
    sizes, feature_set = settings.sizes, fitter.study.panel_feature_set()
    samples, scores = _scores(fitter, settings, fold.train, fold.test, sizes)
    decisions = _decisions(fitter, settings, fold, sizes)
    return pd.concat(
        prediction_rows(
            one.results(own[None]).set_axis(samples), Candidate(str(size), feature_set), fold, fitter.design
        )
        for size, one, own in zip(sizes, decisions, scores, strict=True)
    )


def _decisions(fitter: Fitter, settings: PanelSettings, fold: Fold, sizes: Sequence[int]) -> list[Decision]:
    """For each size, calibration and threshold from the inner folds' own panels."""
    inner = [_scores(fitter, settings, train, test, sizes) for train, test in fold.inner_splits()]
    design = fitter.design.of(pd.Index(np.concatenate([samples for samples, _ in inner])))
    by_size = np.concatenate([scores for _, scores in inner], axis=1)
    return [_decision(fitter).fit(scores[None], design) for scores in by_size]


def _scores(
    fitter: Fitter, settings: PanelSettings, train: pd.Index, test: pd.Index, sizes: Sequence[int]
) -> tuple[pd.Index, np.ndarray]:
    """The samples of `test` that have a layer, and their scores: sizes x samples x columns."""
    ranking, decision = ranking_of(fitter, settings, train), _decision(fitter)
    unseen = ranking.features[ranking.features.index.isin(test)]
    fits = zip(sizes, _estimators(fitter, ranking, train, sizes), strict=True)
    return unseen.index, np.stack([decision.scores(fit, unseen.iloc[:, :size]) for size, fit in fits])


def _estimators(fitter: Fitter, ranking: Ranking, train: pd.Index, sizes: Sequence[int]) -> list[Any]:
    seen = ranking.features[ranking.features.index.isin(train)]
    features, target = seen.to_numpy(), fitter.design.outcome.target(fitter.design.of(seen.index))
    return [panel_model(fitter.design.kind).fit(features[:, :size], target) for size in sizes]


def _decision(fitter: Fitter) -> Decision:
    return fitter.decision([View(PANEL, PANEL)])
