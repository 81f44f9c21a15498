"""Loading GDC's isoform files against a pandas loop, and a tuned CNN against the usual torch loop.

With ONCOFLOW_DATA set, the large sizes are the HNSC files and the kidney cohort; else simulated ones.
"""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import optuna
import pandas as pd
import torch
from sklearn.metrics import log_loss
from sklearn.model_selection import StratifiedGroupKFold

from benchmarks.harness import Ratio, example_study, measure
from benchmarks.usual.cnn import usual_cnn
from benchmarks.usual.isoforms import pandas_loop
from oncoflow import read_layer
from oncoflow.assays.isomir.features import IsomirFeatures
from oncoflow.assays.isomir.simulate import write_cohort
from oncoflow.config.study import Study
from oncoflow.ingest.join import read_cohort
from oncoflow.models.cnn.classifier import CNN
from oncoflow.notices import collect_notices
from oncoflow.tables.files.archives import unpacked

# Given a trial, training features, labels and patients: a function from features to probabilities.
Fit = Callable[[Any, pd.DataFrame, np.ndarray, np.ndarray], Callable[[pd.DataFrame], np.ndarray]]


def run(large: bool, seed: int) -> Iterator[Ratio]:
    with ExitStack() as stack, collect_notices():
        folder = Path(stack.enter_context(TemporaryDirectory()))
        if large and "ONCOFLOW_DATA" in os.environ:
            files, cohort = (example_study(name, name) for name in ("hnsc_isoforms", "kidney_6class"))
            names = "HNSC", "kidney"
        else:
            samples, mirnas = (569, 1000) if large else (120, 100)
            study = write_cohort(
                folder, seed, samples=samples, mirnas=mirnas, level_effect=0.9, share_effect=0.5
            )
            files = cohort = Study.checked(study, where="simulated")
            names = "simulated", "simulated"
        layer = files.layers["mirna"]
        yield _loading(
            stack.enter_context(unpacked(layer.path)), layer.file_sheet, layer.annotation, names[0]
        )
        yield _tuning(cohort, names[1], seed, trials=CNN.trials if large else 2)


def _loading(folder: Path, sheet: Path, annotation: Path, name: str) -> Ratio:
    tables = {}

    def ours() -> None:
        tables["ours"] = read_layer(folder, kind="isomir", file_sheet=sheet, annotation=annotation)

    def theirs() -> None:
        tables["theirs"] = pandas_loop(folder, sheet, annotation)

    costs = measure(ours, repeats=2), measure(theirs)
    expected = tables["theirs"]
    np.testing.assert_array_equal(tables["ours"].loc[expected.index, expected.columns], expected)
    return Ratio("Load GDC isoform files", f"{len(expected)} files, {name}", "pandas loop", *costs, target=3)


def _tuning(study: Study, name: str, seed: int, *, trials: int) -> Ratio:
    """Both sides get the same features, folds, number of trials, pruner and one thread."""
    cohort = read_cohort(study.samples, study.layers)
    values, design = cohort.layers["mirna"].values, cohort.design
    labels, patients = design.labels.cat.codes.to_numpy(), design.patients.to_numpy()
    train, test = next(
        StratifiedGroupKFold(5, shuffle=True, random_state=seed).split(values, labels, patients)
    )
    featurizer = IsomirFeatures().fit(values.iloc[train], design.of(design.samples[train]))
    features = featurizer.transform(featurizer.conform(values), "isoforms")
    inner = list(StratifiedGroupKFold(3).split(train, labels[train], patients[train]))
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    accuracies = []

    def tune(fit: Fit) -> None:
        def fitted(trial: Any, rows: np.ndarray) -> Callable[[pd.DataFrame], np.ndarray]:
            return fit(trial, features.iloc[rows], labels[rows], patients[rows])

        def objective(trial: optuna.Trial) -> float:
            losses = []
            for step, (seen, unseen) in enumerate(inner):
                predicted = fitted(trial, train[seen])(features.iloc[train[unseen]])
                losses.append(log_loss(labels[train[unseen]], predicted))
                trial.report(np.mean(losses), step)
                if trial.should_prune():
                    raise optuna.TrialPruned
            return np.mean(losses)

        search = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed))
        search.optimize(objective, n_trials=trials)
        predict = fitted(optuna.trial.FixedTrial(search.best_params), train)
        accuracies.append(np.mean(predict(features.iloc[test]).argmax(axis=1) == labels[test]))

    def ours(trial: Any, *data: Any) -> Callable[[pd.DataFrame], np.ndarray]:
        return CNN.build(seed).set_params(**CNN.search(trial)).fit(*data).predict_proba

    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    torch.manual_seed(seed)
    torch.optim.AdamW([torch.zeros(1)])  # its first use imports for a second, which is not training
    costs = measure(lambda: tune(ours)), measure(lambda: tune(usual_cnn))
    torch.set_num_threads(threads)
    return Ratio(
        f"Tune and fit a CNN, {trials} trials (accuracy {accuracies[0]:.3f})",
        f"{features.shape[0]} x {features.shape[1]}, {name}",
        f"Optuna and DataLoader loop (accuracy {accuracies[1]:.3f})",
        *costs,
        target=3,
    )
