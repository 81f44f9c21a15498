"""The stages that read and learn: ingest, features and train."""

import shutil
import time
from dataclasses import replace
from functools import partial
from pathlib import Path

from oncoflow import storage
from oncoflow.cohort import Cohort
from oncoflow.errors import InputError
from oncoflow.evaluation.fits import Fitter
from oncoflow.evaluation.folds import Fold
from oncoflow.evaluation.markers import importance_table
from oncoflow.evaluation.nested import cross_validate, fit_features
from oncoflow.evaluation.training import binary_tasks, permuted_aucs, study_folds
from oncoflow.evaluation.workers import Workers
from oncoflow.ingest.join import read_cohort
from oncoflow.ingest.stored import load_cohort, save_cohort
from oncoflow.pipeline.plan import code_version, input_files, input_hashes, read_plan, stored_name
from oncoflow.pipeline.workspace import Workspace
from oncoflow.scoring.assembly import save_classifiers

_CACHE_DAYS = 30


def ingest_study(workspace: Workspace, name: str) -> None:
    """Keep a copy of the input files for DVC to version, and join them into a cohort."""
    plan, folder = read_plan(workspace, name, "ingest"), workspace.stages(name)
    save_cohort(read_cohort(plan.study.samples, plan.study.layers), folder / "cohort")
    for stored, path in input_files(workspace, plan.study).items():
        (folder / "inputs" / stored).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, folder / "inputs" / stored)
    if input_hashes(workspace, name, plan.study) != plan.inputs:
        raise InputError("The input files changed while they were being read. Run again.")


def call_markers(workspace: Workspace, name: str, workers: Workers) -> None:
    fitter, _, folds = open_study(workspace, name, "features")
    _prune_cache(fitter.fit_folder)
    fitter.feature_folder.mkdir(exist_ok=True)
    # Fitted in the cache, which outlives a crash and a change to another layer; DVC empties the output.
    for path in fit_features(replace(fitter, feature_folder=fitter.fit_folder), folds, workers):
        path.touch()
        shutil.copyfile(path, fitter.feature_folder / path.name)


def train_models(workspace: Workspace, name: str, workers: Workers) -> None:
    fitter, cohort, folds = open_study(workspace, name, "train")
    validation, folder = cross_validate(fitter, folds, workers), workspace.stages(name)
    *outer, final = validation.fits
    saving = partial(
        save_classifiers,
        fitter,
        folds[-1],
        fits=final,
        decisions=validation.decisions[-1],
        folder=folder / "models",
    )
    list(workers([saving]))
    fits = {
        (model, *view): {
            "parameters": fit.parameters,
            "estimator": fit.estimator,
            "importance": None
            if fit.importance is None
            else importance_table(fit.importance, [fold[model, view].importance for fold in outer]),
        }
        for (model, view), fit in final.items()
    }
    training = {
        "predictions": validation.predictions,
        "trials": validation.trials,
        "fits": fits,
        "decisions": validation.decisions[-1],
        "permuted_aucs": permuted_aucs(fitter, cohort, workers),
        "binary_tasks": binary_tasks(fitter, cohort, workers),
    }
    storage.save(training, folder / "training.zip")


def open_study(workspace: Workspace, name: str, stage: str) -> tuple[Fitter, Cohort, list[Fold]]:
    """The ingested study, with the settings planned for this stage."""
    plan, folder = read_plan(workspace, name, stage), workspace.stages(name)
    cohort = load_cohort(folder / "cohort")
    # Whatever a featurizer reads from a file, it reads from the versioned copy.
    study = plan.study.with_paths(lambda key, path: folder / "inputs" / stored_name(key, path))
    cache = workspace.private / "fits" / name / code_version()
    fitter = Fitter(folder / "cohort", cohort.design, study, plan.seed, folder / "features", cache)
    return fitter, cohort, study_folds(study, cohort, plan.seed)


def _prune_cache(cache: Path) -> None:
    for other in cache.parent.glob("*"):
        if other != cache:
            shutil.rmtree(other)
    for path in cache.glob("*"):
        if time.time() - path.stat().st_mtime > _CACHE_DAYS * 86_400:
            path.unlink()
