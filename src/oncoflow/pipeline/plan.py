"""The first stage: what each later stage depends on, written as small files for DVC to watch.

Later stages read their settings from these files, never from params.yaml, so editing it during a run
cannot leave a result filed under the wrong settings.
"""

from pathlib import Path
from typing import Any

from pydantic import BaseModel

from oncoflow.config.study import Study
from oncoflow.errors import InputError, suggestion
from oncoflow.files import fingerprint, write_json
from oncoflow.models.catalogue import TRAINED_BY
from oncoflow.pipeline.hashing import files_in, remembered_hashes
from oncoflow.pipeline.workspace import Workspace
from oncoflow.provenance import code_version, outside_code


class StagePlan(BaseModel):
    """A study cut down to what one stage reads, and a name for the code that the stage runs.

    `inputs` maps each file's stored name to its hash. The evaluate stage's plan is a run's recipe.json.
    """

    study: Study
    seed: int = 0
    inputs: dict[str, str]
    code: str


def write_plans(workspace: Workspace, name: str) -> None:
    for stage, plan in plans_of(workspace, name).items():
        write_json(plan, workspace.stages(name) / f"{stage}.json")


def plans_of(workspace: Workspace, name: str) -> dict[str, dict[str, Any]]:
    params = workspace.params([name])
    study = params.studies[name]
    full = study.model_dump(mode="json", exclude_none=True, exclude={"promotion", "schedule"})
    full["scoring"] = study.scoring.model_dump(mode="json", exclude_none=True, exclude={"inbox", "schedule"})
    # With their empty keys, which would otherwise take the study's values.
    full["cohorts"] = study.model_dump(mode="json", include={"cohorts"})["cohorts"]
    as_read = {
        layer: options.model_dump(
            mode="json", exclude_none=True, exclude=set(options.feature_keys - options.paths().keys())
        )
        for layer, options in study.layers.items()
    }
    views = {layer: [f"{layer}.{view}" for view in views] for layer, views in study.layers_in_use().items()}
    folds = {key: full["evaluation"][key] for key in ("folds", "repeats", "group_by")}
    sections = {
        "ingest": {"samples": full["samples"], "layers": as_read, "cohorts": full["cohorts"]},
        "features": {
            "samples": full["samples"],
            "layers": full["layers"],
            "cohorts": full["cohorts"],
            "feature_sets": views,
            "evaluation": folds,
        },
        "train": {key: value for key, value in full.items() if key != "audit"},
        "evaluate": full,
    }
    inputs, plans = input_hashes(workspace, name, study), {}
    for stage, section in sections.items():
        seed = {} if stage == "ingest" else {"seed": params.seed}
        plans[stage] = {"study": section, **seed, "inputs": inputs, "code": stage_code(stage, study)}
    return plans


def read_plan(workspace: Workspace, name: str, stage: str) -> StagePlan:
    return StagePlan.model_validate_json((workspace.stages(name) / f"{stage}.json").read_bytes())


def stage_code(stage: str, study: Study) -> str:
    """Ours, and that of whatever the study brings in: its own models, other packages, torch."""
    trains = stage in ("train", "evaluate")
    modules = study.outside_modules(models=trains) | (
        {"torch"} if trains and TRAINED_BY.keys() & study.models else set()
    )
    ours = code_version(None if stage == "evaluate" else stage)
    return f"{ours}.{fingerprint(outside_code(modules))[:6]}" if modules else ours


def stored_name(key: str, path: Path) -> Path:
    """Where an input lies among the versioned copies. It keeps its name, which tells its format."""
    return Path(key, path.name)


def versioned(study: Study, stages: Path) -> Study:
    """The study, reading whatever it reads from the versioned copies."""
    return study.with_paths(lambda key, path: stages / "inputs" / stored_name(key, path))


def pipeline_file(stages: Path, model: str, feature_set: str) -> Path:
    return stages / "models" / f"{model}.{feature_set}.zip"


def input_files(workspace: Workspace, study: Study) -> dict[str, Path]:
    """Every file that the study reads, by its stored name."""
    files: dict[str, Path] = {}
    for key, path in study.within(workspace.root).input_paths().items():
        if not path.exists():
            beside = [other.name for other in path.parent.iterdir()] if path.parent.is_dir() else []
            hint = suggestion(path.name, beside) if beside else "Paths are taken from the workspace."
            raise InputError(f"{key}: {study.input_paths()[key]} does not exist. {hint}")
        if workspace.root.is_relative_to(path.resolve()):
            raise InputError(f"{key}: {path} holds the workspace itself. Give the data a folder of its own.")
        files |= {(stored_name(key, path) / inner).as_posix(): path / inner for inner in files_in(path)}
    return files


def input_hashes(workspace: Workspace, name: str, study: Study) -> dict[str, str]:
    with remembered_hashes(workspace.private / "hashes" / f"{name}.json") as hash_of:
        return {stored: hash_of(path) for stored, path in input_files(workspace, study).items()}
