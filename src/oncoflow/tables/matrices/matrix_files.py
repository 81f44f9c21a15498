"""Reading a matrix of measurements from any file, or from a folder with a file for each sample."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path

import numpy as np
import pandas as pd

from oncoflow.errors import InputError, some
from oncoflow.notices import notify
from oncoflow.tables.files import binary, limits
from oncoflow.tables.files.archives import is_archive, unpacked
from oncoflow.tables.files.exports import PLAIN, Axis, Export, export_of, named
from oncoflow.tables.files.head import read_head
from oncoflow.tables.files.r_data import R_SUFFIXES, read_r_table
from oncoflow.tables.files.source import GEO, MWTAB, Wrapper, source_of
from oncoflow.tables.files.streams import plain_name
from oncoflow.tables.files.vocabulary import is_detection_p
from oncoflow.tables.files.workbook import worksheet_names
from oncoflow.tables.matrices import formats
from oncoflow.tables.matrices.delimited import read_grid
from oncoflow.tables.matrices.folders import data_files, file_sheets, sample_files
from oncoflow.tables.matrices.grid import Grid, frame_grid
from oncoflow.tables.matrices.labelling import Labeller, Labelling
from oncoflow.tables.matrices.matrix import Matrix, checked, merged
from oncoflow.tables.matrices.options import StudyIds, TableOptions
from oncoflow.tables.matrices.orientation import id_candidates
from oncoflow.tables.matrices.sample_names import members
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
    options: TableOptions,
    samples: Collection[str] | None,
    *,
    dtype: type,
    usually: Axis,
    prepare: Callable[[Labelling], None] | None = None,
) -> Matrix:
    """The matrix with any repeated features and infinite values, for assays that have a rule for them.

    `prepare` may rewrite the samples' numbers while the table's other columns are still at hand.
    """
    known = samples if isinstance(samples, frozenset) else frozenset(() if samples is None else samples)
    reader = _Reader(options, known, dtype, usually if options.data is None else "rows", prepare)
    try:
        if options.data is not None:
            # Infinities are how `read_layer` gives values beyond a detection limit.
            return replace(reader.file(options.path), infinities="")
        if options.path.is_dir() or is_archive(options.path):
            with unpacked(options.path) as folder:
                return replace(reader.folder(folder), where=str(options.path))
        return reader.file(isatab.assignment_file(options.path))
    except MemoryError:
        raise InputError(
            f"{options.path} does not fit in memory. Subset it, or use a larger machine."
        ) from None


@dataclass(frozen=True)
class _Reader:
    options: TableOptions
    known: frozenset[str]
    dtype: type
    usually: Axis
    prepare: Callable[[Labelling], None] | None

    def file(self, path: Path) -> Matrix:
        labelling = self._labelling(path, self.options.samples_in)
        if export := labelling.grid.export.name:
            notify(f"{path.name} was read in the layout of {export}.")
        return self._matrix(labelling)

    def folder(self, folder: Path) -> Matrix:
        options, known = self.options, self.known
        if isatab.is_study(folder):
            return self.file(isatab.assignment_file(folder))
        found = data_files(folder, "*")
        if len(found) == 1 and not file_sheets(folder, options):
            return self.file(found[0])
        pattern = next(
            (name for name in _COUNT_FILES if any(plain_name(file).match(name) for file in found)), "*"
        )
        files = sample_files(folder, options, known, pattern=pattern)
        if isinstance(known, StudyIds) and (is_member := members(list(files), known)).any():
            known.strangers += compress(files, ~is_member)
            files = dict(compress(files.items(), is_member))
        first, *others = files.values()
        # In a folder, the files' names are the samples', whatever their columns are called.
        single = replace(self, known=frozenset(), options=options.model_copy(update={"sample_pattern": None}))
        labelling, matrix = single._one_sample(first)
        grid, features = labelling.grid, matrix.values.columns
        column = np.array(labelling.column_labels) == matrix.values.index[0]
        # The files of a download differ in their numbers alone, so the first one's ids serve for all.
        is_plain = (
            len(features) == grid.height
            and not any(map(is_detection_p, grid.header))
            and not grid.export.quantities
        )
        limits.check_shape(options.path, len(features), len(files))
        numbers: np.ndarray = np.empty((len(files), len(features)), self.dtype)
        numbers[0] = matrix.values.to_numpy()[0]
        in_all = np.ones(len(features), bool)
        for row, path in enumerate(others, start=1):
            if is_plain and (other := single._load(path)[0]).has_text_of(grid):
                numbers[row] = other.numbers(np.ones(grid.height, bool), column)[:, 0]
            else:
                own = single._one_sample(path)[1]
                numbers[row] = _aligned(own, features, first=first)
                in_all &= features.isin(own.values.columns)
                matrix = replace(matrix, infinities=matrix.infinities or own.infinities)
        values = pd.DataFrame(numbers, index=list(files), columns=features, copy=False)
        if not in_all.all():
            # Whether such a probe is missing would tell a model which list, and so which batch, a sample had.
            notify(f"{options.path.name}: left out {some(features[~in_all])}, which only some files list.")
            values = values.loc[:, in_all]
        return replace(matrix, values=values, where=str(folder))

    def _one_sample(self, path: Path) -> tuple[Labelling, Matrix]:
        matrix = self._matrix(labelling := self._labelling(path, "columns"))
        if len(matrix.values) != 1:
            raise InputError(
                f"{path} has {len(matrix.values)} columns of values, but each file of a folder must hold one "
                "sample. Move it out of the folder, name it as the layer's `path`, or list the other columns "
                "under `ignore`."
            )
        return labelling, matrix

    def _matrix(self, labelling: Labelling) -> Matrix:
        if self.prepare:
            self.prepare(labelling)
        return merged(select(labelling, self.options, self.known))

    def _labelling(self, path: Path, stated: Axis | None) -> Labelling:
        grid, wrapper = self._load(path)
        labeller = Labeller(grid.with_gaps(grid.export.gaps), path, self.options, self.known)
        if labelling := formats.known_format(labeller):
            samples = isatab.sample_names(path, labelling.column_labels, self.known)
            return replace(
                labelling, column_labels=[samples.get(name, name) for name in labelling.column_labels]
            )
        has_peaks = grid.where.endswith("(worksheet Data)") and "Peak" in worksheet_names(path)
        peaks = formats.peak_table(path) if has_peaks else {}
        stated = "columns" if wrapper in (GEO, MWTAB) else "rows" if peaks else stated
        labelling = labeller.labelling(stated=stated, usually=self.usually)
        if wrapper == MWTAB:
            return replace(labelling, repeats="number")
        return formats.with_peaks(labelling, peaks) if peaks else labelling

    def _load(self, path: Path) -> tuple[Grid, Wrapper | None]:
        """The grid, and the format that wraps it, if one does."""
        if (frame := self._typed(path)) is not None:
            header = [str(name) for name in frame.columns]
            preview = frame.iloc[:20, :50].astype(str).to_numpy().tolist()
            export = PLAIN if self.options.plain else export_of(header)
            grid = frame_grid(frame, str(path), self._verbatim(header, preview, export), self.dtype)
            return replace(grid, export=export), None
        source = source_of(path, self.options.worksheet, of_numbers=True)
        head = read_head(
            source,
            may_lack_header=True,
            known=self.known,
            sample_id=self.options.sample_id,
            plain=self.options.plain,
        )
        head.style.require_certain(source.where)
        return read_grid(
            head, self._verbatim(head.header, head.preview, head.export), self.dtype
        ), head.wrapper

    def _typed(self, path: Path) -> pd.DataFrame | None:
        suffix = plain_name(path).suffix.lower()
        if self.options.data is not None:
            return binary.given_values(self.options.data)
        if suffix in R_SUFFIXES:
            return read_r_table(path, self.options.worksheet, of_numbers=True)
        if suffix == binary.H5AD_SUFFIX:
            return binary.read_h5ad(path, self.dtype)
        return binary.read_parquet(path) if suffix in binary.PARQUET_SUFFIXES else None

    def _verbatim(self, header: list[str], preview: list[list[str]], export: Export) -> list[int]:
        """The columns whose text is needed: for ids, for names, or to find copies of the labels."""
        if not any(header):
            return [0]
        names = {*self.options.ignore, self.options.sample_id, self.options.feature_id}
        wanted = [at for at, name in enumerate(header) if (name or f"column {at + 1}") in names]
        wanted += [at for at, name in enumerate(header[:50]) if name.lower() in formats.NAMED_COLUMNS]
        wanted += named(f"{export.ids} {export.sample} {export.controls[0]}".strip(), header)
        return sorted({*wanted, *id_candidates(header, preview, self.known)})


def _aligned(matrix: Matrix, features: pd.Index, *, first: Path) -> np.ndarray:
    """One sample's values in the order of the folder's first file."""
    own = matrix.values.columns
    if own.equals(features):
        return matrix.values.to_numpy()[0]
    differing = own.symmetric_difference(features)
    if (
        (len(differing) and not _are_of_one_array(own, features))
        or own.has_duplicates
        or features.has_duplicates
    ):
        raise InputError(
            f"{matrix.where} does not list the same features as {first.name} ({len(own)} against "
            f"{len(features)}; they differ in {some(differing)}). One is truncated, or they come from "
            "different arrays, assays or gene models: keep each kind in its own folder."
        )
    return matrix.values.reindex(columns=features).to_numpy()[0]


def _are_of_one_array(probes: pd.Index, others: pd.Index) -> bool:
    """Releases of a methylation array differ in a few probes. A file that was cut lacks its last ones."""
    fewer, more = sorted((ids[ids.str.match(r"cg\d{8}")] for ids in (probes, others)), key=len)
    is_cut = len(fewer) < len(more) and fewer.equals(more[: len(fewer)])
    return not is_cut and fewer.isin(more).sum() > 0.95 * len(more)
