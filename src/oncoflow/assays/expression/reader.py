"""An expression layer, from a matrix or a folder with a file for each sample."""

import re
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from oncoflow.assays import logged_counts
from oncoflow.assays.expression.genes import read_genes, without_version, x_copy
from oncoflow.assays.expression.options import Options
from oncoflow.assays.expression.scale import are_per_million, fraction_share, scale_problems
from oncoflow.assays.gaps import finite
from oncoflow.cohort import Layer
from oncoflow.errors import InputError, some
from oncoflow.notices import notify
from oncoflow.tables.matrices.matrix import Matrix, checked
from oncoflow.tables.matrices.matrix_files import read_unchecked

_SUMMARY_ROW = re.compile(
    r"N_(unmapped|multimapping|noFeature|ambiguous)"
    r"|(X?__)?(no_feature|ambiguous|too_low_aQual|not_aligned|alignment_not_unique)"
)
# Days from 1900 to the years 2000-2036: what a spreadsheet shows for MARCH1 once its date format is lost.
_DATE_SERIALS = range(36_526, 50_000)


def read(options: Options, samples: Collection[str] | None) -> Layer:
    matrix = read_unchecked(options, samples, dtype=np.float64, usually="columns")
    matrix = checked(_with_plain_ids(_without_summaries(matrix), options))
    _refuse_date_serials(matrix)
    if options.check_scale:
        _check_scale(matrix, options.scale)
    genes = matrix.values.columns
    return Layer(
        matrix.values, read_genes(options.annotation, genes) if options.annotation else matrix.annotation()
    )


def _without_summaries(matrix: Matrix) -> Matrix:
    summaries = [row for row in matrix.values.columns if _SUMMARY_ROW.fullmatch(row)]
    if not summaries:
        return matrix
    if len(summaries) == matrix.values.shape[1]:
        raise InputError(f"{matrix.where} has only the counter's summary rows, and no gene. Is it truncated?")
    notify(f"{Path(matrix.where).name}: dropped the summary rows {some(summaries, 5)}, which are no genes.")
    return replace(matrix, values=matrix.values.drop(columns=summaries))


def _with_plain_ids(matrix: Matrix, options: Options) -> Matrix:
    """Versions change with the gene model, so they would keep next year's samples from matching."""
    file, values = Path(matrix.where).name, matrix.values
    ids = pd.Index([without_version(gene) for gene in values.columns])
    if not ids.equals(values.columns):
        notify(f"{file}: the versions were cut from Ensembl ids.")
    names = {without_version(gene): name for gene, name in matrix.names.items()}
    kept = ~ids.isin(options.ignore)
    values = values.set_axis(ids, axis=1, copy=False)
    values = values if kept.all() else values.loc[:, kept]
    on_x = pd.Index([x_copy(gene) for gene in values.columns])
    copies = (on_x != values.columns) & on_x.isin(values.columns)
    if copies.any():
        extra = values.loc[:, copies].set_axis(on_x[copies], axis=1).replace([np.nan, -np.inf], 0)
        values = values.loc[:, ~copies].copy()
        if options.scale == "counts":
            for gene, counts in extra.loc[:, extra.any()].items():
                values.loc[:, gene] = values[gene].add(counts, axis=0)
        fate = "added to their X copies" if options.scale == "counts" else "dropped for their X copies"
        notify(f"{file}: {copies.sum()} Y copies of pseudoautosomal genes (_PAR_Y, ENSGR) were {fate}.")
    return replace(matrix, values=values, names=names)


def _refuse_date_serials(matrix: Matrix) -> None:
    genes = matrix.values.columns
    numbers = [gene for gene in genes if gene.isascii() and gene.isdigit()]
    serials = [gene for gene in numbers if len(gene) == 5 and int(gene) in _DATE_SERIALS]
    if serials and len(serials) == len(numbers) < len(genes) / 2:
        raise InputError(
            f"{matrix.where}: among gene symbols, {some(serials, 6)} look like dates. A spreadsheet does "
            "that to genes such as MARCH1 and SEPT2. Export the table again, or list them under `ignore`."
        )


def _check_scale(matrix: Matrix, scale: str) -> None:
    file, values, samples = Path(matrix.where).name, matrix.values.to_numpy(), matrix.values.index
    problems = scale_problems(values, scale)
    # A failed library is a fault of one sample, and says nothing of the scale.
    failed = problems != ""
    failed[failed] = ~np.nan_to_num(finite(values[failed])).any(axis=1)
    for row in np.flatnonzero((problems != "") & ~failed)[:1]:
        raise InputError(
            f"{matrix.where} is declared as `scale: {scale}`, but sample {samples[row]!r} runs from "
            f"{np.nanmin(values[row]):g} to {np.nanmax(values[row]):g}: {problems[row]}. "
            "For TPM, FPKM or intensities, give log2(x + 1) with `scale: log`; list a column that is "
            "no sample under `ignore`."
        )
    if failed.any():
        notify(f"{file}: the samples {some(samples[failed])} have no reads.")
    if scale == "counts":
        _check_whole(matrix)
    elif logged_counts.are_logged_counts(values):
        notify(f"{file}: {logged_counts.NOTICE}")
    if gaps := np.isnan(values).sum():
        notify(f"{file}: {gaps} values are missing.")


def _check_whole(matrix: Matrix) -> None:
    values = matrix.values.to_numpy()
    if not (share := fraction_share(values.ravel(order="K"))):
        return
    per_million = np.allclose(values.sum(axis=1, where=np.isfinite(values)), 1e6, rtol=1e-3)
    if per_million or are_per_million(values).mean() > 0.5:
        raise InputError(
            f"{matrix.where} is declared as `scale: counts`, but {share:.0%} of its values are fractions, "
            f"such as {matrix.locate(np.modf(values)[0] > 0)}, and "
            f"{'each sample sums to a million' if per_million else 'they are too small for reads'}. "
            "Give log2(x + 1) of TPM, FPKM or CPM with `scale: log`. If they are estimated counts, set "
            "`check_scale: false`."
        )
    notify(f"{Path(matrix.where).name}: {share:.0%} of the counts are fractions, taken as estimated counts.")
