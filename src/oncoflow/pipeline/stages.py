"""The stages of dvc.yaml. Each is imported when first needed, so a run with nothing to do stays quick."""

import os
import threading
from collections.abc import Callable
from contextlib import suppress
from pkgutil import resolve_name

from oncoflow.config.study import Params
from oncoflow.engine.workers import LocalJob, Workers, warm_up
from oncoflow.models.catalogue import TRAINED_BY
from oncoflow.pipeline.publishing import publish
from oncoflow.pipeline.workspace import Workspace

STAGES = {
    "plan": "plan:write_plans",
    "ingest": "fitting:ingest_study",
    "features": "fitting:call_markers",
    "train": "fitting:train_models",
    "evaluate": "stages:evaluate_models",
    "register": "stages:publish_and_register",
}
_ALWAYS_RUN = ("plan", "register")
_USE_WORKERS = ("features", "train", "evaluate")

# Studies run in threads. Stages that work in this process take turns: their libraries are not safe to
# import side by side, MLflow keeps state in globals, and one large file in memory at a time is enough.
_turn = threading.Lock()


def worker_imports(params: Params) -> list[str]:
    models = {model for study in params.studies.values() for model in study.models}
    return [
        "oncoflow.pipeline.evaluating",
        "optuna",
        *(TRAINED_BY[name] for name in models & TRAINED_BY.keys()),
    ]


def get_ready(params: Params) -> None:
    """Do the imports that training needs, here and for the workers."""
    _body("train")
    warm_up(worker_imports(params))


def run_stage(stage: str, workspace: Workspace, study: str, workers: Workers) -> None:
    if stage not in _ALWAYS_RUN:
        workers([])  # they do their imports while this process does its own
    with _turn:
        body = _body(stage)
        if stage not in _USE_WORKERS:
            body(workspace, study)
            return
    body(workspace, study, workers)


def evaluate_models(workspace: Workspace, study: str, workers: Workers) -> None:
    # As a job it has one thread, so its files are the same to the byte wherever it runs.
    written = workers([LocalJob(_write_results, workspace, study)])
    # MLflow is needed next, and takes as long to open as a report does to draw. If it cannot be opened,
    # the user still gets the report, and the next stage says why.
    if not os.environ.get("MLFLOW_TRACKING_URI"):
        with _turn, suppress(Exception):
            workspace.registry(study).aliases()
    list(written)


def publish_and_register(workspace: Workspace, study: str) -> None:
    # In this order, so that the user gets the report even if MLflow cannot be opened.
    publish(workspace.stages(study) / "results", workspace.results(study))
    from oncoflow.pipeline.registering import register_study

    register_study(workspace, study)


def _write_results(workspace: Workspace, study: str) -> None:
    from oncoflow.pipeline.evaluating import evaluate_stage

    evaluate_stage(workspace, study)


def _body(stage: str) -> Callable[..., None]:
    return resolve_name(f"oncoflow.pipeline.{STAGES[stage]}")
