"""Nested cross-validation of every model on every feature set."""

from collections import defaultdict
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from oncoflow.config.study import View
from oncoflow.engine.fits import Fitter, build_estimator
from oncoflow.engine.panel.nesting import validate_panel
from oncoflow.engine.tuning import Trial, tune
from oncoflow.engine.workers import Workers
from oncoflow.outcome import Decision
from oncoflow.scoring.pipeline import FittedLayer, FittedPipeline, FittedView
from oncoflow.statistics.folds import FINAL, Fold
from oncoflow.statistics.held_out import Candidate, prediction_rows


@dataclass(frozen=True)
class ViewFit:
    """One model on one view in one fold. Scores are NaN for samples that lack the layer."""

    parameters: dict[str, Any]
    trials: list[Trial]
    inner_scores: np.ndarray
    importance: pd.Series | None


@dataclass(frozen=True)
class FoldFit:
    """What one fold chose: its fits by model and view, and its decision for each candidate."""

    fold: Fold
    fits: dict[tuple[str, View], ViewFit]
    decisions: dict[Candidate, Decision]

    def pipelines(self, fitter: Fitter) -> dict[Candidate, FittedPipeline]:
        train, views_of = self.fold.train, fitter.study.views_by_feature_set()
        layers = {name: FittedLayer(fitter.featurizer(name, train)) for name in fitter.study.layers_in_use()}
        fitted = {
            (model, view): FittedView(*view, fitter.estimator(model, fit.parameters, view, train))
            for (model, view), fit in self.fits.items()
        }
        return {
            candidate: FittedPipeline(
                layers={view.layer: layers[view.layer] for view in views_of[candidate.feature_set]},
                views=[fitted[candidate.model, view] for view in views_of[candidate.feature_set]],
                decision=decision,
            )
            for candidate, decision in self.decisions.items()
        }


@dataclass(frozen=True)
class Validation:
    predictions: pd.DataFrame
    folds: list[FoldFit]

    @property
    def trials(self) -> pd.DataFrame:
        rows = [
            (model, str(view), fitted.fold.repeat, fitted.fold.name, *trial)
            for fitted in self.folds
            for (model, view), fit in fitted.fits.items()
            for trial in fit.trials
        ]
        return pd.DataFrame(rows, columns=["model", "view", "repeat", "fold", *Trial._fields])


def fit_features(fitter: Fitter, folds: list[Fold], workers: Workers) -> None:
    """Fit each layer's featurizer on every distinct training set, outer and inner."""
    sets = [fold.train for fold in folds] + [train for fold in folds for train, _ in fold.inner_splits()]
    distinct = {tuple(train): train for train in sets}.values()
    layers = fitter.study.layers_in_use()
    list(workers([partial(fitter.fit_layer, layer, train) for layer in layers for train in distinct]))


def cross_validate(fitter: Fitter, folds: list[Fold], workers: Workers) -> Validation:
    """Tune, fit, calibrate and stack inside each fold, then score the samples that it held out."""
    study, panel = fitter.study, validate_panel(fitter, folds, workers)
    families = defaultdict(list)
    for model in study.models:
        families[study.model(model).tuned_as or model].append(model)
    # Neighbouring jobs differ in model or view, so two workers seldom start on a fit that they could share.
    # The final fold is the longest, so it goes first and leaves no worker idle at the end.
    tasks = list(product(reversed(range(len(folds))), study.views(), families))
    jobs = [
        partial(_fit_family, fitter, folds[fold], view, tuned, families[tuned]) for fold, view, tuned in tasks
    ]
    fits: list[dict[tuple[str, View], ViewFit]] = [{} for _ in folds]
    for (number, view, _), family in zip(tasks, workers(jobs), strict=True):
        fits[number] |= {(model, view): fit for model, fit in family.items()}

    decided = list(workers([partial(_decide, fitter, *pair) for pair in zip(folds, fits, strict=True)]))
    predictions = pd.concat([table for _, tables in decided for table in tables] + panel, ignore_index=True)
    return Validation(
        predictions.sort_values(["model", "feature_set", "repeat", "fold", "sample"], ignore_index=True),
        [
            FoldFit(fold, own, decisions)
            for fold, own, (decisions, _) in zip(folds, fits, decided, strict=True)
        ],
    )


def _fit_family(fitter: Fitter, fold: Fold, view: View, tuned: str, models: list[str]) -> dict[str, ViewFit]:
    """One search, then each of the models that take their parameters from it."""
    best, trials = tune(fitter, tuned, view, fold)
    family, names = {}, fitter.features(view, fold.train).columns
    for model in models:
        accepted = build_estimator(fitter.study, model, {}, fitter.seed).get_params()
        parameters = {key: value for key, value in best.items() if key in accepted}
        parameters |= fitter.study.model_options.get(model, {})
        inner = [
            fitter.scores(model, parameters, view, train, keep=fold.name == FINAL).reindex(test)
            for train, test in fold.inner_splits()
        ]
        estimator = fitter.estimator(model, parameters, view, fold.train)
        importance = getattr(estimator, "feature_importances_", None)
        family[model] = ViewFit(
            parameters=parameters,
            trials=trials if model == tuned else [],
            inner_scores=pd.concat(inner).loc[fold.train].to_numpy(),
            importance=None if importance is None else pd.Series(importance, index=names),
        )
    return family


def _decide(
    fitter: Fitter, fold: Fold, fits: dict[tuple[str, View], ViewFit]
) -> tuple[dict[Candidate, Decision], list[pd.DataFrame]]:
    """Each candidate's decision, and what its whole pipeline says of the held-out samples' raw values."""
    decisions = {
        Candidate(model, feature_set): fitter.decision(views).fit(
            np.stack([fits[model, view].inner_scores for view in views]), fitter.design.of(fold.train)
        )
        for model in fitter.study.models
        for feature_set, views in fitter.study.views_by_feature_set().items()
    }
    if fold.test.empty:
        return decisions, []
    features = {}
    for name, views in fitter.study.layers_in_use().items():
        values = fitter.store.layer(name).values
        if (held_out := values.index.isin(fold.test)).any():
            features[name] = fitter.featurizer(name, fold.train).features(values[held_out], views)
    tables = []
    for candidate, pipeline in FoldFit(fold, fits, decisions).pipelines(fitter).items():
        results = pipeline.results(pipeline.view_scores(features, fold.test), fold.test).dropna(how="all")
        tables += [prediction_rows(results, candidate, fold, fitter.design)] if len(results) else []
    return decisions, tables
