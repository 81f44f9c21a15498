"""Do the intervals cover with the default models, and with folds of whole batches? All simulated.

`python -m benchmarks.quality.coverage {models,batches} [--cohorts N] [--seed N]`

The truth is a model's AUC on the samples that one fold held out, averaged over all folds and cohorts.
"""

import argparse
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from scipy.special import expit

from benchmarks.quality.inference import predictions_from
from oncoflow import evaluate_study
from oncoflow.cohort import Design
from oncoflow.outcomes.classes.predictions import ClassPredictions
from oncoflow.statistics.held_out import by_candidate
from oncoflow.statistics.intervals import Estimate
from oncoflow.statistics.metrics import auc

# Layer kind, patients in each class, features, and the shift of five markers in standard deviations.
SETTINGS = {
    "30 + 30 patients, 300 genes, no signal": ("expression", 30, 300, 0.0),
    "50 + 50, 300 genes, markers barely detectable": ("expression", 50, 300, 0.7),
    "40 + 40, a table of 20 features, strong": ("table", 40, 20, 0.9),
}
# Batches, folds, patients in a batch, the distance between the classes, and its spread between batches.
BATCHED = {
    "4 batches of 50, no signal": (4, 4, 50, 0.0, 0.0),
    "4 batches of 50, alike": (4, 4, 50, 1.0, 0.0),
    "4 batches of 50, unlike": (4, 4, 50, 1.0, 0.5),
    "8 batches of 25, unlike": (8, 8, 25, 1.0, 0.5),
    "20 batches of 12 in 5 folds, alike": (20, 5, 12, 1.0, 0.0),
    "20 batches of 12 in 5 folds, unlike": (20, 5, 12, 1.0, 0.6),
    "6 batches of 80 in 5 folds, unlike": (6, 5, 80, 1.2, 0.6),
}


def run_study(kind: str, patients: int, features: int, shift: float, seed: int) -> pd.DataFrame:
    """The predictions for one simulated cohort, with default settings."""
    rng = np.random.default_rng(seed)
    samples = pd.Index([f"s{number:03}" for number in range(2 * patients)], name="sample")
    is_case = np.arange(2 * patients) % 2
    values = rng.standard_normal((len(samples), features))
    values[:, :5] += shift * is_case[:, None]
    if kind == "expression":
        values = rng.poisson(500 * np.exp(0.5 * values))
    with TemporaryDirectory() as folder:
        sheet, layer = Path(folder, "sheet.csv"), Path(folder, "layer.csv")
        pd.DataFrame({"label": np.array(["control", "case"])[is_case]}, samples).to_csv(sheet)
        pd.DataFrame(values, samples).add_prefix("g").to_csv(layer)
        return evaluate_study(
            {
                "samples": {"path": sheet, "id": "sample", "label": "label", "positive": "case"},
                "layers": {"x": {"kind": kind, "path": layer}},
            },
            workers=1,
        )[1]


def by_model(studies: Iterable[pd.DataFrame]) -> pd.DataFrame:
    """Each model's coverage over these studies' predictions, with and without the allowance for pooling."""
    models: dict[str, list[ClassPredictions]] = {}
    for predictions in studies:
        labels = predictions.groupby("sample")["label"].first().astype(str)
        labels = labels.astype(pd.CategoricalDtype(["control", "case"]))
        design = Design(labels, labels.index.to_series(), pd.DataFrame(index=labels.index))
        for candidate, held_out in by_candidate(predictions, design).items():
            models.setdefault(candidate.model, []).append(held_out)
    rows = {}
    for model, cohorts in models.items():
        truth = np.mean([auc(one.labels, one.probabilities[0], one.fold_numbers[0]) for one in cohorts])
        found = [one.estimate("auc") for one in cohorts]
        rows[model] = {
            "Expected AUC": truth,
            "Mean estimate": np.mean([one.value for one in found]),
            "Coverage": _covered(found, truth),
            "Upper limit not raised": _covered([replace(one, shortfall=0.0) for one in found], truth),
        }
    return pd.DataFrame(rows).T


def batched_study(
    batches: int, folds: int, patients: int, distance: float, spread: float, rng: np.random.Generator
) -> ClassPredictions:
    """Nearest centroids, with the training prevalence as prior, on batches of 20% to 80% cases."""
    batch = np.arange(batches).repeat(patients)
    is_case = np.tile(np.arange(patients), batches) < np.linspace(0.2, 0.8, batches)[batch] * patients
    values = rng.normal(size=(len(batch), 20))
    effects = is_case * (distance + spread * rng.normal(size=batches))[batch]
    values[:, :4] += (effects[:, None] + spread * rng.normal(size=(batches, 4))[batch]) / 2
    fold, scores = batch % folds, np.zeros(len(batch))
    for held in (fold == number for number in range(folds)):
        cases, controls = values[~held & is_case], values[~held & ~is_case]
        middle, direction = (cases.mean(0) + controls.mean(0)) / 2, cases.mean(0) - controls.mean(0)
        scores[held] = expit((values[held] - middle) @ direction + np.log(len(cases) / len(controls)))
    pooled = predictions_from(is_case.astype(int), np.c_[1 - scores, scores][None], np.arange(len(batch)))
    return replace(pooled, fold_numbers=fold[None], batches=batch)


def by_batch(cohorts: list[ClassPredictions]) -> dict[str, float]:
    found = [one.estimate("auc") for one in cohorts]
    truth = np.mean([one.value for one in found])
    return {
        "Expected AUC": truth,
        "Pooled AUC": np.mean([auc(one.labels, one.probabilities[0]) for one in cohorts]),
        "Coverage": _covered(found, truth),
        "Over patients only": _covered([replace(one, batches=None) for one in found], truth),
        "Width": np.mean([np.ptp(one.interval()) for one in found]),
    }


def _covered(estimates: list[Estimate], truth: float) -> float:
    return np.mean([low <= truth <= high for low, high in (one.interval() for one in estimates)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=["models", "batches"])
    parser.add_argument("--cohorts", type=int, default=300)
    parser.add_argument("--seed", type=int, default=200)
    arguments = parser.parse_args()
    seeds = np.arange(arguments.cohorts) + arguments.seed
    if arguments.table == "models":
        table = pd.concat(
            {
                name: by_model(run_study(*setting, seed=1000 * number + seed) for seed in seeds)
                for number, (name, setting) in enumerate(SETTINGS.items())
            }
        )
    else:
        rows = {
            name: by_batch([batched_study(*setting, np.random.default_rng([seed, number])) for seed in seeds])
            for number, (name, setting) in enumerate(BATCHED.items())
        }
        table = pd.DataFrame(rows).T
    print(table.round(3).to_string())


if __name__ == "__main__":
    main()
