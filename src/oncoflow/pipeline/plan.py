"""The first stage: what each later stage depends on, written as small files for DVC to watch.

Later stages read their settings from these files, never from params.yaml, so editing it during a run
cannot leave a result filed under the wrong settings.
"""

import json
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import oncoflow
from oncoflow.errors import InputError, suggestion
from oncoflow.files import file_hash, fingerprint, write_json
from oncoflow.pipeline.workspace import Workspace
from oncoflow.study import Study

_LIBRARIES = ("numpy", "pandas", "scipy", "scikit-learn", "numba", "torch", "optuna")


@dataclass(frozen=True)
class Plan:
    """A study cut down to what one stage reads. `inputs` maps each file's stored name to its hash."""

    study: Study
    seed: int
    inputs: dict[str, str]


def write_plans(workspace: Workspace, name: str) -> None:
    params = workspace.params([name])
    study = params.studies[name]
    full = study.model_dump(mode="json", exclude_none=True)
    as_read = {
        layer: options.model_dump(
            mode="json", exclude_none=True, exclude=set(options.feature_keys - options.paths().keys())
        )
        for layer, options in study.layers.items()
    }
    views = {layer: [f"{layer}.{view}" for view in views] for layer, views in study.layers_in_use().items()}
    folds = {key: full["evaluation"][key] for key in ("folds", "repeats", "group_by")}
    trained = {key: value for key, value in full.items() if key not in ("promotion", "schedule")}
    inputs = input_hashes(workspace, name, study)
    plans: dict[str, dict[str, Any]] = {
        "ingest": {"study": {"samples": full["samples"], "layers": as_read}},
        "features": {
            "study": {
                "samples": full["samples"],
                "layers": full["layers"],
                "feature_sets": views,
                "evaluation": folds,
            },
            "seed": params.seed,
        },
        "train": {
            "study": trained | {"scoring": {"min_coverage": study.scoring.min_coverage}},
            "seed": params.seed,
        },
    }
    for stage, plan in plans.items():
        write_json(
            plan | {"inputs": inputs, "code": code_version()}, workspace.stages(name) / f"{stage}.json"
        )


def read_plan(workspace: Workspace, name: str, stage: str) -> Plan:
    plan = json.loads((workspace.stages(name) / f"{stage}.json").read_text())
    return Plan(Study.model_validate(plan["study"]), plan.get("seed", 0), plan["inputs"])


def stored_name(key: str, path: Path) -> Path:
    """Where an input lies among the versioned copies. It keeps its name, which tells its format."""
    return Path(key, path.name)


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


def files_in(path: Path) -> list[Path]:
    """The files of a folder, relative to it, hidden ones aside. For a file, the empty path."""
    if path.is_file():
        return [Path()]
    return sorted(
        inner
        for entry in path.iterdir()
        if not entry.name.startswith(".") and entry.exists()
        for inner in (Path(entry.name, deeper) for deeper in files_in(entry))
    )


def input_hashes(workspace: Workspace, name: str, study: Study) -> dict[str, str]:
    """A file is hashed again only when it has been touched: no edit can keep its ctime."""
    memo = workspace.private / "hashes" / f"{name}.json"
    known = json.loads(memo.read_text()) if memo.exists() else {}
    hashes, seen = {}, {}
    for stored, path in input_files(workspace, study).items():
        status = path.stat()
        stamp = f"{status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {path}"
        hashes[stored] = seen[stamp] = known.get(stamp) or file_hash(path)
    if seen != known:
        write_json(seen, memo)
    return hashes


@cache
def library_versions() -> dict[str, str]:
    return {library: version(library) for library in _LIBRARIES}


@cache
def code_version() -> str:
    """The release, and a hash of the installed source and of the numerical libraries' versions."""
    package = Path(oncoflow.__file__).parent
    sources = sorted(path for path in package.rglob("*.*") if path.suffix in (".py", ".tsv", ".html", ".css"))
    # The flows lie inside the package only once it is installed from a wheel.
    hashes = [
        file_hash(path) for path in sources if path.relative_to(package).parts[0] not in ("cli", "flows")
    ]
    return f"{oncoflow.__version__}+{fingerprint(hashes, library_versions())[:10]}"
