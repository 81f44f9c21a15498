"""cBioPortal's clinical files: one of samples and one of patients, each under four lines of comment."""

from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

import pandas as pd

from oncoflow.errors import InputError, some
from oncoflow.tables.files import limits
from oncoflow.tables.files.head import read_head
from oncoflow.tables.files.source import Source, source_of
from oncoflow.tables.sheets.text_table import table_under

_PATIENT, _SAMPLE = "PATIENT_ID", "SAMPLE_ID"
# Display names, descriptions, types and priorities; older files also say whose attribute each is.
_MOST_COMMENTS = 10


def clinical_table(source: Source) -> pd.DataFrame | None:
    """A clinical file under its attribute ids; None for a table without its comment lines."""
    with source.lines() as lines:
        top = list(islice(lines, _MOST_COMMENTS + 1))
        comments = next((at for at, line in enumerate(top) if not line.lstrip('"').startswith("#")), 0)
        if not comments or {_PATIENT, _SAMPLE}.isdisjoint(top[comments].replace('"', "").split()):
            return None
        # The comments have a cell for each column, so any of them could pass for the header.
        content = "".join(chain("\n" * comments, top[comments:], islice(lines, limits.SHEET_LINES)))
    return table_under(read_head(replace(source, content=content)))


def is_study(folder: Path) -> bool:
    return bool(_files(folder, "sample"))


def study_sheet(folder: Path) -> pd.DataFrame:
    """A study's samples, each with the attributes of its patient."""
    samples = _table(folder, "sample")
    if not _files(folder, "patient"):
        return samples
    patients = _table(folder, "patient").dropna(subset=_PATIENT).drop_duplicates().set_index(_PATIENT)
    if patients.index.has_duplicates:
        raise InputError(
            f"{folder}: the patient file has rows that disagree for "
            f"{some(patients.index[patients.index.duplicated()])}. Keep one row for each patient."
        )
    return samples.join(patients, on=_PATIENT, rsuffix=" (patient)")


def _files(folder: Path, level: str) -> list[Path]:
    return sorted(folder.glob(f"data_*clinical*_{level}.txt"))


def _table(folder: Path, level: str) -> pd.DataFrame:
    path, *others = _files(folder, level)
    if others:
        names = some(file.name for file in [path, *others])
        raise InputError(f"{folder} has several {level} files ({names}). Name one, or move the others out.")
    source = source_of(path, None)
    table = clinical_table(source)
    table = table_under(read_head(source)) if table is None else table
    if _PATIENT not in table:
        raise InputError(f"{path} has no column {_PATIENT}, which cBioPortal requires. Download it again.")
    return table
