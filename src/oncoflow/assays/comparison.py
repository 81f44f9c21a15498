"""Who is compared with whom in a differential test, and how its best features become markers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from oncoflow.assays.univariate import q_values
from oncoflow.cohort import Design
from oncoflow.errors import InputError, some
from oncoflow.notices import notify

FEWEST_MARKERS = 20


@dataclass(frozen=True)
class Comparison:
    """Classes and patients as integer codes, and covariates as a centred matrix, a row for each sample.

    `contrasts` names each class that is set against the others, by its code.
    """

    samples: pd.Index
    classes: np.ndarray
    patients: np.ndarray
    covariates: pd.DataFrame
    contrasts: dict[int, str]

    @classmethod
    def of(cls, design: Design) -> Self:
        """A study's comparison. A class of one patient has no spread, so it is not contrasted."""
        classes = design.labels.cat.codes.to_numpy(dtype=np.intp)
        patients = pd.factorize(design.patients, sort=True)[0]
        wanted = [1] if len(design.classes) == 2 else range(len(design.classes))
        contrasts = {
            code: design.classes[code]
            for code in wanted
            if min(len(set(patients[classes == code])), len(set(patients[classes != code]))) >= 2
        }
        return cls(design.samples, classes, patients, _as_numbers(design.covariates), contrasts)

    @classmethod
    def given(cls, samples: pd.Index, is_case: Any, patients: Any, covariates: Any) -> Self:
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
        comparison = cls.of(design)
        if lost := independent_covariates(comparison.classes, comparison.covariates)[1]:
            raise InputError(_inseparable(lost) + " Leave it out of the covariates.")
        return comparison

    def units(self, sides: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each sample's unit and each unit's first sample. A unit is one patient on one side.

        Units are in the order of their sample ids, so the order of the rows changes nothing.
        """
        by_id = np.argsort(self.samples.astype(str), kind="stable")
        unit = np.empty(len(sides), dtype=np.intp)
        unit[by_id] = pd.factorize((self.patients * (sides.max() + 1) + sides)[by_id])[0]
        return unit, by_id[np.unique(unit[by_id], return_index=True)[1]]

    def adjusters(self, rows: np.ndarray, sides: np.ndarray, *, paired: bool = False) -> np.ndarray:
        """The covariates of these rows that can be told apart from `sides`, and from patients if paired."""
        blocks = self.patients[rows] if paired else None
        kept, lost = independent_covariates(sides, self.covariates.iloc[rows], blocks)
        if lost:
            notify(_inseparable(lost) + " The marker tests are not adjusted for it.")
        return kept


def independent_covariates(
    classes: np.ndarray, covariates: pd.DataFrame, blocks: np.ndarray | None = None
) -> tuple[np.ndarray, list[str]]:
    """The columns that add to the model, centred, and the names of those that it has no room for."""
    blocks = np.zeros(len(classes), dtype=np.intp) if blocks is None else blocks
    indicators = pd.get_dummies(classes, drop_first=True, dtype=float)
    sides, columns = (
        (frame - frame.groupby(blocks).transform("mean")).to_numpy() if frame.shape[1] else frame.to_numpy()
        for frame in (indicators, covariates.reset_index(drop=True))
    )
    room = len(classes) - len(set(blocks)) - sides.shape[1] - 2
    kept: list[int] = []
    lost = []
    for position, name in enumerate(covariates.columns):
        trial = columns[:, [*kept, position]]
        if np.linalg.matrix_rank(trial, tol=1e-8) <= len(kept):
            continue
        full_rank = np.linalg.matrix_rank(np.hstack([sides, trial]), tol=1e-8) > sides.shape[1] + len(kept)
        if full_rank and len(kept) < room:
            kept.append(position)
        else:
            lost.append(name)
    return columns[:, kept].astype(float), lost


def unit_means(values: np.ndarray, unit: np.ndarray, first: np.ndarray) -> np.ndarray:
    """A row for each unit: the mean of its samples' values, gaps aside."""
    means = values[first]
    for repeated in np.flatnonzero(np.bincount(unit) > 1):
        replicates = values[unit == repeated]
        with np.errstate(invalid="ignore"):
            means[repeated] = np.nansum(replicates, axis=0) / (~np.isnan(replicates)).sum(axis=0)
    return means


def strongest_contrasts(
    tests: dict[str, pd.DataFrame], columns: Sequence[str], index: pd.Index
) -> pd.DataFrame:
    """Each feature's most significant contrast, Bonferroni-corrected for their number, with q values."""
    if not tests:
        return pd.DataFrame(np.nan, index=index, columns=[*columns, "p_value", "q_value"])
    if len(tests) == 1:
        table = next(iter(tests.values())).set_axis(index)
        return table.assign(q_value=q_values(table["p_value"].to_numpy()))
    p_values = np.array([test["p_value"] for test in tests.values()])
    best = np.nan_to_num(p_values, nan=2).argmin(axis=0)
    stacked = pd.concat(tests.values(), ignore_index=True)
    table = stacked.iloc[best * len(index) + np.arange(len(index))].set_axis(index)
    p_value = np.minimum(table["p_value"].to_numpy() * len(tests), 1)
    contrast = np.where(np.isnan(p_value), None, np.array(list(tests), dtype=object)[best])
    return table.assign(p_value=p_value, q_value=q_values(p_value), contrast=contrast)


def best_markers(table: pd.DataFrame, q_level: float, most: int) -> pd.DataFrame:
    """The significant rows, best first, made up to a handful with the next best, and marked `selected`.

    With several contrasts, the classes take turns, so that an easy class does not take every place.
    """
    table = table.assign(selected=table["q_value"] < q_level)
    candidates = table[table["selected"]]
    if len(candidates) < FEWEST_MARKERS:
        candidates = table.dropna(subset="p_value").nsmallest(FEWEST_MARKERS, "p_value")
    ranked = candidates.sort_values("p_value", kind="stable")
    if "contrast" in ranked and ranked["selected"].all():
        ranked = ranked.iloc[np.argsort(ranked.groupby("contrast").cumcount().to_numpy(), kind="stable")]
    return ranked.head(most)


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
        return labels.astype(bool).map({False: "control", True: "case"}).astype(_CONTROL_THEN_CASE)
    if len(found) == 2:
        raise InputError(
            f"is_case holds {some(found)}, which does not say who the cases are. "
            f"Pass booleans, such as labels == {found[1]!r}."
        )
    return labels.astype(str).astype("category")


_CONTROL_THEN_CASE = pd.CategoricalDtype(["control", "case"])


def _as_numbers(covariates: pd.DataFrame) -> pd.DataFrame:
    """Numbers are standardised, with gaps at the mean. Each level of text, and its gaps, gets a column."""
    columns = {}
    for name, column in covariates.items():
        if pd.api.types.is_numeric_dtype(column):
            numbers = column.astype(float)
            if np.isinf(numbers).any():
                raise InputError(
                    f"The covariate {name!r} has infinite values. Mend them or leave them empty."
                )
            columns[str(name)] = ((numbers - numbers.mean()) / numbers.std()).fillna(0).to_numpy()
        else:
            text = column.astype(object).where(column.notna(), "missing").astype(str).to_numpy()
            columns |= {f"{name} = {level}": (text == level).astype(float) for level in sorted(set(text))[1:]}
    return pd.DataFrame(columns, index=covariates.index)


def _inseparable(names: list[str]) -> str:
    return f"The covariate {some(names)} cannot be told apart from the classes in these samples."
