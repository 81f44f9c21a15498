"""What the services share: where a cohort goes, and how it becomes a study in params.yaml."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from oncoflow.errors import InputError, some
from oncoflow.notices import notify
from oncoflow.settings import checked_study_name
from oncoflow.statistics.folds import FEWEST_PATIENTS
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
) -> Fetched:
    """Add the study, with paths from the workspace. `labels` are those of the samples that it keeps."""

    def section(settings: Mapping[str, Any]) -> dict[str, Any]:
        return {
            key: value.relative_to(workspace).as_posix() if isinstance(value, Path) else value
            for key, value in settings.items()
            if value is not None
        }

    study = {
        "samples": section(samples),
        "layers": {layer: section(settings) for layer, settings in layers.items()},
    }
    add_study(workspace / "params.yaml", name, study)
    return Fetched(
        name, study, {str(label): int(count) for label, count in sorted(labels.value_counts().items())}
    )


def class_settings(
    labels: pd.Series, patients: pd.Series, layers: Mapping[str, pd.Series], positive: str | None
) -> tuple[dict[str, Any], pd.Series, list[str]]:
    """The keys of `samples` that give a study which can be run, the labels that it keeps, and its layers.

    `layers` says of each row whether a layer has it. The fullest layer settles the classes.
    """
    counts = pd.DataFrame(
        {name: patients.where(has).groupby(labels).nunique() for name, has in layers.items()}
    )
    enough = counts >= FEWEST_PATIENTS
    fullest = max(layers, key=lambda name: (enough[name].sum() > 1, counts[name][enough[name]].sum()))
    classes = counts.index[enough[fullest]].tolist()
    found = ", ".join(f"{label!r} ({count})" for label, count in counts[fullest].head(8).items())
    if len(classes) < 2:
        raise InputError(
            f"A study needs two classes with data for {FEWEST_PATIENTS} patients each, but {labels.name!r} "
            f"has {found or 'none'}. No study was added. Give another --label."
        )
    if rare := counts.index.difference(classes).tolist():
        notify(f"Left out the classes {some(rare)}, with data for fewer than {FEWEST_PATIENTS} patients.")
    kept = [name for name in layers if enough.loc[classes, name].all()]
    if sparse := [name for name in layers if name not in kept]:
        notify(f"Left out the layers {some(sparse)}, with fewer than {FEWEST_PATIENTS} patients of a class.")
    measured = pd.DataFrame({name: layers[name] for name in kept}).any(axis=1)
    labels = labels[measured & labels.isin(classes)]
    settings = {"label": labels.name, "positive": _positive_class(labels, positive)}
    return settings | {"classes": classes if rare else None}, labels, kept


def _positive_class(labels: pd.Series, positive: str | None) -> str | None:
    """Of two classes, the one asked for, or else the one that is no control."""
    classes = labels.value_counts().sort_index()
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
