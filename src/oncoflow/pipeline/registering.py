"""The register stage. It may run any number of times: equal results give one run and one version."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from oncoflow.files import fingerprint, write_json
from oncoflow.pipeline.workspace import Workspace
from oncoflow.tracking.runs import RECIPE, Candidate, StudyRecord, log_study


def register_study(workspace: Workspace, name: str) -> None:
    stages, results = workspace.stages(name), workspace.results(name)
    plan = json.loads((stages / "train.json").read_text())
    summary = json.loads((stages / "summary" / "summary.json").read_text())
    candidates = [_candidate(row, stages) for row in summary["candidates"]]
    provenance = {"data_hash": fingerprint(plan["inputs"]), "code_version": plan["code"]}
    parameters = provenance | {
        "seed": plan["seed"],
        "samples": summary["samples"],
        "classes": ", ".join(summary["classes"]),
        "best": f"{candidates[0].model} on {candidates[0].feature_set}",
        **{key: plan["study"]["evaluation"][key] for key in ("folds", "repeats", "permutations", "group_by")},
    }
    with TemporaryDirectory() as scratch:
        write_json({"name": name} | plan, Path(scratch, RECIPE))
        outputs = ["report.html", "leaderboard.csv", "predictions.csv", "markers.csv", "figures"]
        record = StudyRecord(
            study=name,
            fingerprint=fingerprint(plan),
            parameters=parameters,
            metrics=summary["metrics"] | {"auc": candidates[0].metrics["auc"]},
            tags=provenance
            | {
                "audit_warnings": " ".join(summary["warnings"])[:2000] or "none",
                "study_layers": " ".join(plan["study"]["layers"]),
            },
            artifacts=[Path(scratch, RECIPE), *(results / output for output in outputs)],
            candidates=candidates,
        )
        registry = workspace.registry(name)
        parent = log_study(registry.store, record, workspace_id=workspace.id)
        version = registry.register(parent)
    registered = {
        "experiment_id": parent.info.experiment_id,
        "run_id": parent.info.run_id,
        "version": int(version.version),
        "decided": "promotion" in version.tags,
    }
    write_json(registered, workspace.private / "registered" / f"{name}.json")


def _candidate(row: dict[str, Any], stages: Path) -> Candidate:
    stem = f"{row['model']}.{row['feature_set']}"
    return Candidate(**row, classifier=stages / "models" / f"{stem}.zip", artifacts=stages / "summary" / stem)
