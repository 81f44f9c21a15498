"""Reading a matrix of measurements from any file, or from a folder with a file for each sample."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from oncoflow.errors import InputError, some
from oncoflow.notices import collect_notices, notify
from oncoflow.tables import binary, formats, isatab, limits
from oncoflow.tables.archives import is_archive, unpacked
from oncoflow.tables.delimited import read_grid
from oncoflow.tables.folders import data_files, sample_files
from oncoflow.tables.formats import Plan
from oncoflow.tables.grid import Grid
from oncoflow.tables.layout import GEO, MWTAB, Section, find_layout, source_of
from oncoflow.tables.orientation import Axis, id_candidates, orient
from oncoflow.tables.selection import select
from oncoflow.tables.streams import plain_name
from oncoflow.tables.vocabulary import words_of
from oncoflow.tables.workbook import worksheet_names

if TYPE_CHECKING:
    from oncoflow.assays.layer_options import FileOptions

_MONTH = "(?:Jan|Feb|Mar|Mrz|Mär|Apr|May|Jun|Jul|Aug|Sep|Sept|Oct|Okt|Nov|Dec|Dez)"
_DATE = rf"\d\d?[-. ]+{_MONTH}(?:[-. ]\d+)?|{_MONTH}[- ]\d\d|\d{{4}}-\d\d-\d\d(?: 00:00:00)?|\d\d?[/.]\d\d?[/.]\d{{4}}"
_NAME_COLUMNS = (
    "gene name",
    "gene symbol",
    "symbol",
    "hugo symbol",
    "hgnc symbol",
    "gene",
    "name",
    "description",
)
_PEAK_TABLE_MISSING = -99


@dataclass(frozen=True)
class Matrix:
    """Samples by features, and the names that the file gives to features beside their ids."""

    values: pd.DataFrame
    names: dict[str, str]
    where: str

    def locate(self, faulty: np.ndarray) -> str:
        """The first of the cells that a mask marks, in words."""
        row, column = np.unravel_index(np.argmax(faulty), faulty.shape)
        sample, feature = self.values.index[row], self.values.columns[column]
        return f"{self.values.iat[row, column]:g} for {feature!r} in sample {sample!r}"

    def annotation(self) -> pd.DataFrame | None:
        """The column `name` for every feature, if the file names any."""
        features = self.values.columns
        if not any(self.names.values()):
            return None
        return pd.DataFrame(
            {"name": [self.names.get(feature) or feature for feature in features]}, index=features
        )


def read_matrix(
    options: FileOptions, samples: Collection[str] | None, *, dtype: type = np.float64, usually: Axis = "rows"
) -> pd.DataFrame:
    """Samples by features, with the file's own ids on both axes, and NaN for missing values.

    The known ids in `samples` settle the orientation. Failing that the file's labels do, and failing
    that, where this assay's samples `usually` are.
    """
    return checked(read_unchecked(options, samples, dtype=dtype, usually=usually)).values


def read_unchecked(
    options: FileOptions, samples: Collection[str] | None, *, dtype: type, usually: Axis
) -> Matrix:
    """The matrix with any repeated features and infinite values, for assays that have a rule for them."""
    known = frozenset(() if samples is None else samples)
    try:
        if options.path.is_dir() or is_archive(options.path):
            with unpacked(options.path) as folder:
                return replace(_read_folder(folder, options, known, dtype, usually), where=str(options.path))
        return _read_file(options.path, options, known, dtype, usually)
    except MemoryError:
        raise InputError(
            f"{options.path} does not fit in memory. Subset it, or use a larger machine."
        ) from None


def checked(matrix: Matrix) -> Matrix:
    """Refuse features that have become dates or that repeat with other values, and infinite values."""
    values, where = matrix.values, matrix.where
    dates = values.columns[values.columns.astype("string[pyarrow]").str.fullmatch(_DATE).to_numpy(bool)]
    if len(dates):
        raise InputError(
            f"{where}: the features {some(dates, 6)} are dates. A spreadsheet does that to genes such as MARCH1 and "
            "SEPT2, and it cannot be undone. Export the table again from its source, or list them under `ignore`."
        )
    matrix = replace(matrix, values=_without_copies(values, where))
    features = matrix.values.columns
    if features.has_duplicates:
        raise InputError(
            f"{where}: the features {some(features[features.duplicated()].unique(), 6)} occur more than "
            "once, with different values. Use unique ids, merge them yourself, or list them under `ignore`."
        )
    infinite = np.isinf(matrix.values.to_numpy())
    if infinite.any():
        raise InputError(
            f"{where} has {infinite.sum()} infinite values, such as {matrix.locate(infinite)}. That is usually "
            "the log of zero: give the values before the log, or add 1 before taking it."
        )
    return matrix


def _without_copies(values: pd.DataFrame, where: str) -> pd.DataFrame:
    """One of each set of features that agree in label and in every value."""
    if not values.columns.has_duplicates:
        return values
    is_copy = values.columns.duplicated(keep=False)
    repeated = values.loc[:, is_copy]
    is_copy[is_copy] = pd.DataFrame(repeated.to_numpy().T).assign(label=repeated.columns).duplicated()
    if is_copy.any():
        notify(
            f"{Path(where).name}: dropped {is_copy.sum()} identical copies of {some(values.columns[is_copy].unique())}."
        )
    return values.loc[:, ~is_copy]


def _numbered(values: pd.DataFrame, where: str) -> pd.DataFrame:
    labels = values.columns.to_series()
    ranks = labels.groupby(level=0).cumcount()
    if ranks.any():
        notify(f"{Path(where).name}: features that share a name were numbered: {some(labels[ranks == 1])}.")
    return values.set_axis(
        [f"{label} ({rank + 1})" if rank else label for label, rank in zip(labels, ranks, strict=True)],
        axis=1,
    )


def _read_file(path: Path, options: FileOptions, known: frozenset[str], dtype: type, usually: Axis) -> Matrix:
    path = isatab.assignment_file(path)
    grid, section = _load(path, options.worksheet, known, dtype)
    grid.style.require_certain(grid.where)
    plan = formats.known_format(grid, path, known)
    if plan is None:
        stated = options.samples_in or ("columns" if section in (GEO, MWTAB) else None)
        peaks = formats.peak_table(path) if _has_peak_table(grid, path) else {}
        axis, ids = orient(grid, known, stated="rows" if peaks else stated, usually=usually, name=path.name)
        plan = _plain_plan(grid, axis, ids)
        if peaks:
            listed = [label if label in peaks else "" for label in plan.column_labels]
            plan = replace(plan, column_labels=listed, names=peaks, missing_code=_PEAK_TABLE_MISSING)
        elif section == MWTAB:
            plan = replace(plan, numbers_repeats=True)
    values = select(grid, plan, ignore=options.ignore, known=known)
    if plan.numbers_repeats:
        values = _numbered(_without_copies(values, grid.where), grid.where)
    return Matrix(
        values.rename(index=isatab.sample_names(path, values.index, known), copy=False),
        plan.names,
        grid.where,
    )


def _has_peak_table(grid: Grid, path: Path) -> bool:
    return grid.where.endswith("(worksheet Data)") and "Peak" in worksheet_names(path)


def _load(
    path: Path, worksheet: str | None, known: frozenset[str], dtype: type
) -> tuple[Grid, Section | None]:
    """The grid, and the format that wraps it, if one does."""
    suffix = plain_name(path).suffix.lower()
    if suffix in (*binary.PARQUET_SUFFIXES, binary.H5AD_SUFFIX):
        frame = binary.read_h5ad(path, dtype) if suffix == binary.H5AD_SUFFIX else binary.read_parquet(path)
        header = [str(name) for name in frame.columns]
        preview = frame.iloc[:20, :50].astype(str).to_numpy().tolist()
        return binary.frame_grid(frame, str(path), _verbatim(header, preview, known), dtype), None
    layout = find_layout(source_of(path, worksheet), may_lack_header=True)
    grid = read_grid(layout, _verbatim(layout.header, layout.preview, known), dtype)
    return grid, layout.section


def _verbatim(header: list[str], preview: list[list[str]], known: frozenset[str]) -> list[int]:
    named = [at for at, name in enumerate(header[:50]) if name.lower() in formats.NAMED_COLUMNS]
    return sorted({*named, *id_candidates(header, preview, known)}) if any(header) else [0]


def _plain_plan(grid: Grid, samples_in: Axis, ids: int) -> Plan:
    rows, columns, names = grid.column(ids), list(grid.header), {}
    columns[ids] = ""
    for at in range(ids + 1, len(columns)):
        if (
            not columns[at]
            and not np.isnan(grid.numbers(np.ones(grid.height, bool), np.arange(len(columns)) == at)).all()
        ):
            raise InputError(
                f"{grid.where}: column {at + 1} holds numbers but has no name. Name it, or delete it."
            )
    if samples_in == "columns":
        columns = formats.with_detection_owners(columns)
        described = {words_of(columns[at]): at for at in grid.verbatim}
        for at in [described[name] for name in _NAME_COLUMNS if name in described][:1]:
            names = {label: name for label, name in zip(rows, grid.column(at), strict=True) if name != "NA"}
    if grid.style.decimal == ",":
        # Chemical shifts are labels, but a spreadsheet respells them with the other numbers.
        features = columns if samples_in == "rows" else rows
        features[:] = [grid.style.respelled(label) if "," in label else label for label in features]
    return Plan(samples_in, rows, columns, names)


def _read_folder(
    folder: Path, options: FileOptions, known: frozenset[str], dtype: type, usually: Axis
) -> Matrix:
    if isatab.is_study(folder):
        return _read_file(folder, options, known, dtype, usually)
    found = data_files(folder, "*")
    if len(found) == 1 and options.file_sheet is None and found[0].parent == folder:
        return _read_file(found[0], options, known, dtype, usually)
    files = sample_files(folder, options, known, pattern="*")
    each = options.model_copy(update={"samples_in": "columns"})
    features, names = pd.Index([]), {}
    numbers = np.empty((0, 0), dtype)
    for row, path in enumerate(files.values()):
        with collect_notices() as notices:
            matrix = _read_file(path, each, frozenset(), dtype, usually)
        if len(matrix.values) != 1:
            raise InputError(
                f"{path} has {len(matrix.values)} columns of values, but each file of a folder must hold one "
                "sample. Move it out of the folder, or name it as the layer's `path`."
            )
        if row == 0:
            features, names = matrix.values.columns, matrix.names
            limits.check_shape(options.path, len(features), len(files))
            numbers = np.empty((len(files), len(features)), dtype)
            for notice in notices:
                notify(notice)
        numbers[row] = _aligned(matrix, features, first=next(iter(files.values())))
    return Matrix(pd.DataFrame(numbers, index=list(files), columns=features, copy=False), names, str(folder))


def _aligned(matrix: Matrix, features: pd.Index, *, first: Path) -> np.ndarray:
    """One sample's values in the order of the folder's first file."""
    own = matrix.values.columns
    if own.equals(features):
        return matrix.values.to_numpy()[0]
    differing = own.symmetric_difference(features)
    if len(differing) or own.has_duplicates or features.has_duplicates:
        raise InputError(
            f"{matrix.where} does not list the same features as {first.name} ({len(own)} against {len(features)}; "
            f"they differ in {some(differing)}). One is truncated, or they come from different arrays, "
            "assays or gene models: keep each kind in its own folder."
        )
    return matrix.values[features].to_numpy()[0]
