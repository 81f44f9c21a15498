"""The stages that read and learn: ingest, features and train."""

import shutil
from pathlib import Path

from oncoflow import storage
from oncoflow.cohort import Cohort
from oncoflow.engine import training
from oncoflow.engine.assembly import final_pipelines
from oncoflow.engine.fits import Fitter
from oncoflow.engine.nested import FoldFit, cross_validate, fit_features
from oncoflow.engine.store import FolderStore
from oncoflow.engine.workers import LocalJob, Workers
from oncoflow.errors import InputError
from oncoflow.ingest.stored import load_cohort, save_cohort
from oncoflow.pipeline.plan import input_files, input_hashes, pipeline_file, read_plan, versioned
from oncoflow.pipeline.workspace import Workspace
from oncoflow.pooling.reading import read_study, read_validation
from oncoflow.statistics.folds import Fold


def ingest_study(workspace: Workspace, name: str) -> None:
    """Keep a copy of the input files for DVC to version, and join them into a cohort."""
    plan, folder = read_plan(workspace, name, "ingest"), workspace.stages(name)
    save_cohort(cohort := read_study(plan.study), folder / "cohort")
    for other, found in read_validation(plan.study, cohort).items():
        save_cohort(found, folder / "cohort" / other)
    for stored, path in input_files(workspace, plan.study).items():
        (folder / "inputs" / stored).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, folder / "inputs" / stored)
    if input_hashes(workspace, name, plan.study) != plan.inputs:
        raise InputError("The input files changed while they were being read. Run again.")


def call_markers(workspace: Workspace, name: str, workers: Workers) -> None:
    """DVC keeps what the folds called. Their features, which are far larger, stay in the cache of fits."""
    _open(workspace, name, "train")  # whatever training would refuse is refused before any marker is called
    fitter, _, folds = _open(workspace, name, "features")
    (folder := workspace.stages(name) / "features").mkdir(exist_ok=True)
    storage.save(training.call_markers(fitter, folds, workers), folder / "markers.zip", compress=True)


def train_models(workspace: Workspace, name: str, workers: Workers) -> None:
    fitter, cohort, folds = _open(workspace, name, "train")
    # By the clock of the disk, which also dates the fits.
    (cache := _cache(workspace, name)).mkdir(parents=True, exist_ok=True)
    (cache / "started").touch()
    fit_features(fitter, folds, workers)
    validation, folder = cross_validate(fitter, folds, workers), workspace.stages(name)
    list(workers([LocalJob(_save_pipelines, fitter, validation.folds[-1], folder)]))
    storage.save(
        training.training_of(fitter, cohort, validation, workers), folder / "training.zip", compress=True
    )
    _prune(cache, (cache / "started").stat().st_mtime_ns)


def _save_pipelines(fitter: Fitter, final: FoldFit, stages: Path) -> None:
    for candidate, pipeline in final_pipelines(fitter, final).items():
        pipeline.save(pipeline_file(stages, *candidate))


def _open(workspace: Workspace, name: str, stage: str) -> tuple[Fitter, Cohort, list[Fold]]:
    """The ingested study, with the settings planned for this stage."""
    plan, folder = read_plan(workspace, name, stage), workspace.stages(name)
    cohort, study = load_cohort(folder / "cohort"), versioned(plan.study, folder)
    store = FolderStore(folder / "cohort", _cache(workspace, name), study.trusted())
    fitter = Fitter(
        store, cohort.design, study, plan.seed, read_plan(workspace, name, "features").code, plan.code
    )
    return fitter, cohort, training.study_folds(study, cohort, plan.seed)


def _cache(workspace: Workspace, name: str) -> Path:
    return workspace.private / "fits" / name


def _prune(cache: Path, started: int) -> None:
    """Keep what this training used, so that the cache does not grow with every retraining."""
    for path in cache.iterdir():
        if path.is_dir():
            shutil.rmtree(path)
        elif path.stat().st_mtime_ns < started:
            path.unlink()
