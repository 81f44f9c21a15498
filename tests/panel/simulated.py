"""Simulated studies in which the true markers are known."""

import warnings

import numpy as np
import pandas as pd

import oncoflow
from oncoflow.notices import DataWarning


def labels_of(samples=90, classes=2):
    ids = pd.Index([f"s{number:03}" for number in range(samples)], name="sample")
    return pd.Series(np.array(["normal", "tumour", "other", "rare"])[np.arange(samples) % classes], ids)


def signal(labels, features=150, *, effect=1.2, seed=0, prefix="f"):
    """Standard noise, in which four features mark each class but the first."""
    values = np.random.default_rng(seed).normal(size=(len(labels), features))
    for code, name in enumerate(labels.unique()[1:]):
        values[labels == name, 4 * code : 4 * code + 4] += effect
    return pd.DataFrame(values, labels.index, [f"{prefix}{number:03}" for number in range(features)])


def counts(labels, *, seed=0, prefix="g"):
    rng = np.random.default_rng(seed)
    logs = signal(labels, effect=1.5, seed=seed, prefix=prefix)
    spread, level = rng.uniform(0.1, 0.8, logs.shape[1]), rng.uniform(4, 9, logs.shape[1])
    spread[:12] = 0.7
    means = np.exp(logs * spread + level + rng.normal(0, 0.4, (len(labels), 1)))
    return pd.DataFrame(rng.poisson(means), logs.index, logs.columns).astype(float)


def fitted(labels, layers, panel, *, seed=0, **settings):
    samples = {"data": labels.rename("label").reset_index(), "id": "sample", "label": "label"}
    study = {
        "samples": samples | ({"positive": "tumour"} if labels.nunique() == 2 else {}),
        "layers": layers,
        "models": ["logistic"],
        "tuning": {"trials": 0},
        "evaluation": {"folds": 4, "repeats": 1},
        "panel": panel,
    }
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DataWarning)
        return oncoflow.fit_study(study | settings, seed=seed, workers=1, progress=False)


def table(values, **options):
    return {"x": {"kind": "table", "data": values, **options}}


def markers_of(result):
    return list(result.panel["marker"][result.panel["role"] == "marker"])


def chances(scores):
    return scores.filter(regex="^p_").to_numpy(dtype=float)
