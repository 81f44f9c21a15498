"""Differential expression: filtering, TMM, voom and moderated t; or limma-trend on log values."""

from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy.special import stdtr

from oncoflow.assays.arguments import given_comparison, numeric_matrix
from oncoflow.assays.comparison import Comparison, unit_means
from oncoflow.assays.detection import substituted, undetected_as_zero
from oncoflow.assays.expression.linear_model import GeneFits, LinearModel, gene_blocks
from oncoflow.assays.expression.normalisation import effective_sizes, expressed, reference_sample
from oncoflow.assays.expression.scale import scale_problems
from oncoflow.assays.logged_counts import are_logged_counts, unlogged
from oncoflow.assays.marker_choice import strongest_contrasts
from oncoflow.assays.moderation import VariancePrior
from oncoflow.cohort import Design
from oncoflow.errors import InputError, some

_PAIRED_SHARE = 0.75
_COLUMNS = ["log2_fold_change", "t", "mean_expression"]


def differential_expression(
    counts: Any,
    is_case: Any,
    *,
    patients: Any = None,
    covariates: Any = None,
    scale: Literal["counts", "log"] = "counts",
) -> pd.DataFrame:
    """Test each gene, as edgeR's filterByExpr and TMM followed by limma's voom and eBayes do.

    Parameters
    ----------
    counts
        Samples by genes: read counts, or log2 values with `scale="log"`, which may have gaps.
        log2(count + 1) is recognised and tested as counts. -inf and +inf lie beyond a detection limit.
    is_case
        True for cases. Labels of three or more classes set each class against the mean of the others.
    patients
        Each sample's patient. Replicates are averaged, and pairs are compared within the patient
        where at least three quarters of the samples are paired.
    covariates
        Columns of numbers or text to adjust for.
    scale
        Whether the values are counts or logs.

    Returns
    -------
    `log2_fold_change, t, mean_expression, p_value, q_value` for each gene, NaN where it was filtered
    out, and with more than two classes `contrast`, the class that differs most.

    Examples
    --------
    >>> import numpy as np
    >>> is_case = np.arange(12) < 6
    >>> counts = np.random.default_rng(0).poisson(200, (12, 100))
    >>> counts[is_case, 0] *= 4
    >>> round(oncoflow.differential_expression(counts, is_case).loc[0, "log2_fold_change"])
    2
    """
    if scale not in ("counts", "log"):
        raise InputError(f"scale must be 'counts' or 'log', not {scale!r}.")
    values = numeric_matrix(counts, "counts")
    comparison = given_comparison(values.index, is_case, patients, covariates)
    problems = scale_problems(values.to_numpy(), scale)
    if (wrong := problems != "").any():
        raise InputError(f"counts: sample {some(values.index[wrong])}: {problems[wrong][0]}.")
    return compare_genes(values, comparison, scale)[0]


def compare_genes(
    values: pd.DataFrame, comparison: Comparison, scale: str, design: Design | None = None
) -> tuple[pd.DataFrame, pd.Series | None]:
    """The table of `differential_expression` and, for counts, the reference library of the genes tested.

    Given the `design`, its outcome chooses the test.
    """
    unit, first = comparison.units(comparison.classes)
    # One working copy is all the memory that this takes: every later step is in place or by block.
    given, matrix = values.to_numpy(), np.empty((len(first), values.shape[1]))
    is_logged = scale == "log" and are_logged_counts(given)
    scale = "counts" if is_logged else scale
    for genes in gene_blocks(given):
        block = unlogged(given[:, genes]) if is_logged else given[:, genes].astype(float)
        block = undetected_as_zero(block) if scale == "counts" else block
        matrix[:, genes] = unit_means(substituted(block), unit, first)
    present, classes, class_sizes = np.unique(
        comparison.classes[first], return_inverse=True, return_counts=True
    )
    kept = expressed(matrix, class_sizes.min()) if scale == "counts" else _varying(matrix, classes)
    if not comparison.contrasts or not kept.any():
        return strongest_contrasts({}, _COLUMNS, values.columns), None
    positions = np.flatnonzero(kept)
    for row in matrix:
        row[: len(positions)] = row[positions]
    matrix = matrix[:, : len(positions)]
    reference, sizes = None, None
    if scale == "counts":
        reference = pd.Series(reference_sample(matrix).copy(), index=values.columns[kept])
        sizes = _library_sizes(matrix, reference.to_numpy(), comparison.samples[first])
        matrix += 0.5
        matrix *= (1e6 / (sizes + 1))[:, None]
        np.log2(matrix, out=matrix)

    def levels() -> pd.DataFrame:
        return pd.DataFrame(matrix[unit], copy=False)

    def of_classes() -> pd.DataFrame:
        model = _model(comparison, first, classes, np.searchsorted(present, list(comparison.contrasts)))
        return _class_tests(matrix, sizes, model, list(comparison.contrasts.values()))

    table = design.outcome.marker_tests(levels, design, of_classes) if design else of_classes()
    table = table.rename(columns={"effect": "log2_fold_change", "z": "t"})
    if "mean_expression" not in table:
        table = table.drop(columns=["selected", "contrast"]).assign(
            mean_expression=np.nanmean(matrix, axis=0)
        )
    return table.set_axis(positions).reindex(range(len(kept))).set_axis(values.columns), reference


def _class_tests(
    matrix: np.ndarray, sizes: np.ndarray | None, model: LinearModel, names: list[str]
) -> pd.DataFrame:
    """From log values, and the library `sizes` if they were counts."""
    if sizes is not None:
        levels = matrix.mean(axis=0)
        fits = model.fit(matrix, model.voom_weights(matrix, sizes))
    else:
        seen = ~np.isnan(matrix)
        matrix[~seen] = 0
        levels = matrix.sum(axis=0) / seen.sum(axis=0)
        fits = model.fit(matrix, lambda genes: seen[:, genes].astype(float))
    t_values, p_values = _moderated_t(fits, levels, trend=sizes is None)
    tests = {
        name: pd.DataFrame(
            np.transpose([fits.effects[:, column], t_values[:, column], levels, p_values[:, column]]),
            columns=[*_COLUMNS, "p_value"],
        )
        for column, name in enumerate(names)
    }
    return strongest_contrasts(tests, _COLUMNS, pd.RangeIndex(len(levels)))


def _varying(values: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """The genes that vary, and that every class has values for."""
    seen = ~np.isnan(values)
    in_each = [
        seen[classes == code].sum(axis=0) >= min(2, size) for code, size in enumerate(np.bincount(classes))
    ]
    return np.all(in_each, axis=0) & (np.fmax.reduce(values) > np.fmin.reduce(values))


def _library_sizes(counts: np.ndarray, reference: np.ndarray, samples: pd.Index) -> np.ndarray:
    sizes = effective_sizes(counts, reference)
    if (empty := np.isnan(sizes)).any():
        raise InputError(f"Sample {some(samples[empty])} has no reads in the expressed genes. Leave it out.")
    return sizes / np.exp(np.mean(np.log(sizes / counts.sum(axis=1))))


def _model(
    comparison: Comparison, rows: np.ndarray, classes: np.ndarray, contrasted: np.ndarray
) -> LinearModel:
    indicators = np.eye(classes.max() + 1)
    patients = pd.factorize(comparison.patients[rows])[0]
    paired = _is_paired(patients, indicators[classes])
    covariates = comparison.adjusters(rows, classes, paired=paired)
    against_others = indicators[contrasted] - (1 - indicators[contrasted]) / classes.max()
    return LinearModel(
        design=np.hstack([indicators[classes, 1:], covariates]),
        blocks=patients if paired else np.zeros_like(patients),
        contrasts=np.pad(against_others[:, 1:], [(0, 0), (0, covariates.shape[1])]),
    )


def _is_paired(patients: np.ndarray, indicators: np.ndarray) -> bool:
    """Whether pairs cover most samples and link all classes. Ignoring them is the cautious choice."""
    if np.mean(np.bincount(patients)[patients] > 1) < _PAIRED_SHARE:
        return False
    within = indicators - pd.DataFrame(indicators).groupby(patients).transform("mean").to_numpy()
    contrasts = indicators.shape[1] - 1
    return np.linalg.matrix_rank(within) == contrasts and len(patients) > patients.max() + 1 + contrasts


def _moderated_t(fits: GeneFits, levels: np.ndarray, *, trend: bool) -> tuple[np.ndarray, np.ndarray]:
    usable = fits.df > 0
    prior = VariancePrior.fit(fits.variances[usable], fits.df[usable], levels[usable] if trend else None)
    df = np.where(usable, fits.df, np.nan)
    variances = np.maximum(prior.moderate(fits.variances, df, levels), 1e-24)
    t_values = fits.effects / np.sqrt(fits.unscaled * variances[:, None])
    total_df = np.minimum(df + prior.df, np.nansum(df))
    return t_values, 2 * stdtr(total_df[:, None], -np.abs(t_values))
