"""Simulated laboratories that measure the same disease."""

import warnings

import numpy as np
import pandas as pd

import oncoflow
from oncoflow.cohort import Design

CLASSES = np.array(["normal", "tumour", "other"])


def laboratory(sizes, *, seed, prefix="n", effect=1.0):
    """Log values of 60 features, of which ten mark each class but the first, and the labels."""
    codes = np.repeat(np.arange(len(sizes)), sizes)
    values = np.random.default_rng(seed).normal(size=(len(codes), 60)) + np.linspace(5, 12, 60)
    for code in range(1, len(sizes)):
        values[codes == code, 10 * code - 10 : 10 * code] += effect
    ids = pd.Index([f"{prefix}{number}" for number in range(len(codes))], name="sample")
    columns = [f"f{number}" for number in range(60)]
    return pd.DataFrame(values, ids, columns), pd.Series(CLASSES[codes], ids, name="label")


def shifted(values):
    rng = np.random.default_rng(99)
    return values * rng.uniform(0.7, 1.4, 60) + rng.normal(1, 1.5, 60)


def trained(values, labels, layer=None, *, model="logistic", **evaluation):
    positive = {"positive": "tumour"} if labels.nunique() == 2 else {}
    study = {
        "samples": {"data": labels.reset_index(), "id": "sample", "label": "label", **positive},
        "layers": {"x": (layer or {"kind": "table"}) | {"data": values}},
        "models": [model],
        "tuning": {"trials": 0},
        "evaluation": {"folds": 2} | evaluation,
    }
    return quietly(oncoflow.fit_study, study, workers=1, progress=False).model


def quietly(call, *arguments, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", oncoflow.DataWarning)
        return call(*arguments, **options)


def recalls(model, values, labels):
    called = quietly(model.predict, {"x": values}).set_index("sample")["predicted"]
    return (called == labels).groupby(labels).mean()


def design_of(model, labels, patients=None):
    patients = labels.index.to_series() if patients is None else patients
    classes = pd.CategoricalDtype(model.decision.classes)
    return Design(labels.astype(classes), patients, pd.DataFrame(index=labels.index))
