"""The matrices that public archives and counting programs write, recognised by their headers."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath

import numpy as np

from oncoflow.errors import InputError, some
from oncoflow.notices import notify
from oncoflow.tables.files.spelling import NumberStyle, looks_numeric
from oncoflow.tables.files.vocabulary import words_of
from oncoflow.tables.matrices.folders import sample_name
from oncoflow.tables.matrices.grid import Grid
from oncoflow.tables.matrices.options import Axis
from oncoflow.tables.sheets.sheet import read_sheet

# Files of one sample: the column of ids, the column of values, and the column of names if there is one.
_ONE_SAMPLE = [
    ("gene_id", "unstranded", "gene_name"),  # GDC STAR
    ("gene", "unstranded", None),  # GDC STAR before data release 32
    ("gene_id", "expected_count", None),  # RSEM
    ("name", "numreads", None),  # Salmon
    ("target_id", "est_counts", None),  # kallisto
    ("composite element ref", "beta_value", None),  # GDC methylation before SeSAMe
]
_TCGA_QUANTITIES = ("beta_value", "raw_count", "raw_counts", "read_count", "normalized_count")
_FEATURE_COUNTS = ["geneid", "chr", "start", "end", "strand", "length"]
_NAME_COLUMNS = ("gene name", "gene symbol", "symbol", "hugo symbol", "hgnc symbol", "gene", "name")
_PEAK_TABLE_MISSING = -99
_MAF_NAME = "metabolite_identification"
_MAF_LAST = "smallmolecule_abundance_std_error_sub"
_MAF_KEYS = ("chemical_shift", "mass_to_charge", "retention_time")

# The columns that the formats below ask for by name, which must therefore be read as text.
NAMED_COLUMNS = {*(ids for ids, _, _ in _ONE_SAMPLE), "gene_name", "geneid", _MAF_NAME, *_MAF_KEYS}


@dataclass(frozen=True)
class Labelling:
    """How to take a grid: a label for each row and column, '' for those that the format says to skip.

    `names` gives features, by label, the names that people know them by. `numbers_repeats` keeps
    features of one label apart, in deposited studies, which their users cannot mend.
    """

    samples_in: Axis
    row_labels: list[str]
    column_labels: list[str]
    names: dict[str, str] = field(default_factory=dict)
    skipped_rows: tuple[int, ...] = ()
    missing_code: float | None = None
    numbers_repeats: bool = False


def plain_labelling(grid: Grid, samples_in: Axis, ids: int) -> Labelling:
    """The labelling for any table, given its orientation and its column of ids."""
    rows, columns, names = grid.column(ids), list(grid.header), {}
    columns[ids] = ""
    # An unnamed column before the ids holds row numbers.
    unnamed = (np.array(columns, object) == "") & (np.arange(len(columns)) > ids)
    unnamed[unnamed] = ~np.isnan(grid.numbers(np.ones(grid.height, bool), unnamed)).all(axis=0)
    if unnamed.any():
        raise InputError(
            f"{grid.where}: column {unnamed.argmax() + 1} holds numbers but has no name. Name it, or delete "
            "it."
        )
    if samples_in == "columns":
        columns = _with_detection_owners(columns)
        described = {words_of(columns[at]): at for at in grid.verbatim}
        for at in [described[name] for name in _NAME_COLUMNS if name in described][:1]:
            names = {label: name for label, name in zip(rows, grid.column(at), strict=True) if name != "NA"}
    # Chemical shifts are labels, but a spreadsheet respells them with the other numbers.
    features = columns if samples_in == "rows" else rows
    if looks_numeric(features[len(features) // 2]):
        style = NumberStyle("," if any("," in label for label in features[:100]) else ".")
        features[:] = map(style.respelled, features)
    return Labelling(samples_in, rows, columns, names)


def known_format(grid: Grid, path: Path, known: Collection[str]) -> Labelling | None:
    """The labelling for a format that says by itself where everything is."""
    header = [name.lower() for name in grid.header[:50]]
    if header[:4] == ["id", "filename", "md5", "size"]:
        raise InputError(f"{path} is a GDC manifest, which only lists files. Name the folder of downloads.")
    if not any(grid.header):
        return _headerless(grid, path, known)
    if header[0] == "hybridization ref":
        return _legacy_tcga(grid)
    if header[:6] == _FEATURE_COUNTS:
        return Labelling("columns", grid.column(0), [""] * 6 + _alignment_names(grid.header[6:], known))
    if _MAF_NAME in header and _MAF_LAST in header:
        return _metabolite_assignments(grid, header)
    for ids, values, names in _ONE_SAMPLE:
        if ids in header and values in header:
            labels = grid.column(header.index(ids))
            named = (
                dict(zip(labels, grid.column(header.index(names)), strict=True)) if names in header else {}
            )
            return _one_sample(grid, header.index(values), labels, sample_name(path, known), named)
    return None


def _one_sample(grid: Grid, column: int, labels: list[str], sample: str, names: dict[str, str]) -> Labelling:
    return Labelling(
        "columns", labels, [sample if at == column else "" for at in range(len(grid.header))], names
    )


def _headerless(grid: Grid, path: Path, known: Collection[str]) -> Labelling:
    """HTSeq and SeSAMe write two columns; STAR writes four, of which the unstranded counts come first."""
    labels = grid.column(0)
    if len(grid.header) != 2 and labels[0] != "N_unmapped":
        raise InputError(
            f"{path} starts with the values of {labels[0]!r}. Add a header that names the samples."
        )
    return _one_sample(grid, 1, labels, sample_name(path, known), {})


def _legacy_tcga(grid: Grid) -> Labelling | None:
    """A barcode over each of a sample's columns, and a second header that says what each holds."""
    quantities = [name.lower() for name in grid.row(0)]
    wanted = next((quantity for quantity in _TCGA_QUANTITIES if quantity in quantities), None)
    if wanted is None:
        return None
    samples = [
        name if quantity == wanted else "" for name, quantity in zip(grid.header, quantities, strict=True)
    ]
    return Labelling("columns", grid.column(0), samples, skipped_rows=(0,))


def _alignment_names(paths: list[str], known: Collection[str]) -> list[str]:
    """featureCounts heads each column with a path: the file names the sample, or else its folder does."""
    if not set(paths).isdisjoint(known):
        return paths
    files = [PurePosixPath(path.replace("\\", "/")) for path in paths]
    for names in ([sample_name(file, known) for file in files], [file.parent.name for file in files]):
        if len(set(names)) == len(paths):
            return names
    return paths


def _metabolite_assignments(grid: Grid, header: list[str]) -> Labelling:
    """An ISA-Tab MAF. Names repeat and may be blank, so the shift, or mass and retention time, are added."""
    names = grid.column(header.index(_MAF_NAME))
    keys = [grid.column(header.index(key)) for key in _MAF_KEYS if key in header]
    positions = [" ".join(filter(None, row)) for row in zip(*keys, strict=True)] or [""] * len(names)
    first = header.index(_MAF_LAST) + 1
    samples = [""] * first + grid.header[first:]
    if 2 * sum(".." in position for position in positions) > len(positions):
        # A bucket is listed once for each metabolite in it, with the same values.
        shared = defaultdict(list)
        for position, name in zip(positions, names, strict=True):
            shared[position or name].append(name)
        labels = [position or name for position, name in zip(positions, names, strict=True)]
        joined = {label: " / ".join(filter(None, names)) for label, names in shared.items()}
        return Labelling("columns", labels, samples, joined, numbers_repeats=True)
    counts = Counter(names)
    labels = [
        name if name and counts[name] == 1 else f"{name} {position}".strip() or "unknown"
        for name, position in zip(names, positions, strict=True)
    ]
    return Labelling("columns", labels, samples, dict(zip(labels, names, strict=True)), numbers_repeats=True)


def peak_table(path: Path) -> dict[str, str]:
    """The features of a Data and Peak workbook, and their names."""
    peaks = read_sheet(path, worksheet="Peak")
    if "Name" not in peaks:
        return {}
    peaks = peaks.dropna(subset="Name")
    return dict(zip(peaks["Name"], peaks.get("Label", peaks["Name"]).fillna(""), strict=True))


def with_peaks(labelling: Labelling, peaks: dict[str, str], grid: Grid) -> Labelling:
    """Only the columns that the Peak worksheet lists are features; the others often repeat the label."""
    if others := [label for label in labelling.column_labels if label and label not in peaks]:
        notify(
            f"{grid.name}: left out the columns that the Peak worksheet does not list: {some(others, 12)}."
        )
    listed = [label if label in peaks else "" for label in labelling.column_labels]
    return replace(labelling, column_labels=listed, names=peaks, missing_code=_PEAK_TABLE_MISSING)


def _with_detection_owners(header: list[str]) -> list[str]:
    """GEO's processed tables head every other column 'Detection Pval': name each after the one before it."""
    return [
        f"{header[at - 1]} Detection Pval"
        if at and re.fullmatch(r"(?i)detection[ ._]?p.{0,9}", name)
        else name
        for at, name in enumerate(header)
    ]
