"""The archives' formats whose labels take more than a row in the table of exports."""

from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path

from oncoflow.errors import InputError, some
from oncoflow.notices import notify
from oncoflow.tables.matrices.grid import Grid
from oncoflow.tables.matrices.labelling import Labeller, Labelling
from oncoflow.tables.sheets.sheet import read_sheet

_TCGA_QUANTITIES = ("beta_value", "raw_count", "raw_counts", "read_count", "normalized_count")
_PEAK_TABLE_MISSING = -99
_MAF_NAME = "metabolite_identification"
_MAF_LAST = "smallmolecule_abundance_std_error_sub"
_MAF_KEYS = ("chemical_shift", "mass_to_charge", "retention_time")

# The columns that the formats below ask for by name, which must therefore be read as text.
NAMED_COLUMNS = {_MAF_NAME, *_MAF_KEYS}


def known_format(labeller: Labeller) -> Labelling | None:
    """The labelling for a format that says by itself where everything is."""
    grid, path = labeller.grid, labeller.path
    header = [name.lower() for name in grid.header[:50]]
    if header[:4] == ["id", "filename", "md5", "size"]:
        raise InputError(f"{path} is a GDC manifest, which only lists files. Name the folder of downloads.")
    if not any(grid.header):
        # HTSeq and SeSAMe write two columns; STAR writes four, of which the unstranded counts come first.
        if len(grid.header) != 2 and (first := grid.column(0)[0]) != "N_unmapped":
            raise InputError(
                f"{path} starts with the values of {first!r}. Add a header that names the samples."
            )
        return labeller.one_sample(1)
    if header[0] == "hybridization ref":
        return _legacy_tcga(grid)
    if _MAF_NAME in header and _MAF_LAST in header:
        return _metabolite_assignments(grid, header)
    return None


def _legacy_tcga(grid: Grid) -> Labelling | None:
    """A barcode over each of a sample's columns, and a second header that says what each holds."""
    quantities = [name.lower() for name in grid.row(0)]
    wanted = next((quantity for quantity in _TCGA_QUANTITIES if quantity in quantities), None)
    if wanted is None:
        return None
    samples = [
        name if quantity == wanted else "" for name, quantity in zip(grid.header, quantities, strict=True)
    ]
    return Labelling(grid, "columns", grid.column(0), samples, skipped_rows=(0,))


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
        return Labelling(grid, "columns", labels, samples, joined, repeats="number")
    counts = Counter(names)
    labels = [
        name if name and counts[name] == 1 else f"{name} {position}".strip() or "unknown"
        for name, position in zip(names, positions, strict=True)
    ]
    return Labelling(
        grid, "columns", labels, samples, dict(zip(labels, names, strict=True)), repeats="number"
    )


def peak_table(path: Path) -> dict[str, str]:
    """The features of a Data and Peak workbook, and their names."""
    peaks = read_sheet(path, worksheet="Peak")
    if "Name" not in peaks:
        return {}
    peaks = peaks.dropna(subset="Name")
    return dict(zip(peaks["Name"], peaks.get("Label", peaks["Name"]).fillna(""), strict=True))


def with_peaks(labelling: Labelling, peaks: dict[str, str]) -> Labelling:
    """Only the columns that the Peak worksheet lists are features; the others often repeat the label."""
    if others := [label for label in labelling.column_labels if label and label not in peaks]:
        notify(f"{labelling.grid.name}: the Peak worksheet does not list these columns: {some(others, 12)}.")
    listed = [label if label in peaks else "" for label in labelling.column_labels]
    return replace(labelling, column_labels=listed, names=peaks, missing_code=_PEAK_TABLE_MISSING)
