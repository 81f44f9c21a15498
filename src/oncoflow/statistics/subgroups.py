"""Batches and covariates as groups of samples, and a candidate's performance within each."""

import numpy as np
import pandas as pd

from oncoflow.cohort import Cohort
from oncoflow.statistics.held_out import HeldOut

_MOST_LEVELS = 50


def batch_name(cohort: Cohort) -> str:
    """What to call the batch: its column in the sample sheet, where that is known."""
    column = None if cohort.batches is None else cohort.batches.name
    return "batch" if column in (None, "batch") else f"batch ({column})"


def variables_of(cohort: Cohort) -> dict[str, pd.Series]:
    """The batch, as text, and then each covariate."""
    variables = {} if cohort.batches is None else {batch_name(cohort): cohort.batches.astype("string")}
    for name, values in cohort.design.covariates.items():
        variables[f"covariate {name}" if name in variables else str(name)] = values
    return variables


def levels_of(values: pd.Series, *, bins: int, most: int) -> pd.Series:
    """A categorical: numbers cut at their quantiles, the rarest levels pooled, and gaps as a level."""
    if pd.api.types.is_numeric_dtype(values):
        known = values.dropna()
        if known.nunique() > bins:
            cuts = np.unique(known.quantile(np.arange(1, bins) / bins, interpolation="lower"))
            known = pd.Series(np.searchsorted(cuts, known), index=known.index)
        ranges = values.groupby(known).agg(["min", "max"])
        names = {
            key: f"{low:g}" if low == high else f"{low:g} to {high:g}"
            for key, low, high in ranges.itertuples()
        }
        text, order = known.map(names).reindex(values.index), list(names.values())
    else:
        text = values.astype(object)
        order = sorted(text.value_counts().sort_index().nlargest(most).index, key=str)
    text = text.astype(object).where(text.isin(order), "(other)").where(values.notna(), "(missing)")
    categories = pd.CategoricalDtype(list(dict.fromkeys([*order, "(other)", "(missing)"])))
    return text.astype(categories).cat.remove_unused_categories()


def by_subgroup(held_out: HeldOut, cohort: Cohort) -> pd.DataFrame:
    """A row for each batch and each level of each covariate; a number is cut into thirds."""
    rows, metrics = [], cohort.design.outcome.by_subgroup
    for variable, values in variables_of(cohort).items():
        levels = levels_of(values.reindex(held_out.samples), bins=3, most=_MOST_LEVELS)
        for level, samples in levels.groupby(levels, observed=True).groups.items():
            members = held_out.of(samples)
            row = {"variable": variable, "level": level, "samples": len(samples)}
            for name, count in zip(cohort.design.classes, members.samples_per_class, strict=True):
                row[f"samples[{name}]"] = count
            for metric in metrics:
                row |= members.estimate(metric).columns(metric)
            rows.append(row)
    return pd.DataFrame(rows) if rows else pd.DataFrame(columns=["variable", "level", "samples", *metrics])
