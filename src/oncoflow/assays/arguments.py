"""Checking what a Python caller passes to a differential test."""

from typing import Any

import numpy as np
import pandas as pd

from oncoflow.assays.comparison import (
    Comparison,
    independent_covariates,
    inseparable,
)
from oncoflow.cohort import Design
from oncoflow.errors import InputError, some


def given_comparison(samples: pd.Index, is_case: Any, patients: Any, covariates: Any) -> Comparison:
    """The comparison that a caller's arguments describe, refused if it cannot be made."""
    labels = _classes(_per_sample(is_case, samples, "is_case"))
    owners = range(len(samples)) if patients is None else _per_sample(patients, samples, "patients")
    if covariates is None:
        covariates = pd.DataFrame(index=samples)
    covariates = _aligned(covariates, samples, "covariates")
    design = Design(labels, pd.Series(owners, index=samples), pd.DataFrame(covariates))
    sizes = design.patients.groupby(labels.to_numpy()).nunique()
    if len(sizes) < 2 or sizes.min() < 2:
        raise InputError(
            f"A test needs two or more classes, each of at least 2 patients, but found {sizes.to_dict()}."
        )
    comparison = Comparison.of(design)
    if lost := independent_covariates(comparison.classes, comparison.covariates)[1]:
        raise InputError(inseparable(lost) + " Leave it out of the covariates.")
    return comparison


def numeric_matrix(values: Any, name: str) -> pd.DataFrame:
    """A caller's samples-by-features matrix as a frame of numbers, without a copy where it is one."""
    frame = pd.DataFrame(values, copy=False)
    if frame.empty:
        raise InputError(f"{name} is empty: it needs a row for each sample and a column for each feature.")
    cells = frame.to_numpy()
    try:
        cells = cells if cells.dtype.kind in "fiu" else frame.astype(float).to_numpy()
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must hold numbers only ({error}). Keep ids in its index.") from None
    return pd.DataFrame(cells, frame.index, frame.columns, copy=False)


def _aligned(given: Any, samples: pd.Index, name: str) -> Any:
    """Join by id where both sides have ids, and otherwise by position."""
    if isinstance(given, pd.Series | pd.DataFrame) and not given.index.equals(samples):
        absent = samples.difference(given.index, sort=False)
        if not any(isinstance(index, pd.RangeIndex) for index in (given.index, samples)):
            if absent.empty and given.index.is_unique:
                return given.loc[samples]
            fault = f"lacks the samples {some(absent)}" if len(absent) else "repeats sample ids"
            raise InputError(f"{name} {fault}. Index it like the matrix, or pass an array in its order.")
        if absent.empty and len(given) == len(samples):
            raise InputError(
                f"{name} and the matrix have the same row numbers in different orders, so they could be "
                "joined by number or by position. Index both by sample id, or pass an array."
            )
    if len(given) != len(samples):
        raise InputError(
            f"{name} has {len(given)} entries, but the matrix has {len(samples)} rows. "
            "Samples must be rows: transpose the matrix if they are columns."
        )
    return (pd.Series(given) if np.ndim(given) == 1 else pd.DataFrame(given)).set_axis(samples)


def _per_sample(given: Any, samples: pd.Index, name: str) -> pd.Series:
    if np.ndim(given) != 1:
        raise InputError(f"{name} must be a vector, with one entry for each sample.")
    vector = _aligned(given, samples, name)
    if vector.isna().any():
        raise InputError(f"{name} is missing for {some(samples[vector.isna()])}. Leave those samples out.")
    return vector


def _classes(labels: pd.Series) -> pd.Series:
    found = sorted(set(labels), key=str)
    if set(found) <= {0, 1}:
        return (
            labels.astype(bool)
            .map({False: "control", True: "case"})
            .astype(pd.CategoricalDtype(["control", "case"]))
        )
    if len(found) == 2:
        raise InputError(
            f"is_case holds {some(found)}, which does not say who the cases are. "
            f"Pass booleans, such as labels == {found[1]!r}."
        )
    return labels.astype(str).astype("category")
