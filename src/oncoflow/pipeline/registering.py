"""The register stage. It may run any number of times: equal results give one run and one version."""

import json
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from mlflow import MlflowException
from mlflow.entities import Run

from oncoflow.files import fingerprint, write_json
from oncoflow.pipeline.changes import flat_settings, what_changed
from oncoflow.pipeline.plan import pipeline_file
from oncoflow.pipeline.run_record import RunRecord
from oncoflow.pipeline.sharing import share_with_dvc
from oncoflow.pipeline.workspace import Workspace
from oncoflow.tracking import runs
from oncoflow.tracking.history import History
from oncoflow.tracking.registry import recipe_of
from oncoflow.tracking.store import Store


def register_study(workspace: Workspace, name: str) -> None:
    plan, registry = (
        json.loads((workspace.stages(name) / "evaluate.json").read_text()),
        workspace.registry(name),
    )
    store = registry.store
    runs.discard_unfinished(store, name, workspace.id)
    parent = runs.finished_study(store, name, fingerprint(plan)) or _log(workspace, store, name, plan)
    if registry.versions():
        # A champion chosen in the UI was chosen over the challenger of that time, not over the next one.
        History(registry)
    version = registry.register(parent)
    registered = {
        "experiment_id": parent.info.experiment_id,
        "run_id": parent.info.run_id,
        "version": int(version.version),
    }
    write_json(registered, workspace.private / "registered" / f"{name}.json")


def _log(workspace: Workspace, store: Store, name: str, recipe: dict[str, Any]) -> Run:
    stages = workspace.stages(name)
    record = RunRecord.read(stages)
    provenance = {"data_hash": fingerprint(recipe["inputs"]), "code_version": recipe["code"]}
    parameters = {
        **provenance,
        **flat_settings(recipe),
        "samples": record.samples,
        **record.predicted,
        "best": f"{record.candidates[0].model} on {record.candidates[0].feature_set}",
        **{
            key: recipe["study"]["evaluation"][key]
            for key in ("folds", "repeats", "permutations", "group_by")
        },
    }
    tags = {
        "audit_warnings": " ".join(record.warnings)[:2000] or "none",
        "study_layers": " ".join(recipe["study"]["layers"]),
        runs.SHOWN: json.dumps(record.shown),
    }
    # The report holds the figures.
    results = [
        stages / "results" / file
        for file in ("report.html", "leaderboard.csv", "markers.csv", runs.PREDICTIONS)
    ]
    results += [*stages.glob("results/panel.*"), *stages.glob("results/tables/cohorts.csv")]
    with TemporaryDirectory() as scratch:
        write_json({"name": name} | recipe, Path(scratch, runs.RECIPE))
        study = runs.StudyRun(
            study=name,
            fingerprint=fingerprint(recipe),
            change=what_changed(_last_recipe(store, name), recipe),
            parameters=parameters,
            metrics=record.metrics,
            tags=provenance | tags,
            artifacts=[Path(scratch, runs.RECIPE), stages / "summary" / runs.DIGESTS, *results],
            candidates=[
                runs.CandidateRun(
                    row,
                    pipeline_file(stages, row.model, row.feature_set),
                    stages / "summary" / f"{row.model}.{row.feature_set}",
                )
                for row in record.candidates
            ],
        )
        started, parent = time.time(), runs.log_study(store, study, workspace_id=workspace.id)
    share_with_dvc(workspace.root, store.artifacts / name, since=started - 1)
    return parent


def _last_recipe(store: Store, name: str) -> dict[str, Any] | None:
    # It only names the run, so files that were cleared away must not stop the stage.
    with suppress(MlflowException):
        if last := runs.finished_study(store, name):
            return recipe_of(store, last.info.run_id)
    return None
