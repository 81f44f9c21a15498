"""A simulated sheet whose age, grade and smoking each bear on the diagnosis."""

import numpy as np
import pandas as pd

import oncoflow

CLINIC = {
    "kind": "clinical",
    "columns": ["age", "grade", "smoking"],
    "ordered": {"grade": ["low", "mid", "high"]},
}


def simulated_sheet(count=120, seed=0):
    rng = np.random.default_rng(seed)
    age, grade, smoking = rng.normal(60, 10, count).round(), *rng.integers(0, 3, (2, count))
    risk = (age - 60) / 10 + 0.7 * (grade - 1) + (smoking == 2) - 0.3 + rng.logistic(size=count)
    columns = {
        "folder": np.arange(count) + 1,
        "sample": [f"s{number:03}" for number in range(count)],
        "diagnosis": np.where(risk > 0, "cancer", "control"),
        "age": np.where(np.arange(count) % 17 == 16, np.nan, age),
        "grade": np.array(["low", "mid", "high"])[grade],
        "smoking": np.array(["never", "former", "current"])[smoking],
    }
    return pd.DataFrame(columns)


def fit(sheet, layers=None, *, clinic=None, samples=None, **keys):
    study = {
        "samples": {"data": sheet, "id": "sample", "label": "diagnosis", "positive": "cancer"}
        | (samples or {}),
        "layers": {"clinic": CLINIC | {"data": sheet} | (clinic or {})} | (layers or {}),
        "models": ["logistic"],
        "tuning": {"trials": 0},
    }
    return oncoflow.fit_study(study | keys, workers=1, progress=False)
