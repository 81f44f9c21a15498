"""Reading a sample sheet: a table of its own, or the labels that a data file carries."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, takewhile
from pathlib import Path

import numpy as np
import pandas as pd

from oncoflow.errors import InputError, some
from oncoflow.notices import notify
from oncoflow.tables.files import binary, vocabulary
from oncoflow.tables.files.head import TableHead, read_head
from oncoflow.tables.files.source import GEO, MWTAB, Source, marks, records, source_of, wrapper_of
from oncoflow.tables.files.spelling import is_units, is_word, looks_numeric
from oncoflow.tables.files.streams import plain_name
from oncoflow.tables.sheets import cbioportal, isatab
from oncoflow.tables.sheets.text_table import read_text_table, table_under, text_frame

_EDGE_COLUMNS = 500
_FOOT_ROWS = 3


def read_sheet(path: str | Path, *, worksheet: str | None = None) -> pd.DataFrame:
    """A row for each sample. Every cell is stripped text, or NaN where it is missing.

    A column without a name is called `column N`, and columns that share one are numbered `NAME (N)`.
    """
    path = isatab.sample_file(Path(path))
    if cbioportal.is_study(path):
        return cbioportal.study_sheet(path)
    if plain_name(path).suffix.lower() in (*binary.PARQUET_SUFFIXES, binary.H5AD_SUFFIX):
        return read_text_table(path)
    source = source_of(path, worksheet)
    wrapper = wrapper_of(source)
    if wrapper == GEO:
        return _geo_samples(source)
    if wrapper == MWTAB:
        return _mwtab_samples(source)
    if (clinical := cbioportal.clinical_table(source)) is not None:
        return clinical
    head = read_head(source)
    if label_rows := _label_rows(head):
        width = len(head.header)
        rows = [(row + [""] * width)[:width] for row in [head.header, *label_rows]]
        columns = [row[1:] for row in rows]
        return text_frame([row[0] for row in rows], columns, where=source.where, style=head.style)
    sheet = _without_asides(table_under(head, _kept_columns(head).__contains__), path)
    if "Sample Name" in sheet:
        sheet = sheet.loc[:, ~sheet.columns.str.startswith(("Term Source REF", "Term Accession Number"))]
    if {"Sentrix_ID", "Sentrix_Position"} <= set(sheet) and "Basename" not in sheet:
        # minfi and SeSAMe name their samples so.
        sheet = sheet.assign(Basename=sheet["Sentrix_ID"] + "_" + sheet["Sentrix_Position"])
    return _one_row_per_sample(sheet, path) if gdc_columns(sheet) else sheet


def _kept_columns(head: TableHead) -> set[str]:
    """All of a sheet's columns; of a wide data file's, those near either edge and those that hold words."""
    header = head.header
    worded = [
        name for row in head.preview[:3] for name, cell in zip(header, row, strict=False) if is_word(cell)
    ]
    return {*header[:_EDGE_COLUMNS], *header[-_EDGE_COLUMNS:], *worded}


def _without_asides(sheet: pd.DataFrame, path: Path) -> pd.DataFrame:
    """Without a row of units under the header, and rows of totals."""
    firsts = sheet.iloc[:, 0]
    is_aside = np.zeros(len(sheet), bool)
    # Where the first column is not one of ids, 'average' may be a class.
    if firsts.dropna().is_unique:
        is_aside[-_FOOT_ROWS:] = (
            firsts.tail(_FOOT_ROWS).map(vocabulary.is_summary, na_action="ignore").eq(True)
        )
    top = sheet.iloc[0].dropna()
    is_aside[0] = (
        len(sheet) > 1
        and len(top) > 0
        and (all(map(is_units, top)) or top.iloc[0].lower() in ("unit", "units"))
    )
    if is_aside.any():
        notify(f"{path.name}: skipped {is_aside.sum()} row(s) of units or totals.")
    return sheet[~is_aside].reset_index(drop=True)


def _label_rows(head: TableHead) -> list[list[str]]:
    """The rows of classes under the header of a matrix with samples in columns, as MetaboAnalyst has it."""

    def is_labels(row: list[str]) -> bool:
        named = vocabulary.names_a_code(row[0]) or vocabulary.describes_samples(row[0])
        return not is_units(row[0]) and (named or 2 * sum(map(is_word, row[1:200])) > len(row[1:200]))

    labels = list(takewhile(is_labels, head.preview))
    below = [cell for row in head.preview[len(labels) :] for cell in row[1:200]]
    if not labels or len(head.header) < 4 or len(labels) > 20 or any(map(is_word, below[:1000])):
        return []
    # Below the labels of an ordinary sheet there may be blank cells, but no block of numbers.
    return labels if 2 * sum(map(looks_numeric, below)) > len(below) > 0 else []


def gdc_columns(sheet: pd.DataFrame) -> dict[str, str]:
    """A GDC sheet's columns by their plain names, however R has spelled them; empty for another table."""
    columns = {vocabulary.words_of(name): name for name in sheet.columns[:50]}
    return columns if {"file name", "sample id"} <= set(columns) else {}


def without_repeats(sheet: pd.DataFrame) -> pd.DataFrame:
    """The GDC writes 'X, X' for a file made from two aliquots of sample X."""
    return sheet.map(lambda cell: ", ".join(dict.fromkeys(cell.split(", "))), na_action="ignore")


def _one_row_per_sample(sheet: pd.DataFrame, path: Path) -> pd.DataFrame:
    """A GDC sheet has a row for each file, so a sample may have several."""
    sheet, ids = without_repeats(sheet), gdc_columns(sheet)["sample id"]
    repeated = sheet[ids].duplicated() & sheet[ids].notna()
    if repeated.any():
        notify(
            f"{path.name} lists several files for {some(sheet[ids][repeated].unique())}; each is one sample."
        )
    return sheet[~repeated].reset_index(drop=True)


def _preamble(source: Source, prefix: str, stop: str) -> Iterator[list[str]]:
    """The cells of the lines that start with `prefix`, above the table."""
    with source.lines() as lines:
        for number, line in enumerate(takewhile(lambda line: not marks(stop, line), lines)):
            if line.lstrip('"').startswith(prefix):
                separator = re.search(r"[\t,;]", line)
                delimiter = separator[0] if separator else "\t"
                yield from (row.cells for row in records(iter([line]), delimiter, source, number))


def _geo_samples(source: Source) -> pd.DataFrame:
    """The !Sample_ lines. Each characteristic becomes a column, whichever line a sample has it on."""
    lines = list(_preamble(source, "!Sample_", GEO.begin))
    accessions = next((cells[1:] for cells in lines if cells[0] == "!Sample_geo_accession"), None)
    if not accessions:
        raise InputError(
            f"{source.where} is a GEO series matrix without !Sample_geo_accession. Download it again."
        )
    entries = [
        [_geo_entry(cells[0], cells[at]) for cells in lines if at < len(cells) and cells[at]]
        for at, accession in enumerate(accessions, 1)
        if accession
    ]
    keys = {key.casefold() for channel, key, _ in chain.from_iterable(entries) if channel}
    in_both = {
        key
        for own in entries
        for key in {key for channel, key, _ in own if channel == "ch1"}
        & {key for channel, key, _ in own if channel == "ch2"}
    }

    def column(channel: str, key: str) -> str:
        if key == "geo_accession" or (channel == "ch2" and key in in_both):
            return f"{key}:{channel}" if channel else key
        # A depositor's `status` or `type` says more than GEO's own.
        return f"Sample_{key}" if not channel and key.casefold() in keys else key

    samples = []
    for own in entries:
        sample, seen = {"geo_accession": ""}, Counter[str]()
        for channel, key, value in own:
            name = column(channel, key)
            sample[f"{name}.{seen[name]}" if seen[name] else name] = value
            seen[name] += 1
        samples.append(sample)
    return _from_mappings(samples, source)


def _geo_entry(heading: str, cell: str) -> tuple[str, str, str]:
    """A characteristic's channel, key and value; no channel for one of GEO's own fields."""
    field = heading.removeprefix("!Sample_")
    key, colon, value = cell.partition(":")
    if colon and field.startswith("characteristics"):
        return "ch2" if field.endswith("ch2") else "ch1", key.strip(), value.strip()
    return "", field, cell


def _mwtab_samples(source: Source) -> pd.DataFrame:
    """The SUBJECT_SAMPLE_FACTORS lines: `sample`, `subject`, each factor, and any additional data."""
    samples = []
    for cells in _preamble(source, "SUBJECT_SAMPLE_FACTORS", MWTAB.begin):
        _, subject, sample, factors, additional, *_ = [*cells, "", "", "", ""]
        pairs = [factor.partition(":") for factor in factors.split("|")]
        pairs += [datum.partition("=") for datum in additional.split(";")]
        described = {key.strip(): value.strip() for key, _, value in pairs}
        described = {
            key: value for key, value in described.items() if key not in ("", "-", "sample", "subject")
        }
        samples.append({"sample": sample, "subject": "" if subject == "-" else subject, **described})
    if not samples:
        raise InputError(
            f"{source.where} is an mwTab file without SUBJECT_SAMPLE_FACTORS. Download it again."
        )
    return _from_mappings(samples, source)


def _from_mappings(samples: list[dict[str, str]], source: Source) -> pd.DataFrame:
    header = list(dict.fromkeys(chain.from_iterable(samples)))
    return text_frame(
        header, [[sample.get(name, "") for sample in samples] for name in header], where=source.where
    )
