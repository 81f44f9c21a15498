"""What the services share: where a cohort goes, and how it becomes a study in params.yaml."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from oncoflow.errors import InputError, some
from oncoflow.settings import checked_study_name
from oncoflow.tables.files.yaml_file import add_study, read_yaml

_CONTROL = re.compile(r"(?i)\b(controls?|ctrl|healthy|normal|benign)\b")


@dataclass(frozen=True)
class Fetched:
    """A study that was added to params.yaml, and how many samples each class has."""

    name: str
    study: dict[str, Any]
    classes: dict[str, int]


def cohort_folder(workspace: Path, service: str, name: str) -> Path:
    """The folder for a new study's files. The name is checked before anything is downloaded."""
    try:
        checked_study_name(name)
    except ValueError as error:
        raise InputError(f"{error} Give another --name.") from None
    params = workspace / "params.yaml"
    if params.exists() and name in (read_yaml(params).get("studies") or {}):
        raise InputError(
            f"params.yaml already has a study named {name!r}. Remove it, or give another --name."
        )
    return workspace / "data" / service / name


def enter_study(
    workspace: Path,
    name: str,
    labels: pd.Series,
    *,
    samples: Mapping[str, Any],
    layers: Mapping[str, Mapping[str, Any]],
    positive: str | None = None,
) -> Fetched:
    """Add the study, with paths from the workspace."""

    def section(settings: Mapping[str, Any]) -> dict[str, Any]:
        return {
            key: value.relative_to(workspace).as_posix() if isinstance(value, Path) else value
            for key, value in settings.items()
            if value is not None
        }

    study = {
        "samples": section({**samples, "label": labels.name, "positive": positive_class(labels, positive)}),
        "layers": {layer: section(settings) for layer, settings in layers.items()},
    }
    add_study(workspace / "params.yaml", name, study)
    return Fetched(
        name, study, {str(label): int(count) for label, count in sorted(labels.value_counts().items())}
    )


def positive_class(labels: pd.Series, positive: str | None) -> str | None:
    """Of two classes, the one asked for, or else the one that is no control."""
    classes = labels.value_counts().sort_index()
    if len(classes) < 2:
        raise InputError(f"{labels.name!r} has only the class {some(classes.index)}. Give another --label.")
    cases = [label for label in classes.index if not is_control(label)]
    if positive is None and len(classes) == 2 and len(cases) == 1:
        positive = cases[0]
    if len(classes) == 2 and positive not in classes:
        raise InputError(f"Say which class to detect with --positive: one of {some(classes.index)}.")
    if len(classes) > 2 and positive is not None:
        raise InputError(f"--positive is for two classes, but {labels.name!r} has {some(classes.index, 8)}.")
    return positive


def is_control(label: str) -> bool:
    return _CONTROL.search(label.replace("_", " ")) is not None
