"""A study in MLflow: a parent run, and a child for each model and feature set."""

import json
import math
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import mlflow
import pandas as pd
from mlflow.entities import Metric, Param, Run

from oncoflow.files import file_hash, fingerprint
from oncoflow.tracking.records import CandidateRecord
from oncoflow.tracking.requirements import requirements
from oncoflow.tracking.store import Store

PARENT = "mlflow.parentRunId"
RECIPE, DIGESTS, PREDICTIONS = "recipe.json", "sample_digests.json", "predictions.csv"
SHOWN = "shown_metrics"
_LONGEST_KEY, _LONGEST_VALUE = 250, 6000


class CandidateRun(NamedTuple):
    """A row of the leaderboard, the file of its pipeline, and the folder of its other artifacts."""

    record: CandidateRecord
    pipeline: Path
    artifacts: Path


@dataclass(frozen=True)
class StudyRun:
    """A finished study, best candidate first. Equal fingerprints mean equal data, settings and code.

    `change` says how it differs from the run before it. The candidates' runs repeat its `parameters`.
    """

    study: str
    fingerprint: str
    change: str
    parameters: dict[str, Any]
    metrics: dict[str, float]
    tags: dict[str, str]
    artifacts: list[Path]
    candidates: list[CandidateRun]


def finished_study(store: Store, study: str, mark: str | None = None) -> Run | None:
    """The latest parent run of a study, or the one with this fingerprint."""
    wanted = "tags.role = 'study' and status = 'FINISHED'"
    if mark:
        wanted += f" and tags.fingerprint = '{mark}'"
    return next(iter(store.client.search_runs([store.experiment(study)], wanted, max_results=1)), None)


def log_study(store: Store, record: StudyRun, *, workspace_id: str) -> Run:
    """Log the study's parent run and its children. Gives the parent."""
    client, experiment = store.client, store.experiment(record.study)
    shared = record.tags | {"study": record.study, "workspace": workspace_id}
    tags = shared | {"role": "study", "fingerprint": record.fingerprint}
    name = f"{record.study}: {record.change}"
    with open_run(
        store, experiment, name, tags=tags, parameters=record.parameters, metrics=record.metrics
    ) as parent:
        for path in record.artifacts:
            client.log_artifact(parent, str(path))
        # Logged worst first, because the UI lists the newest run on top.
        for candidate in reversed(record.candidates):
            best = candidate is record.candidates[0]
            _log_candidate(store, record, candidate, shared | {PARENT: parent, "best": str(best).lower()})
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
    with mlflow.start_run(run_id, nested=True):
        store.client.log_batch(
            run_id,
            metrics=[_metric(key, value) for key, value in metrics.items() if math.isfinite(value)],
            params=_params(parameters),
        )
        yield run_id


def best_child(store: Store, parent: Run) -> Run:
    wanted = f"tags.{PARENT} = '{parent.info.run_id}' and tags.best = 'true'"
    return store.client.search_runs(
        [parent.info.experiment_id], wanted, run_view_type=mlflow.entities.ViewType.ALL
    )[0]


def sibling(store: Store, parent: Run, model: str, feature_set: str) -> Run | None:
    """The run's child with this model and feature set, if it had one."""
    wanted = f"tags.{PARENT} = '{parent.info.run_id}' and tags.feature_set = '{feature_set}'"
    found = store.client.search_runs([parent.info.experiment_id], f"{wanted} and tags.model = '{model}'")
    return next(iter(found), None)


def model_id(store: Store, candidate: Run) -> str:
    return store.client.get_run(candidate.info.run_id).outputs.model_outputs[0].model_id


def predictions_of(store: Store, candidate: Run) -> pd.DataFrame:
    """A candidate's rows of its study's predictions.csv."""
    tags, texts = candidate.data.tags, ["sample", "label", "predicted"]
    with TemporaryDirectory() as scratch:
        table = pd.read_csv(
            store.client.download_artifacts(tags[PARENT], PREDICTIONS, scratch),
            dtype=dict.fromkeys([*texts, "model", "feature_set", "fold"], str),
            keep_default_na=False,
        )
    rows = table[(table["model"] == tags["model"]) & (table["feature_set"] == tags["feature_set"])]
    # The apostrophe that keeps a spreadsheet from running a cell is no part of the name.
    named = [key for key in texts if key in rows]
    return rows.assign(**{key: rows[key].str.replace(r"^'(?=\s*[=@+-])", "", regex=True) for key in named})


def digests_of(store: Store, parent: Run) -> dict[str, dict[str, str]]:
    """The digests of a run's samples. Early runs have none."""
    if DIGESTS not in _artifacts(store, parent.info.run_id):
        return {}
    with TemporaryDirectory() as scratch:
        return json.loads(
            Path(store.client.download_artifacts(parent.info.run_id, DIGESTS, scratch)).read_text()
        )


def shown_metrics(run: Run) -> dict[str, str]:
    """The columns and names of a run's leading metrics, the ranking one first."""
    # Runs of format 1 are all of classes, and do not say.
    of_classes = {"auc": "AUC", "accuracy": "Accuracy", "balanced_accuracy": "Balanced accuracy"}
    return json.loads(run.data.tags[SHOWN]) if SHOWN in run.data.tags else of_classes


def candidate_runs(store: Store, study: str) -> list[Run]:
    """The children of every finished run of a study, best first."""
    experiment = store.client.get_experiment_by_name(study)
    if experiment is None:
        return []
    wanted = "tags.role = 'candidate' and status = 'FINISHED'"
    latest_first = store.client.search_runs([experiment.experiment_id], wanted, max_results=5000)
    return sorted(latest_first, key=lambda run: -run.data.metrics.get(next(iter(shown_metrics(run))), 0))


def _artifacts(store: Store, run_id: str) -> list[str]:
    return [found.path for found in store.client.list_artifacts(run_id)]


def _log_candidate(store: Store, record: StudyRun, run: CandidateRun, tags: dict[str, str]) -> None:
    candidate, (metric, title) = run.record, next(iter(json.loads(tags[SHOWN]).items()))
    identity = {"model": candidate.model, "feature_set": candidate.feature_set}
    # The UI shows no metric until it is asked to, but always shows the name.
    name = f"{title} {candidate.metrics[metric]:.3f} "
    name += f"{candidate.model} on {candidate.feature_set} ({record.change})"
    tags = tags | identity | {"role": "candidate", "model_hash": file_hash(run.pipeline)}
    experiment, parameters = store.experiment(record.study), identity | candidate.parameters
    with open_run(store, experiment, name, tags=tags, parameters=parameters, metrics={}) as run_id:
        history = [
            _metric(f"tuning_loss.{view}", loss, step)
            for view, losses in candidate.losses.items()
            for step, loss in enumerate(losses)
        ]
        store.client.log_batch(run_id, metrics=history)
        store.client.log_artifacts(run_id, str(run.artifacts))
        model = mlflow.pyfunc.log_model(
            name=f"{candidate.model}-{candidate.feature_set}",
            loader_module="oncoflow",
            data_path=str(run.pipeline),
            pip_requirements=requirements(),
        )
        # Logged against the model too, so that the UI's list of models can be sorted by AUC.
        metrics = [_metric(key, value, model_id=model.model_id) for key, value in candidate.metrics.items()]
        # The study's settings come last, or MLflow would copy them all to the model.
        store.client.log_batch(
            run_id,
            metrics=[metric for metric in metrics if math.isfinite(metric.value)],
            params=_params(
                {key: value for key, value in record.parameters.items() if key not in candidate.parameters}
            ),
        )


def discard_unfinished(store: Store, study: str, workspace_id: str) -> None:
    """The caller holds the workspace's lock, so an unfinished study of this workspace is a dead one."""
    client, experiment = store.client, store.experiment(study)
    wanted = f"tags.workspace = '{workspace_id}' and tags.role = 'study' and status != 'FINISHED'"
    for parent in client.search_runs([experiment], wanted):
        for run in [*client.search_runs([experiment], f"tags.{PARENT} = '{parent.info.run_id}'"), parent]:
            client.set_terminated(run.info.run_id, "KILLED")
            client.delete_run(run.info.run_id)


def _metric(key: str, value: float, step: int = 0, model_id: str | None = None) -> Metric:
    return Metric(_key(key), float(value), int(time.time() * 1000), step, model_id=model_id)


def _params(parameters: dict[str, Any]) -> list[Param]:
    return [Param(_key(key), str(value)[:_LONGEST_VALUE]) for key, value in parameters.items()]


def _key(name: str) -> str:
    """Class names reach metric names, where MLflow allows few characters. Long ones stay distinct."""
    key = re.sub(r"[^\w. -]", lambda found: f"_{ord(found[0]):x}_", name.replace("[", ".").replace("]", ""))
    return key if len(key) <= _LONGEST_KEY else f"{key[:180]}_{fingerprint(name)[:8]}_{key[-40:]}"
