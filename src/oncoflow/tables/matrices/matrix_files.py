"""Reading a matrix of measurements from any file, or from a folder with a file for each sample."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from oncoflow.errors import InputError, some
from oncoflow.tables.files import binary, limits
from oncoflow.tables.files.archives import is_archive, unpacked
from oncoflow.tables.files.head import read_head
from oncoflow.tables.files.source import GEO, MWTAB, Wrapper, source_of
from oncoflow.tables.files.streams import plain_name
from oncoflow.tables.files.workbook import worksheet_names
from oncoflow.tables.matrices import formats
from oncoflow.tables.matrices.delimited import read_grid
from oncoflow.tables.matrices.folders import data_files, file_sheets, sample_files
from oncoflow.tables.matrices.formats import Labelling
from oncoflow.tables.matrices.grid import Grid, frame_grid
from oncoflow.tables.matrices.matrix import Matrix, checked, numbered, without_copies
from oncoflow.tables.matrices.options import Axis, TableOptions
from oncoflow.tables.matrices.orientation import id_candidates, orient
from oncoflow.tables.matrices.selection import select
from oncoflow.tables.sheets import isatab

# These programs leave logs and other tables beside their counts.
_COUNT_FILES = ("*ReadsPerGene.out.tab", "*.genes.results", "quant.genes.sf", "quant.sf", "abundance.tsv")


def read_matrix(
    options: TableOptions,
    samples: Collection[str] | None,
    *,
    dtype: type = np.float64,
    usually: Axis = "rows",
) -> pd.DataFrame:
    """Samples by features, with the file's own ids on both axes, and NaN for missing values.

    The known ids in `samples` settle the orientation. Failing that the file's labels do, and failing
    that, where this assay's samples `usually` are.
    """
    return checked(read_unchecked(options, samples, dtype=dtype, usually=usually)).values


def read_unchecked(
    options: TableOptions, samples: Collection[str] | None, *, dtype: type, usually: Axis
) -> Matrix:
    """The matrix with any repeated features and infinite values, for assays that have a rule for them."""
    known = frozenset(() if samples is None else samples)
    try:
        if options.data is not None:
            # Infinities are how `read_layer` gives values beyond a detection limit.
            return replace(_read_file(options.path, options, known, dtype, "rows"), infinities="")
        if options.path.is_dir() or is_archive(options.path):
            with unpacked(options.path) as folder:
                return replace(_read_folder(folder, options, known, dtype, usually), where=str(options.path))
        return _read_file(isatab.assignment_file(options.path), options, known, dtype, usually)
    except MemoryError:
        raise InputError(
            f"{options.path} does not fit in memory. Subset it, or use a larger machine."
        ) from None


def _read_file(
    path: Path, options: TableOptions, known: frozenset[str], dtype: type, usually: Axis
) -> Matrix:
    grid, wrapper = _load(path, options, known, dtype)
    labelling = formats.known_format(grid, path, known) or _labelling(
        grid, wrapper, path, options, known, usually
    )
    matrix = select(grid, labelling, ignore=options.ignore, known=known)
    values = matrix.values
    if labelling.numbers_repeats:
        values = numbered(without_copies(values, grid.where), grid.where)
    samples = isatab.sample_names(path, values.index, known)
    return replace(matrix, values=values.rename(index=samples, copy=False))


def _labelling(
    grid: Grid,
    wrapper: Wrapper | None,
    path: Path,
    options: TableOptions,
    known: frozenset[str],
    usually: Axis,
) -> Labelling:
    peaks = formats.peak_table(path) if _has_peak_table(grid, path) else {}
    by_format: Axis | None = "columns" if wrapper in (GEO, MWTAB) else "rows" if peaks else None
    axis, ids = orient(
        grid, known, stated=by_format or options.samples_in, usually=usually, ignore=options.ignore
    )
    labelling = replace(formats.plain_labelling(grid, axis, ids), numbers_repeats=wrapper == MWTAB)
    return formats.with_peaks(labelling, peaks, grid) if peaks else labelling


def _has_peak_table(grid: Grid, path: Path) -> bool:
    return grid.where.endswith("(worksheet Data)") and "Peak" in worksheet_names(path)


def _load(
    path: Path, options: TableOptions, known: frozenset[str], dtype: type
) -> tuple[Grid, Wrapper | None]:
    """The grid, and the format that wraps it, if one does."""
    suffix = plain_name(path).suffix.lower()
    if options.data is not None or suffix in (*binary.PARQUET_SUFFIXES, binary.H5AD_SUFFIX):
        if options.data is not None:
            frame = binary.given_values(options.data)
        else:
            frame = (
                binary.read_h5ad(path, dtype) if suffix == binary.H5AD_SUFFIX else binary.read_parquet(path)
            )
        header = [str(name) for name in frame.columns]
        preview = frame.iloc[:20, :50].astype(str).to_numpy().tolist()
        return frame_grid(frame, str(path), _verbatim(header, preview, known, options.ignore), dtype), None
    head = read_head(source_of(path, options.worksheet, of_numbers=True), may_lack_header=True)
    head.style.require_certain(head.source.where)
    grid = read_grid(head, _verbatim(head.header, head.preview, known, options.ignore), dtype)
    return grid, head.wrapper


def _verbatim(
    header: list[str], preview: list[list[str]], known: frozenset[str], ignore: Collection[str]
) -> list[int]:
    """The columns whose text is needed: for ids, for names, or to find copies of the labels."""
    named = [
        at
        for at, name in enumerate(header)
        if name in ignore or (at < 50 and name.lower() in formats.NAMED_COLUMNS)
    ]
    return sorted({*named, *id_candidates(header, preview, known)}) if any(header) else [0]


def _read_folder(
    folder: Path, options: TableOptions, known: frozenset[str], dtype: type, usually: Axis
) -> Matrix:
    if isatab.is_study(folder):
        return _read_file(isatab.assignment_file(folder), options, known, dtype, usually)
    found = data_files(folder, "*")
    if len(found) == 1 and not file_sheets(folder, options):
        return _read_file(found[0], options, known, dtype, usually)
    pattern = next(
        (name for name in _COUNT_FILES if any(plain_name(file).match(name) for file in found)), "*"
    )
    files = sample_files(folder, options, known, pattern=pattern)
    first, *others = files.values()
    grid, matrix, column = _one_sample(first, options, dtype)
    features = matrix.values.columns
    limits.check_shape(options.path, len(features), len(files))
    numbers: np.ndarray = np.empty((len(files), len(features)), dtype)
    numbers[0] = matrix.values.to_numpy()[0]
    for row, path in enumerate(others, start=1):
        other, _ = _load(path, options, frozenset(), dtype)
        # The files of a download differ in their numbers alone, so the first one's ids serve for all.
        if len(features) == grid.height and other.has_text_of(grid):
            numbers[row] = other.numbers(np.ones(grid.height, bool), column)[:, 0]
        else:
            own = _one_sample(path, options, dtype)[1]
            numbers[row] = _aligned(own, features, first=first)
            matrix = replace(matrix, infinities=matrix.infinities or own.infinities)
    values = pd.DataFrame(numbers, index=list(files), columns=features, copy=False)
    return replace(matrix, values=values, where=str(folder))


def _one_sample(path: Path, options: TableOptions, dtype: type) -> tuple[Grid, Matrix, np.ndarray]:
    """A file of a folder: its grid, its values, and a mask for the column that they are in."""
    grid, _ = _load(path, options, frozenset(), dtype)
    labelling = formats.known_format(grid, path, ()) or formats.plain_labelling(
        grid, *orient(grid, (), stated="columns", usually="columns", ignore=())
    )
    matrix = select(grid, labelling, ignore=options.ignore, known=())
    values = matrix.values
    if len(values) != 1:
        raise InputError(
            f"{path} has {len(values)} columns of values, but each file of a folder must hold one sample. "
            "Move it out of the folder, or name it as the layer's `path`."
        )
    return grid, matrix, np.array(labelling.column_labels) == values.index[0]


def _aligned(matrix: Matrix, features: pd.Index, *, first: Path) -> np.ndarray:
    """One sample's values in the order of the folder's first file."""
    own = matrix.values.columns
    if own.equals(features):
        return matrix.values.to_numpy()[0]
    differing = own.symmetric_difference(features)
    if len(differing) or own.has_duplicates or features.has_duplicates:
        raise InputError(
            f"{matrix.where} does not list the same features as {first.name} ({len(own)} against "
            f"{len(features)}; they differ in {some(differing)}). One is truncated, or they come from "
            "different arrays, assays or gene models: keep each kind in its own folder."
        )
    return matrix.values[features].to_numpy()[0]
