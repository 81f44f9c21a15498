"""Differentially methylated loci."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from oncoflow.assays.arguments import given_comparison, numeric_matrix
from oncoflow.assays.comparison import Comparison
from oncoflow.assays.marker_choice import strongest_contrasts
from oncoflow.assays.methylation.groups import TwoGroups
from oncoflow.assays.methylation.locus_test import (
    COLUMNS,
    WORKING_COLUMNS,
    LocusTest,
    blocks_of,
    reference_columns,
)
from oncoflow.assays.methylation.many_classes import MOST_TESTED_SINGLY, ClassTests
from oncoflow.assays.methylation.null import calibrated_p_values, shuffled_copies
from oncoflow.assays.methylation.scale import scale_problems
from oncoflow.errors import InputError, some

_CHANGED_Z = 3


def differential_methylation(
    betas: Any, is_case: Any, *, patients: Any = None, covariates: Any = None, seed: int = 0
) -> pd.DataFrame:
    """Test each probe for a difference in mean methylation, outliers aside.

    The means are of M-values, or of betas where the unchanged probes agree in those and not in M-values.
    Each group has its own moderated variance, and p values are checked against permutations pooled over
    probes. docs/methylation.md gives the method in full.

    Parameters
    ----------
    betas
        Samples by probes, from 0 to 1, with NaN for gaps.
    is_case
        True for cases. Labels of three or more classes set each class against all other samples.
    patients
        Each sample's patient. Replicates are averaged, and pairs are compared within the patient
        where at least half of the smaller group is paired.
    covariates
        Columns of numbers or text to adjust for.
    seed
        Fixes the permutations.

    Returns
    -------
    `score, delta_beta, p_value, q_value` for each probe, and with more than two classes `contrast`, the
    class that differs most. The score runs from -1 to 1, and is positive where cases are more methylated.
    `delta_beta` is the difference of the means, outliers included. A probe that has fewer than two
    values in a group is not tested, and gives NaN. `attrs["scales"]` says for each contrasted class
    whether its means were of 'm', of 'beta' or, with over ten classes, of 'direction'.

    Examples
    --------
    >>> import numpy as np
    >>> is_case = np.arange(20) < 10
    >>> betas = np.random.default_rng(0).beta(20, 30, (20, 200))
    >>> betas[is_case, 0] += 0.3
    >>> int(oncoflow.differential_methylation(betas, is_case)["q_value"].idxmin())
    0
    """
    values, comparison = checked_input(betas, is_case, patients, covariates)
    if len(comparison.contrasts) > MOST_TESTED_SINGLY:
        return ClassTests(values, comparison).table.drop(columns=WORKING_COLUMNS)
    table = locus_table(compare_loci(values, comparison, seed), values.columns)
    return table.drop(columns=WORKING_COLUMNS)


@dataclass(frozen=True)
class Contrast:
    """One class against the rest, and its result at each probe, by position."""

    name: str
    test: LocusTest
    loci: pd.DataFrame


def checked_input(
    betas: Any, is_case: Any, patients: Any, covariates: Any
) -> tuple[pd.DataFrame, Comparison]:
    values = numeric_matrix(betas, "betas")
    comparison = given_comparison(values.index, is_case, patients, covariates)
    problems = scale_problems(values.to_numpy())
    if (wrong := problems != "").any():
        raise InputError(
            f"betas: sample {some(values.index[wrong])}: {problems[wrong][0]}. Convert them first."
        )
    return values, comparison


def compare_loci(
    values: pd.DataFrame, comparison: Comparison, seed: int, allowed: np.ndarray | None = None
) -> list[Contrast]:
    """Test the allowed probes, by default all, for each contrast."""
    betas = values.to_numpy()
    allowed = np.ones(betas.shape[1], dtype=bool) if allowed is None else allowed
    reference = betas[:, reference_columns(values.columns, allowed)]
    contrasts = []
    for code, name in comparison.contrasts.items():
        groups = TwoGroups(comparison, code)
        test = LocusTest(groups, groups.arranged(reference))
        loci = test.apply(map(groups.arranged, blocks_of(betas)))
        # Shuffling probes that truly differ would widen the null.
        z = test.apply([test.reference])["z"].to_numpy()
        unchanged = test.reference[:, ~(z > max(_CHANGED_Z, z.min()))]
        null = test.repeated_on(shuffled_copies(groups, unchanged, seed)[0])
        loci["p_value"] = calibrated_p_values(loci["z"], null["z"])
        loci.loc[~allowed | loci["p_value"].isna(), ["score", "delta_beta", "z", "p_value"]] = np.nan
        contrasts.append(Contrast(name, test, loci))
    return contrasts


def locus_table(contrasts: list[Contrast], probes: pd.Index) -> pd.DataFrame:
    table = strongest_contrasts({contrast.name: contrast.loci for contrast in contrasts}, COLUMNS, probes)
    table.attrs["scales"] = {contrast.name: contrast.test.scale.name for contrast in contrasts}
    return table
