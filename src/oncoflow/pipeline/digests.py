"""Recognising a sample by its values, whatever it is called."""

import hashlib

import numpy as np
import pandas as pd

from oncoflow.cohort import Cohort

Digests = dict[str, dict[str, str]]
"""By layer and sample, a digest of the sample's values. It tells a renamed sample from a new one."""


def sample_digests(cohort: Cohort) -> Digests:
    digests = {}
    for name, layer in cohort.layers.items():
        order = layer.values.columns.argsort()
        digests[name] = {
            sample: hashlib.blake2b(row[order].tobytes(), digest_size=6).hexdigest()
            for sample, row in zip(layer.values.index, layer.values.to_numpy(), strict=True)
        }
    return digests


def renamed(then: Digests, now: Digests) -> dict[str, str]:
    """Today's id for each sample whose values now stand under another id, or whose id another has taken."""
    moved: dict[str, str] = {}
    for layer in sorted(then.keys() & now.keys()):
        old, new = (pd.Series(side[layer], dtype=object).drop_duplicates(keep=False) for side in (then, now))
        today = old.map(pd.Series(new.index, index=new.to_numpy())).dropna()
        taken = np.isin(today, list(moved.values()))
        moved = today[~taken].to_dict() | moved
    return {sample: f"{sample} (replaced)" for sample in moved.values()} | moved
