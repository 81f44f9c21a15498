"""A methylation layer of float32 betas, from a matrix or a folder with a file for each sample."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from oncoflow.assays.methylation.locus_test import blocks_of
from oncoflow.assays.methylation.manifest import read_manifest, read_mask, without_suffix
from oncoflow.assays.methylation.options import Options
from oncoflow.assays.methylation.signals import make_betas
from oncoflow.cohort import Layer
from oncoflow.errors import InputError, some
from oncoflow.notices import notify
from oncoflow.tables.matrices.matrix import Matrix
from oncoflow.tables.matrices.matrix_files import read_unchecked

# Past this, an M-value is within 1e-9 of a beta of 0 or 1; arrays stay within about 10.
_LARGEST_M = 30


def read(options: Options, samples: Collection[str] | None) -> Layer:
    matrix = read_unchecked(options, samples, dtype=np.float32, usually="columns", prepare=make_betas)
    matrix = _from_m_values(matrix) if options.scale == "m" else matrix
    lowest, highest = _range(matrix)
    if np.isinf([lowest, highest]).any() and not matrix.infinities:
        # Beyond a detection limit, a beta is at the end of its range.
        matrix = replace(matrix, values=matrix.values.replace({-np.inf: 0, np.inf: 1}))
        lowest, highest = _range(matrix)
    if options.check_scale and (lowest < 0 or highest > 1):
        raise _not_betas(matrix, lowest, highest)
    if gaps := sum(np.count_nonzero(np.isnan(block)) for block in blocks_of(matrix.values.to_numpy())):
        notify(f"{Path(matrix.where).name}: {gaps:,} values ({gaps / matrix.values.size:.2%}) are missing.")
    betas = _without_replicates(matrix).values
    annotation = read_manifest(options.annotation, betas.columns) if options.annotation else None
    if options.mask:
        annotation = (
            pd.DataFrame(index=betas.columns) if annotation is None else annotation.reindex(betas.columns)
        )
        annotation["masked"] = betas.columns.isin(read_mask(options.mask))
        if "promoter" in annotation:
            annotation["promoter"] = annotation["promoter"].eq(True)
        notify(f"{options.mask.name} masks {annotation['masked'].sum():,} of the {betas.shape[1]:,} probes.")
    return Layer(betas, annotation)


def _range(matrix: Matrix) -> tuple[float, float]:
    values = matrix.values.to_numpy()
    return np.fmin.reduce(values, axis=None), np.fmax.reduce(values, axis=None)


def _not_betas(matrix: Matrix, lowest: float, highest: float) -> InputError:
    values = matrix.values.to_numpy()
    outside = (values < 0) | (values > 1)
    if outside.mean() < 0.05:
        cause = "If they mark missing values, write NA; if a correction pushed them out, clip them to 0-1."
    elif lowest < 0:
        cause = "If they are M-values, set `scale: m`."
    else:
        cause = (
            "If they are percentages, divide by 100." if highest <= 100 else "Are they counts or intensities?"
        )
    return InputError(
        f"{matrix.where}: betas lie between 0 and 1, but {outside.sum():,} values do not, such as "
        f"{matrix.locate(outside)}; they run from {lowest:g} to {highest:g}. {cause}"
    )


def _from_m_values(matrix: Matrix) -> Matrix:
    values = matrix.values.to_numpy()
    lowest, highest = _range(matrix)
    if lowest >= 0 and highest <= 1:
        raise InputError(f"{matrix.where}: all values lie between 0 and 1, as betas do. Remove `scale: m`.")
    if (
        max(-lowest, highest) > _LARGEST_M
        and (wild := np.isfinite(values) & (np.abs(values) > _LARGEST_M)).any()
    ):
        raise InputError(
            f"{matrix.where}: {wild.sum():,} values, such as {matrix.locate(wild)}, are too large for "
            "M-values. If they mark missing values, write NA; if they are percentages, give betas."
        )
    betas = np.negative(values)
    np.reciprocal(np.add(np.exp2(betas, out=betas), 1, out=betas), out=betas)
    notify(f"{Path(matrix.where).name}: M-values were converted to betas.")
    return replace(matrix, values=pd.DataFrame(betas, matrix.values.index, matrix.values.columns, copy=False))


def _without_replicates(matrix: Matrix) -> Matrix:
    """The mean beta of each probe's replicates, which EPIC v2 has, with their suffixes or without."""
    file, probes = Path(matrix.where).name, without_suffix(matrix.values.columns)
    if not probes.equals(matrix.values.columns):
        notify(f"{file}: EPIC v2 suffixes were cut from the probe ids.")
    values = matrix.values.set_axis(probes, axis=1, copy=False)
    if probes.has_duplicates:
        means = values.loc[:, probes.duplicated(keep=False)].T.groupby(level=0).mean()
        cells, kept = values.to_numpy()[:, ~probes.duplicated()], probes.unique()
        cells[:, kept.get_indexer(means.index)] = means.to_numpy().T
        values = pd.DataFrame(cells, values.index, kept, copy=False)
        notify(f"{file}: {len(means):,} probes have replicates, which were averaged: {some(means.index)}.")
    return replace(matrix, values=values)
