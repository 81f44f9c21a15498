"""Training a whole study: its cross-validation, and the refits that some studies ask for on top."""

from dataclasses import replace
from functools import partial
from itertools import combinations
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

from oncoflow.cohort import Cohort
from oncoflow.errors import InputError
from oncoflow.evaluation.fits import Fitter, build_estimator, remembered
from oncoflow.evaluation.folds import FEWEST_PATIENTS, Fold, make_folds, require_enough_patients
from oncoflow.evaluation.leaderboard import best_auc, summarise
from oncoflow.evaluation.nested import cross_validate, fit_features
from oncoflow.evaluation.permutation import permuted_labels
from oncoflow.evaluation.workers import Workers, in_this_process
from oncoflow.files import fingerprint
from oncoflow.ingest.join import read_cohort
from oncoflow.ingest.stored import save_cohort
from oncoflow.study import Study

_TASK_COLUMNS = ["task", "model", "feature_set", "samples", "auc", "accuracy", "balanced_accuracy"]


def evaluate_study(
    study: dict[str, Any], *, seed: int = 0, workers: Workers = in_this_process
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The leaderboard and the predictions of a study, given as in params.yaml, without a workspace."""
    settings = Study.checked(study, where="evaluate_study").within(Path.cwd())
    cohort = read_cohort(settings.samples, settings.layers)
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        save_cohort(cohort, folder)
        fitter = Fitter(folder, cohort.design, settings, seed, feature_folder=folder, fit_folder=folder)
        folds = study_folds(settings, cohort, seed)
        fit_features(fitter, folds, workers)
        predictions = cross_validate(fitter, folds, workers).predictions
    return summarise(predictions, cohort, seed=seed).leaderboard, predictions


def study_folds(study: Study, cohort: Cohort, seed: int) -> list[Fold]:
    """The study's folds. Refuses wrong model options and thin layers, before any work is done."""
    design = cohort.design.of(cohort.training)
    require_enough_patients(design, study.evaluation)
    folds = make_folds(design, study.evaluation, seed=seed, batches=cohort.batches, held_out=cohort.held_out)
    for model, options in study.model_options.items():
        build_estimator(model, options, seed)
    for layer in study.layers_in_use():
        patients = design.of(
            design.samples.intersection(cohort.layers[layer].values.index)
        ).patients_per_class
        if patients.min() < FEWEST_PATIENTS:
            raise InputError(
                f"Layer {layer!r} has {patients.min()} training patients of class {patients.idxmin()!r}, and "
                f"needs at least {FEWEST_PATIENTS}. Leave the layer out of feature_sets, or add samples."
            )
    return folds


def permuted_aucs(fitter: Fitter, cohort: Cohort, workers: Workers) -> list[float]:
    """The best AUC of the leaderboard after each refit of everything, folds included, on shuffled labels."""
    jobs = [
        partial(_permuted_auc, fitter, cohort.training, cohort.batches, number)
        for number in range(fitter.study.evaluation.permutations)
    ]
    return list(workers(jobs))


def binary_tasks(fitter: Fitter, cohort: Cohort, workers: Workers) -> pd.DataFrame:
    """Every pair of classes as a study of its own."""
    design, rows = fitter.design.of(cohort.training), []
    pairs = combinations(design.classes, 2) if fitter.study.evaluation.binary_tasks else iter(())
    for first, second in pairs:
        both = design.of(design.samples[design.labels.isin([first, second])])
        both = replace(both, labels=both.labels.cat.set_categories([first, second]))
        predictions = out_of_fold(
            replace(fitter, design=both, feature_folder=fitter.fit_folder),
            both.samples,
            cohort.batches,
            workers,
        )
        board = summarise(predictions, Cohort(both, layers={}), seed=fitter.seed).leaderboard
        rows.append(board.assign(task=f"{second} against {first}", samples=len(both.samples))[_TASK_COLUMNS])
    return pd.concat(rows, ignore_index=True) if rows else pd.DataFrame(columns=_TASK_COLUMNS)


def out_of_fold(
    fitter: Fitter, samples: pd.Index, batches: pd.Series | None, workers: Workers
) -> pd.DataFrame:
    """Predictions from the outer folds alone, over these samples."""
    outer = make_folds(
        fitter.design.of(samples),
        fitter.study.evaluation,
        seed=fitter.seed,
        batches=batches,
        held_out=pd.Index([]),
    )[:-1]
    fit_features(fitter, outer, workers)
    return cross_validate(fitter, outer, workers).predictions


def _permuted_auc(fitter: Fitter, training: pd.Index, batches: pd.Series | None, number: int) -> float:
    design = fitter.design.of(training)

    def refit() -> float:
        labels = permuted_labels(design, np.random.default_rng([fitter.seed, number]))
        with TemporaryDirectory() as scratch:
            shuffled = replace(
                fitter,
                design=replace(design, labels=labels),
                feature_folder=Path(scratch),
                fit_folder=Path(scratch),
            )
            return best_auc(out_of_fold(shuffled, training, batches, in_this_process), design.classes)

    recipe = fitter.study.model_dump(exclude={"evaluation": {"permutations", "threshold", "binary_tasks"}})
    batch_names = None if batches is None else list(batches)
    key = fingerprint(
        fitter.digests, fitter.design_digest, list(training), batch_names, recipe, fitter.seed, number
    )
    return remembered(fitter.fit_folder / f"{key}.zip", refit)
