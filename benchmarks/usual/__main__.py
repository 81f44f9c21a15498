"""Run the study in job.json, in the current folder, on the outer folds in folds.csv. Prints its best AUC."""

import json
import warnings
from pathlib import Path
from typing import Any

import mlflow
import numpy as np
import optuna
import pandas as pd
from joblib import Parallel, delayed
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.model_selection import StratifiedGroupKFold
from sklearn.pipeline import make_pipeline

from benchmarks.usual.features import feature_sets
from benchmarks.usual.models import build


def tuned(
    job: dict, model: str, steps: Any, table: pd.DataFrame, sheet: pd.DataFrame, settings: dict | None
) -> tuple[Any, dict]:
    """A pipeline tuned on four inner folds, unless its settings are given, and refitted."""
    warnings.simplefilter("ignore")
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    labels = sheet["label"].to_numpy()

    def fitted(trial: Any, rows: Any) -> Any:
        # With `memory`, the steps are fitted once on each training set, for all trials and models.
        pipeline = make_pipeline(steps(), build(model, trial, job["sizes"][model]), memory="steps")
        return pipeline.fit(table.iloc[rows], labels[rows])

    def objective(trial: optuna.Trial) -> float:
        losses = []
        for train, test in StratifiedGroupKFold(4).split(table, labels, sheet["patient"]):
            losses.append(log_loss(labels[test], fitted(trial, train).predict_proba(table.iloc[test])))
            trial.report(np.mean(losses), len(losses))
            if trial.should_prune():
                raise optuna.TrialPruned
        return np.mean(losses)

    if settings is None:
        search = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=0))
        search.optimize(objective, n_trials=job["trials"])
        settings = search.best_params
    return fitted(optuna.trial.FixedTrial(settings), slice(None)), settings


def main() -> None:
    job, sheet = json.loads(Path("job.json").read_text()), pd.read_csv("folds.csv", index_col="sample")
    mlflow.set_tracking_uri("sqlite:///usual.db")
    folds, aucs = sorted(sheet["fold"].unique()), []
    # The last training set is that of the model which is kept.
    trains = [sheet[sheet["fold"] != fold] for fold in [*folds, None]]
    tables = feature_sets(job["layers"])
    for name in job["feature_sets"]:
        (table, steps), chosen = tables[name], {}
        # As in oncoflow, a plain pool takes its settings from the search of the pool with a swarm.
        for model in sorted(job["sizes"], key=lambda model: model.startswith("bag_")):
            given = chosen.get(f"pso{model}", [None] * len(trains))
            fits = Parallel(-1)(
                delayed(tuned)(job, model, steps, table.loc[train.index], train, settings)
                for train, settings in zip(trains, given, strict=True)
            )
            chosen[model], (*outer, (final, settings)) = [found for _, found in fits], fits
            tests = [sheet[sheet["fold"] == fold] for fold in folds]
            scores = np.vstack(
                [
                    fit.predict_proba(table.loc[test.index])
                    for (fit, _), test in zip(outer, tests, strict=True)
                ]
            )
            truth = pd.concat(tests)["label"]
            aucs.append(
                roc_auc_score(truth, scores[:, 1] if scores.shape[1] == 2 else scores, multi_class="ovr")
            )
            with mlflow.start_run(run_name=f"{model} on {name}"):
                mlflow.log_params(settings)
                mlflow.log_metric("auc", aucs[-1])
                mlflow.sklearn.log_model(
                    final, name="model", serialization_format="cloudpickle", pip_requirements=[]
                )
    print(f"best AUC {max(aucs)}")


if __name__ == "__main__":
    main()
