"""The register stage. It may run any number of times: equal results give one run and one version."""

import gzip
import json
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from mlflow import MlflowException
from mlflow.entities import Run

from oncoflow.files import fingerprint, write_json
from oncoflow.ingest.stored import load_cohort
from oncoflow.pipeline.changes import flat_settings, what_changed
from oncoflow.pipeline.digests import sample_digests
from oncoflow.pipeline.workspace import Workspace
from oncoflow.tracking import runs
from oncoflow.tracking.history import History
from oncoflow.tracking.registry import recipe_of
from oncoflow.tracking.store import Store


def register_study(workspace: Workspace, name: str) -> None:
    plan, registry = json.loads((workspace.stages(name) / "train.json").read_text()), workspace.registry(name)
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
        "decided": "promotion" in version.tags,
    }
    write_json(registered, workspace.private / "registered" / f"{name}.json")


def _log(workspace: Workspace, store: Store, name: str, plan: dict[str, Any]) -> Run:
    stages, results = workspace.stages(name), workspace.stages(name) / "results"
    summary = json.loads((stages / "summary" / "summary.json").read_text())
    candidates = [_candidate(row, stages) for row in summary["candidates"]]
    provenance = {"data_hash": fingerprint(plan["inputs"]), "code_version": plan["code"]}
    parameters = {
        **provenance,
        **flat_settings(plan),
        "samples": summary["samples"],
        "classes": ", ".join(summary["classes"]),
        "best": f"{candidates[0].model} on {candidates[0].feature_set}",
        **{key: plan["study"]["evaluation"][key] for key in ("folds", "repeats", "permutations", "group_by")},
    }
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_json({"name": name} | plan, folder / runs.RECIPE)
        write_json(sample_digests(load_cohort(stages / "cohort")), folder / runs.DIGESTS)
        (folder / runs.PREDICTIONS).write_bytes(gzip.compress((results / "predictions.csv").read_bytes()))
        record = runs.StudyRecord(
            study=name,
            fingerprint=fingerprint(plan),
            change=what_changed(_last_plan(store, name), plan),
            parameters=parameters,
            metrics=summary["metrics"] | {"auc": candidates[0].metrics["auc"]},
            tags=provenance
            | {
                "audit_warnings": " ".join(summary["warnings"])[:2000] or "none",
                "study_layers": " ".join(plan["study"]["layers"]),
            },
            # The report holds the figures.
            artifacts=[
                *folder.iterdir(),
                *(results / output for output in ("report.html", "leaderboard.csv", "markers.csv")),
            ],
            candidates=candidates,
        )
        return runs.log_study(store, record, workspace_id=workspace.id)


def _last_plan(store: Store, name: str) -> dict[str, Any] | None:
    # It only names the run, so files that were cleared away must not stop the stage.
    with suppress(MlflowException):
        if last := runs.finished_study(store, name):
            return recipe_of(store, last.info.run_id)
    return None


def _candidate(row: dict[str, Any], stages: Path) -> runs.Candidate:
    stem = f"{row['model']}.{row['feature_set']}"
    return runs.Candidate(
        **row, classifier=stages / "models" / f"{stem}.zip", artifacts=stages / "summary" / stem
    )
