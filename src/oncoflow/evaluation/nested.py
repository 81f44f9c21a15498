"""Nested cross-validation of every model on every feature set."""

from collections import defaultdict
from dataclasses import dataclass
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from oncoflow.evaluation.decision import Decision
from oncoflow.evaluation.fits import Fitter, build_estimator
from oncoflow.evaluation.folds import FINAL, Fold
from oncoflow.evaluation.scored import TEST_FOLD
from oncoflow.evaluation.tuning import tune
from oncoflow.evaluation.workers import Workers
from oncoflow.models.catalogue import model_named
from oncoflow.study import View

TRIAL_COLUMNS = ["model", "view", "repeat", "fold", "trial", "state", "loss", "parameters"]


@dataclass(frozen=True)
class ViewFit:
    """One model on one view in one fold. Scores are NaN for samples that lack the layer."""

    parameters: dict[str, Any]
    trials: list[dict[str, Any]]
    inner_scores: np.ndarray
    test_scores: np.ndarray
    importance: pd.Series | None
    estimator: Any


@dataclass(frozen=True)
class Validation:
    """Predictions, and for each fold its fits by (model, view) and decisions by (model, feature set)."""

    predictions: pd.DataFrame
    trials: pd.DataFrame
    fits: list[dict[tuple[str, View], ViewFit]]
    decisions: list[dict[tuple[str, str], Decision]]


def fit_features(fitter: Fitter, folds: list[Fold], workers: Workers) -> list[Path]:
    """Fit each layer's featurizer on every distinct training set, outer and inner. Gives their files."""
    sets = [fold.train for fold in folds] + [train for fold in folds for train, _ in fold.inner_splits()]
    distinct = {tuple(train): train for train in sets}.values()
    layers = fitter.study.layers_in_use()
    jobs = [partial(fitter.feature_files, layer, train) for layer in layers for train in distinct]
    return [path for paths in workers(jobs) for path in paths]


def cross_validate(fitter: Fitter, folds: list[Fold], workers: Workers) -> Validation:
    """Tune, fit, calibrate and stack inside each fold, then score the samples that it held out."""
    study = fitter.study
    families = defaultdict(list)
    for model in study.models:
        families[model_named(model).tuned_as or model].append(model)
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
    predictions = pd.concat([table for tables, _ in decided for table in tables], ignore_index=True)
    trials = [
        {"model": model, "view": str(view), "repeat": fold.repeat, "fold": fold.name, **trial}
        for fold, fold_fits in zip(folds, fits, strict=True)
        for (model, view), fit in fold_fits.items()
        for trial in fit.trials
    ]
    return Validation(
        predictions=predictions.sort_values(
            ["model", "feature_set", "repeat", "fold", "sample"], ignore_index=True
        ),
        trials=pd.DataFrame(trials, columns=TRIAL_COLUMNS),
        fits=fits,
        decisions=[decisions for _, decisions in decided],
    )


def _fit_family(fitter: Fitter, fold: Fold, view: View, tuned: str, models: list[str]) -> dict[str, ViewFit]:
    """One search, then each of the models that take their parameters from it."""
    best, trials = tune(fitter, tuned, view, fold)
    family, names = {}, fitter.features(view, fold.train).columns
    for model in models:
        accepted = build_estimator(model, {}, fitter.seed).get_params()
        parameters = {key: value for key, value in best.items() if key in accepted}
        parameters |= fitter.study.model_options.get(model, {})
        inner = [
            fitter.fit(model, parameters, view, train)["scores"].reindex(test)
            for train, test in fold.inner_splits()
        ]
        outer = fitter.fit(model, parameters, view, fold.train, keep=fold.name == FINAL)
        family[model] = ViewFit(
            parameters=parameters,
            trials=trials if model == tuned else [],
            inner_scores=pd.concat(inner).loc[fold.train].to_numpy(),
            test_scores=outer["scores"].reindex(fold.test).to_numpy(),
            importance=None if outer["importance"] is None else pd.Series(outer["importance"], index=names),
            estimator=outer["estimator"],
        )
    return family


def _decide(
    fitter: Fitter, fold: Fold, fits: dict[tuple[str, View], ViewFit]
) -> tuple[list[pd.DataFrame], dict[tuple[str, str], Decision]]:
    study, labels = fitter.study, fitter.design.labels
    classes = np.array(fitter.design.classes, dtype=object)
    tables, decisions = [], {}
    for model in study.models:
        for feature_set, views in study.views_by_feature_set().items():
            decision = Decision(
                tuple(view.layer for view in views), **study.evaluation.threshold.model_dump()
            )
            inner = np.stack([fits[model, view].inner_scores for view in views])
            decisions[model, feature_set] = decision.fit(inner, labels.cat.codes.loc[fold.train].to_numpy())
            probabilities = decision.predict_proba(
                np.stack([fits[model, view].test_scores for view in views])
            )
            scored = ~np.isnan(probabilities[:, 0])
            if not scored.any():
                continue
            columns = {
                "sample": fold.test[scored],
                "model": model,
                "feature_set": feature_set,
                "repeat": fold.repeat,
                "fold": TEST_FOLD if fold.name == FINAL else fold.name,
                "label": labels.loc[fold.test[scored]].to_numpy(dtype=object),
                "predicted": classes[decision.decide(probabilities[scored])],
            }
            columns |= {f"p_{name}": probabilities[scored, column] for column, name in enumerate(classes)}
            if fold.batches is not None:
                columns["batch"] = fold.batches[scored].to_numpy()
            tables.append(pd.DataFrame(columns))
    return tables, decisions
