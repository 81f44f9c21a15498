"""Labels shuffled under the null, and the p value that refits on them give."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import pandas as pd

from oncoflow.cohort import Design


def permuted_labels(design: Design, rng: np.random.Generator) -> pd.Series:
    """Labels shuffled in a way that keeps the structure of patients.

    Patients with equally many samples swap their whole sets of labels, and each patient's labels are
    then shuffled among their own samples, which is what breaks up tumour-normal pairs.
    """
    by_size = defaultdict(list)
    for rows in design.patients.groupby(design.patients).indices.values():
        by_size[len(rows)].append(rows)
    source = np.arange(len(design.labels))
    for patients in by_size.values():
        blocks = np.array(patients)
        source[blocks] = rng.permuted(rng.permutation(blocks), axis=1)
    return design.labels.iloc[source].set_axis(design.samples)


def p_value(observed: float, permuted: Sequence[float]) -> float:
    """The share of refits that did at least as well, with the observed one counted among them."""
    return (1 + sum(auc >= observed - 1e-12 for auc in permuted)) / (1 + len(permuted))
