"""Training a whole study: its cross-validation, and the refits that some studies ask for on top."""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from oncoflow.assays.contract import NoFeatures
from oncoflow.cohort import Cohort
from oncoflow.config.study import Study, View
from oncoflow.engine.fits import Fitter, build_estimator
from oncoflow.engine.learning import learning_curve
from oncoflow.engine.markers import FoldMarkers, importance_table
from oncoflow.engine.nested import Validation, cross_validate, fit_features
from oncoflow.engine.panel.nesting import PanelTraining, panel_training
from oncoflow.engine.panel.ranking import require_offered
from oncoflow.engine.store import MemoryStore
from oncoflow.engine.workers import Workers, in_this_process
from oncoflow.errors import InputError
from oncoflow.files import fingerprint
from oncoflow.statistics.folds import FEWEST_PATIENTS, Fold, make_folds
from oncoflow.statistics.leaderboard import best_score, rank_candidates
from oncoflow.statistics.permutation import permuted
from oncoflow.storage import stored
from oncoflow.tables.sheets.gmt import read_gmt


@stored("training")
@dataclass(frozen=True)
class Training:
    """What training found, beside its pipelines.

    predictions
        predictions.csv. `repeat` counts from 0; `fold` is text: "0", "1", ... or "test". A sample has no row
        for a feature set of which it has no layer.
    trials
        trials.csv. The registered model's `fold` is "final".
    parameters, importances
        Of the final fit of each model on each view; see `markers.importance_table`.
    permuted_scores
        The best score of the whole leaderboard, for each refit on permuted outcomes.
    subtasks
        The leaderboards of the further studies that the outcome asked for, under their `task`.
    learning_curve
        The winner's predictions, by the number of training `patients`, if the study asks for them.
    """

    predictions: pd.DataFrame
    trials: pd.DataFrame
    parameters: dict[tuple[str, View], dict[str, Any]]
    importances: dict[tuple[str, View], pd.DataFrame]
    permuted_scores: list[float]
    subtasks: pd.DataFrame
    learning_curve: pd.DataFrame = field(default_factory=pd.DataFrame)
    panel: PanelTraining | None = None


def study_folds(study: Study, cohort: Cohort, seed: int) -> list[Fold]:
    """The study's folds. Refuses wrong settings and thin layers, before any work is done."""
    design = cohort.design.of(cohort.training)
    design.outcome.require_trainable(design, study.evaluation)
    folds = make_folds(design, study.evaluation, seed=seed, batches=cohort.batches, held_out=cohort.held_out)
    for model, options in study.model_options.items():
        build_estimator(study, model, options, seed)
    for model, own in study.own_models.items():
        build_estimator(study, model, dict.fromkeys(own.search), seed)
    for layer in study.layers_in_use():
        patients = design.of(
            design.samples.intersection(cohort.layers[layer].values.index)
        ).patients_per_class
        if patients.min() < FEWEST_PATIENTS:
            raise InputError(
                f"Layer {layer!r} has {patients.min()} training patients of class {patients.idxmin()!r}, and "
                f"needs at least {FEWEST_PATIENTS}. Leave the layer out of feature_sets, or add samples."
            )
    for path in filter(None, (own.sets for own in study.layers.values())):
        read_gmt(path)
    design.outcome.decision(design, (), study.evaluation).at_prevalence(study.scoring.prevalence)
    require_offered(Fitter(MemoryStore(cohort.layers), cohort.design, study, seed), folds[-1].train)
    return folds


def call_markers(fitter: Fitter, folds: list[Fold], workers: Workers) -> dict[str, list[FoldMarkers]]:
    """Fit every featurizer that training will need. Gives what each outer fold called in each layer."""
    fit_features(fitter, folds, workers)
    return {
        layer: [
            FoldMarkers.of(featurizer)
            for fold in folds[:-1]
            if not isinstance(featurizer := fitter.featurizer(layer, fold.train), NoFeatures)
        ]
        for layer in fitter.study.layers_in_use()
    }


def training_of(fitter: Fitter, cohort: Cohort, validation: Validation, workers: Workers) -> Training:
    *outer, final = validation.folds
    return Training(
        predictions=validation.predictions,
        trials=validation.trials,
        parameters={key: fit.parameters for key, fit in final.fits.items()},
        importances={
            key: importance_table(fit.importance, [fold.fits[key].importance for fold in outer])
            for key, fit in final.fits.items()
            if fit.importance is not None
        },
        permuted_scores=permuted_scores(fitter, cohort, workers),
        subtasks=subtasks(fitter, cohort, workers),
        learning_curve=learning_curve(fitter, validation, workers),
        panel=panel_training(fitter, [fitted.fold for fitted in validation.folds], workers),
    )


def permuted_scores(fitter: Fitter, cohort: Cohort, workers: Workers) -> list[float]:
    """The best score of the leaderboard after each refit of everything, folds included."""
    training = replace(fitter, design=fitter.design.of(cohort.training))
    count = fitter.study.evaluation.permutations
    return list(
        workers([partial(_permuted_score, training, cohort.batches, number) for number in range(count)])
    )


def subtasks(fitter: Fitter, cohort: Cohort, workers: Workers) -> pd.DataFrame:
    outcome, boards = fitter.design.outcome, []
    columns = ["task", "model", "feature_set", "samples", *outcome.summarised]
    for name, design in outcome.subtasks(fitter.design.of(cohort.training), fitter.study.evaluation).items():
        predictions = out_of_fold(replace(fitter, design=design), design.samples, cohort.batches, workers)
        board = rank_candidates(predictions, design, seed=fitter.seed).table
        boards.append(board.assign(task=name, samples=len(design.samples))[columns])
    return pd.concat(boards, ignore_index=True) if boards else pd.DataFrame(columns=columns)


def out_of_fold(
    fitter: Fitter, samples: pd.Index, batches: pd.Series | None, workers: Workers
) -> pd.DataFrame:
    """Predictions from the outer folds alone, over these samples."""
    design, evaluation = fitter.design.of(samples), fitter.study.evaluation
    outer = make_folds(design, evaluation, seed=fitter.seed, batches=batches, held_out=pd.Index([]))[:-1]
    fit_features(fitter, outer, workers)
    return cross_validate(fitter, outer, workers).predictions


def _permuted_score(fitter: Fitter, batches: pd.Series | None, number: int) -> float:
    def refit() -> float:
        design = permuted(fitter.design, np.random.default_rng([fitter.seed, number]))
        with fitter.store.scratch() as store:
            shuffled = replace(fitter, design=design, store=store)
            return best_score(out_of_fold(shuffled, design.samples, batches, in_this_process), design)

    study = fitter.study
    recipe = study.model_dump(
        include={"feature_sets", "models", "own_models", "model_options", "tuning", "panel"}
    )
    folds = study.evaluation.model_dump(include={"folds", "repeats", "group_by"})
    data = {layer: fitter.layer_key(layer, fitter.design.samples) for layer in study.layers_in_use()}
    code, batch_names = (fitter.feature_code, fitter.model_code), None if batches is None else list(batches)
    key = fingerprint(data, batch_names, recipe, folds, code, fitter.seed, number)
    return fitter.store.remembered(f"{key}.permuted", refit)
