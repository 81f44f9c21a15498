"""Who is compared with whom in a differential test."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from oncoflow.cohort import Design
from oncoflow.errors import InputError, some
from oncoflow.notices import notify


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
            notify(inseparable(lost) + " The marker tests are not adjusted for it.")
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


def inseparable(names: list[str]) -> str:
    return f"The covariate {some(names)} cannot be told apart from the classes in these samples."
