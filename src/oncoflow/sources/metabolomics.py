"""Turning a downloaded metabolomics study into its entry in params.yaml."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from oncoflow.assays.layer_options import FileOptions
from oncoflow.errors import InputError, some, suggestion
from oncoflow.notices import collect_notices, notify
from oncoflow.sources.study_entry import Fetched, class_settings, enter_study, is_control
from oncoflow.tables.files.vocabulary import is_chemical_shift
from oncoflow.tables.matrices.matrix_files import read_matrix

_FEWEST_SUBJECTS = 5
# Concentrations and intensities span orders of magnitude; values that are already logged do not.
_SKEWED = 20


def label_column(sheet: pd.DataFrame, factors: dict[str, str], wanted: str | None) -> str:
    """The column of the factor asked for; by default the only one, or the only one with a control."""
    if wanted is not None:
        if factors.get(wanted, wanted) not in sheet:
            raise InputError(f"The study has no factor {wanted!r}. {suggestion(wanted, factors)}")
        return factors.get(wanted, wanted)
    varied = {
        name: column for name, column in factors.items() if 1 < sheet[column].nunique() <= len(sheet) / 2
    }
    controlled = [column for column in varied.values() if sheet[column].dropna().map(is_control).any()]
    for choices in (list(varied.values()), controlled):
        if len(choices) == 1:
            return choices[0]
    listed = "; ".join(
        f"{name!r} ({some(sheet[column].dropna().unique())})" for name, column in factors.items()
    )
    raise InputError(f"Say which factor holds the classes with --label. The study has: {listed or 'none'}.")


def patient_column(sheet: pd.DataFrame, column: str) -> str | None:
    """The column of subjects, if it ties samples together. Many depositors put a group or the study there."""
    subjects = sheet.get(column, pd.Series()).dropna()
    return column if subjects.nunique() >= _FEWEST_SUBJECTS and subjects.duplicated().any() else None


def enter_tables(
    workspace: Path,
    name: str,
    sheet: pd.DataFrame,
    *,
    samples: dict[str, Any],
    files: dict[str, Path],
    material: str,
) -> Fetched:
    """Add a study of the files that have values. `material` is the study's words for what was sampled."""
    columns = list(dict.fromkeys(filter(None, [samples["id"], samples["label"], samples["patient"]])))
    sheet = sheet[columns].dropna(subset=samples["id"]).drop_duplicates()
    ids = sheet[samples["id"]]
    if ids.duplicated().any():
        raise InputError(
            f"{samples['path']} gives {some(ids[ids.duplicated()].unique())} several labels or subjects. "
            "No study was added. Give another --label."
        )
    tables = _tables(files, ids.tolist())
    measured = {layer: ids.isin(values.index) for layer, values in tables.items()}
    patients = sheet[samples["patient"] or samples["id"]].where(pd.notna, ids)
    outcome, labels, kept = class_settings(sheet[samples["label"]], patients, measured, samples["positive"])
    layers = {layer: _layer(files[layer], tables[layer], material) for layer in kept}
    return enter_study(workspace, name, labels, samples=samples | outcome, layers=layers)


def _tables(files: dict[str, Path], samples: list[str]) -> dict[str, pd.DataFrame]:
    tables, faults = {}, []
    for name, path in files.items():
        try:
            with collect_notices():
                values = read_matrix(FileOptions(path=path), samples).dropna(how="all")
        except InputError as error:
            faults.append(str(error))
            continue
        if values.index.isin(samples).any():
            tables[name] = values
        else:
            faults.append(f"{path} has none of the study's samples, but {some(values.index)}.")
    if not tables:
        raise InputError(f"The study has no table of values that can be read. {' '.join(faults[:2])}")
    for fault in faults:
        notify(f"Left out of the study: {fault}")
    return tables


def _layer(path: Path, values: pd.DataFrame, material: str) -> dict[str, Any]:
    biofluids = set(re.findall("urine|serum|plasma", material.lower()))
    if len(biofluids) == 1 and values.columns.map(is_chemical_shift).to_numpy().mean() > 0.8:
        return {"kind": "nmr", "path": path, "biofluid": biofluids.pop()}
    numbers = values.to_numpy()[np.isfinite(values.to_numpy())]
    is_skewed = len(numbers) and numbers.min() >= 0 and numbers.max() > _SKEWED * np.median(numbers)
    return {"kind": "table", "path": path, "transform": "log" if is_skewed else "none"}
