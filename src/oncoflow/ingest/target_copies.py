"""Leaving out the features that are one of the outcome's values in other units, as months for days."""

import numpy as np
import pandas as pd

from oncoflow.cohort import Layer
from oncoflow.errors import some
from oncoflow.ingest.recodings import without_features
from oncoflow.notices import notify

_FEWEST_SAMPLES = 8
_SCREENED_SAMPLES = 32


def without_target_copies(name: str, layer: Layer, targets: pd.DataFrame) -> Layer:
    """A copy has a rank correlation of 1 or -1 with a target, on the samples that have both."""
    for heading, column in targets.select_dtypes(["number", "bool"]).items():
        target = column.reindex(layer.values.index).astype(float)
        suspects = layer.values.iloc[:, _monotone(layer.values.to_numpy(), target.to_numpy())]
        copies = [feature for feature, values in suspects.items() if _ranks_alike(values, target)]
        if copies:
            notify(f"Layer {name!r}: left out {some(copies, 10)}, which only repeat the outcome's {heading}.")
        layer = without_features(name, layer, pd.Index(copies))
    return layer


def _monotone(cells: np.ndarray, target: np.ndarray) -> np.ndarray:
    """The columns that follow the target on a few samples, which spares ranking a large matrix."""
    order = np.argsort(target)[: np.count_nonzero(~np.isnan(target))]
    block = cells[order[:: 1 + len(order) // _SCREENED_SAMPLES]]
    return np.logical_not(
        (block < np.fmax.accumulate(block)).any(axis=0) & (block > np.fmin.accumulate(block)).any(axis=0)
    )


def _ranks_alike(values: pd.Series, target: pd.Series) -> bool:
    both = values.notna() & target.notna()
    own, wanted = values[both], target[both].rank()
    if both.sum() < _FEWEST_SAMPLES or wanted.nunique() < 2:
        return False
    return own.rank().equals(wanted) or own.rank(ascending=False).equals(wanted)
