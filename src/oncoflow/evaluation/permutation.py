"""Labels shuffled under the null, and the p value that refits on them give."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from oncoflow.cohort import Design


def permuted_labels(design: Design, rng: np.random.Generator) -> pd.Series:
    """Labels shuffled among units, a unit being a patient's samples of one class.

    Replicates move together, so they cannot narrow the null. Pairs are broken up: were they kept, normal
    labels would stay with the patients who gave a normal sample, and with half of the real normals.
    """
    units = design.labels.groupby([design.patients, design.labels], observed=True).ngroup().to_numpy()
    first_rows = np.unique(units, return_index=True)[1]
    return design.labels.iloc[rng.permutation(first_rows)[units]].set_axis(design.samples)


def p_value(observed: float, permuted: Sequence[float]) -> float:
    """The share of refits that did at least as well, with the observed one counted among them."""
    return (1 + sum(auc >= observed - 1e-12 for auc in permuted)) / (1 + len(permuted))
