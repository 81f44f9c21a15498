"""A study in MLflow: a parent run, and a child for each model and feature set."""

import math
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import mlflow
from mlflow.entities import Metric, Param, Run

from oncoflow.files import file_hash
from oncoflow.tracking.store import Store

PARENT = "mlflow.parentRunId"
RECIPE = "recipe.json"

# Not oncoflow itself: a package index would answer to that name with a stranger's package.
_LIBRARIES = ("numpy", "pandas", "scipy", "scikit-learn", "numba", "torch")


@dataclass(frozen=True)
class Candidate:
    """One row of the leaderboard. `losses` is the final search's loss by trial, for each view."""

    model: str
    feature_set: str
    parameters: dict[str, Any]
    metrics: dict[str, float]
    losses: dict[str, list[float]]
    classifier: Path
    artifacts: Path


@dataclass(frozen=True)
class StudyRecord:
    """A finished study, best candidate first. Equal fingerprints mean equal data, settings and code."""

    study: str
    fingerprint: str
    parameters: dict[str, Any]
    metrics: dict[str, float]
    tags: dict[str, str]
    artifacts: list[Path]
    candidates: list[Candidate]


def log_study(store: Store, record: StudyRecord, *, workspace_id: str) -> Run:
    """The study's parent run, logged unless an equal one already is."""
    client, experiment = store.client, store.experiment(record.study)
    _discard_unfinished(store, experiment, workspace_id)
    same = client.search_runs(
        [experiment], f"tags.fingerprint = '{record.fingerprint}' and status = 'FINISHED'"
    )
    if same:
        return same[0]
    shared = record.tags | {"study": record.study, "workspace": workspace_id}
    tags = shared | {"role": "study", "fingerprint": record.fingerprint}
    name = f"{record.study} {record.fingerprint[:6]}"
    with open_run(
        store, experiment, name, tags=tags, parameters=record.parameters, metrics=record.metrics
    ) as parent:
        for path in record.artifacts:
            if path.is_dir():
                client.log_artifacts(parent, str(path), path.name)
            else:
                client.log_artifact(parent, str(path))
        # Logged worst first, because the UI lists the newest run on top.
        for candidate in reversed(record.candidates):
            best = candidate is record.candidates[0]
            _log_candidate(store, experiment, candidate, shared | {PARENT: parent, "best": str(best).lower()})
    return client.get_run(parent)


@contextmanager
def open_run(
    store: Store,
    experiment: str,
    name: str,
    *,
    tags: dict[str, str],
    parameters: dict[str, Any],
    metrics: dict[str, float],
) -> Iterator[str]:
    """A run with these values logged. It ends as finished only if the block succeeds."""
    run_id = store.client.create_run(experiment, tags=tags, run_name=name).info.run_id
    store.client.log_batch(
        run_id,
        metrics=[_metric(key, value) for key, value in metrics.items() if math.isfinite(value)],
        params=[Param(_key(key), str(value)) for key, value in parameters.items()],
    )
    with mlflow.start_run(run_id, nested=True):
        yield run_id


def best_child(store: Store, parent: Run) -> Run:
    wanted = f"tags.{PARENT} = '{parent.info.run_id}' and tags.best = 'true'"
    return store.client.search_runs(
        [parent.info.experiment_id], wanted, run_view_type=mlflow.entities.ViewType.ALL
    )[0]


def candidate_runs(store: Store, study: str) -> list[Run]:
    """The children of every finished run of a study, best AUC first."""
    experiment = store.client.get_experiment_by_name(study)
    if experiment is None:
        return []
    return store.client.search_runs(
        [experiment.experiment_id],
        "tags.role = 'candidate' and status = 'FINISHED'",
        order_by=["metrics.auc DESC", "start_time DESC"],
        max_results=5000,
    )


def _log_candidate(store: Store, experiment: str, candidate: Candidate, tags: dict[str, str]) -> None:
    identity = {"model": candidate.model, "feature_set": candidate.feature_set}
    tags = tags | identity | {"role": "candidate", "model_hash": file_hash(candidate.classifier)}
    # The UI shows no metric until it is asked to, but always shows the name.
    name = f"AUC {candidate.metrics['auc']:.3f} {candidate.model} on {candidate.feature_set}"
    parameters = identity | {key: tags[key] for key in ("data_hash", "code_version")} | candidate.parameters
    with open_run(store, experiment, name, tags=tags, parameters=parameters, metrics={}) as run_id:
        history = [
            _metric(f"tuning_loss.{view}", loss, step)
            for view, losses in candidate.losses.items()
            for step, loss in enumerate(losses)
        ]
        store.client.log_batch(run_id, metrics=history)
        store.client.log_artifacts(run_id, str(candidate.artifacts))
        model = mlflow.pyfunc.log_model(
            name=f"{candidate.model}-{candidate.feature_set}",
            loader_module="oncoflow",
            data_path=str(candidate.classifier),
            pip_requirements=[f"{library}>={version(library).partition('+')[0]}" for library in _LIBRARIES],
        )
        # Logged against the model too, so that the UI's list of models can be sorted by AUC.
        metrics = [_metric(key, value, model_id=model.model_id) for key, value in candidate.metrics.items()]
        store.client.log_batch(run_id, metrics=[metric for metric in metrics if math.isfinite(metric.value)])


def _discard_unfinished(store: Store, experiment: str, workspace_id: str) -> None:
    """The caller holds the workspace's lock, so an unfinished study of this workspace is a dead one."""
    client = store.client
    wanted = f"tags.workspace = '{workspace_id}' and tags.role = 'study' and status != 'FINISHED'"
    for parent in client.search_runs([experiment], wanted):
        for run in [*client.search_runs([experiment], f"tags.{PARENT} = '{parent.info.run_id}'"), parent]:
            client.set_terminated(run.info.run_id, "KILLED")
            client.delete_run(run.info.run_id)


def _metric(key: str, value: float, step: int = 0, model_id: str | None = None) -> Metric:
    return Metric(_key(key), float(value), int(time.time() * 1000), step, model_id=model_id)


def _key(name: str) -> str:
    """Class names reach metric names, where MLflow allows few characters."""
    return re.sub(r"[^\w. -]", lambda found: f"_{ord(found[0]):x}_", name.replace("[", ".").replace("]", ""))[
        :250
    ]
