"""How well the label is predicted without any measurement: by batch, covariates, plates or absent layers."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy import stats

from oncoflow.cohort import Cohort, Design
from oncoflow.models.resampling import dealt_folds
from oncoflow.statistics.metrics import class_auc, judged_classes
from oncoflow.statistics.subgroups import levels_of, variables_of

_COLUMNS = ["kind", "variable", "auc", "strongest_class", "strongest_auc", "p_value", "example"]
_FOLDS = 5
_MOST_LEVELS = 500
_RANDOM_TABLES = 3999


def predictive_power(cohort: Cohort, *, seed: int) -> pd.DataFrame:
    """A row for each thing that could confound.

    `kind` is "batch", "covariate", "covariates" (all of them), "technical" (judged on the samples for which
    it is known) or "missing layers" (which ones a sample has).
    The AUCs are those of ridge regression, cross-validated by patient; `strongest_class` is the one best
    told from the rest. The p value is that of the variable's table against the classes, and `example` its
    most telling cell. Test samples count too, since a confounded test split also misleads.
    """
    if not cohort.design.outcome.predicts_labels:
        # Who has had an event depends on how long a batch was followed. The outcome tests batches itself.
        return pd.DataFrame(columns=_COLUMNS)
    design, rng = cohort.design, np.random.default_rng(seed)
    folds = dealt_folds(design.labels.cat.codes.to_numpy(), pd.factorize(design.patients)[0], _FOLDS, rng)
    rows, covariates = [], []
    for kind, name, values in _variables(cohort):
        predictors, levels = _predictors(values), levels_of(values, bins=4, most=_MOST_LEVELS)
        known, own_folds = design.of(values.index), folds[design.samples.get_indexer(values.index)]
        association = _p_value(levels, known, rng), _example(levels, known)
        rows.append((kind, name, *_aucs(predictors, known, own_folds), *association))
        if kind == "covariate":
            covariates.append(predictors)
    if len(covariates) > 1:
        together = _aucs(np.hstack(covariates), design, folds)
        rows.append(("covariates", "all covariates together", *together, np.nan, ""))
    return pd.DataFrame(rows, columns=_COLUMNS)


def _variables(cohort: Cohort) -> Iterator[tuple[str, str, pd.Series]]:
    samples = cohort.design.samples
    for position, (name, values) in enumerate(variables_of(cohort).items()):
        is_batch = position == 0 and cohort.batches is not None
        yield "batch" if is_batch else "covariate", name, values.reindex(samples)
    has = pd.DataFrame({name: samples.isin(layer.values.index) for name, layer in cohort.layers.items()})
    if not has.all(axis=None):
        patterns = [" + ".join(has.columns[row]) + ("" if row.all() else " only") for row in has.to_numpy()]
        yield "missing layers", "set of layers measured", pd.Series(patterns, index=samples)
    for column, values in cohort.technical.items():
        if len(known := values.reindex(samples).dropna()):
            yield "technical", str(column), known


def _predictors(values: pd.Series) -> np.ndarray:
    if pd.api.types.is_numeric_dtype(values):
        ranks = values.rank(pct=True).to_numpy(dtype=float, na_value=0.5)
        return np.column_stack([2 * ranks, values.isna()])
    return pd.get_dummies(levels_of(values, bins=0, most=_MOST_LEVELS)).to_numpy(dtype=float)


def _aucs(predictors: np.ndarray, design: Design, folds: np.ndarray) -> tuple[float, str, float]:
    labels, n_classes = design.labels.cat.codes.to_numpy(), len(design.classes)
    # Pairs are counted within each fold: pooling folds would bias a many-tied score downwards.
    won, pairs = np.zeros(n_classes), np.zeros(n_classes)
    for fold in range(_FOLDS):
        held = folds == fold
        if held.all():
            continue
        known = predictors[~held] - predictors[~held].mean(axis=0)
        targets = np.eye(n_classes)[labels[~held]]
        weights = np.linalg.solve(known.T @ known + np.eye(known.shape[1]), known.T @ targets)
        scores = (predictors[held] @ weights).round(10)
        for position in judged_classes(labels[held], n_classes):
            is_case = labels[held] == position
            count = is_case.sum() * (~is_case).sum()
            won[position] += count * class_auc(is_case, scores[:, position]).value
            pairs[position] += count
    if not pairs.any():
        return np.nan, "", np.nan
    aucs = pd.Series(won, index=design.classes)[pairs > 0] / pairs[pairs > 0]
    return aucs.mean(), aucs.idxmax(), aucs.max()


def _p_value(levels: pd.Series, design: Design, rng: np.random.Generator) -> float:
    """Pearson's statistic against random tables with the same margins. A patient counts once in a cell."""
    cells = pd.DataFrame(
        {
            "patient": design.patients,
            "level": levels.cat.codes,
            "label": design.labels.cat.codes,
        }
    ).drop_duplicates()
    table = stats.contingency.crosstab(cells["level"], cells["label"]).count
    if min(table.shape) < 2:
        return 1.0
    weights = 1 / np.outer(table.sum(axis=1), table.sum(axis=0))
    tables = stats.random_table(table.sum(axis=1), table.sum(axis=0))
    # In parts, since hundreds of sites by dozens of classes would fill the memory.
    parts = np.array_split(np.arange(_RANDOM_TABLES), 1 + table.size // 1000)
    draws = (tables.rvs(len(part), random_state=rng) for part in parts)
    statistics = np.concatenate([np.einsum("dij,dij,ij->d", drawn, drawn, weights) for drawn in draws])
    as_large = statistics >= (table**2 * weights).sum() - 1e-12
    return (as_large.sum() + 1) / (_RANDOM_TABLES + 1)


def _example(levels: pd.Series, design: Design) -> str:
    table = design.labels.groupby([levels, design.labels], observed=True).size().unstack(fill_value=0)
    expected = stats.contingency.expected_freq(table)
    level, label = ((table - expected) / np.sqrt(expected)).stack().idxmax()
    share = (design.labels == label).mean()
    cell = f"{table.loc[level, label]} of the {table.loc[level].sum()} samples marked {level!r}"
    return f"{cell} are {label!r}, against {share:.0%} overall"
