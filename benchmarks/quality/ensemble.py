"""`ensemble` against its peers, on the families that played no part in its design.

Cells are the mean AUC of the same five folds. Our models run in a default study, which also calibrates them.
`PEER_PYTHON` may name an interpreter that has AutoGluon.

    python -m benchmarks.quality.ensemble [--seeds N...] [--cache FOLDER] [FAMILY...]
"""

import argparse
import json
import logging
import os
import subprocess
import time
import warnings
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from joblib import Memory
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import oncoflow
from benchmarks.holdout import print_table
from benchmarks.quality.sites import FEWEST_PER_CLASS, cohorts

KEPT_ASIDE = ["crc_msi", "icb_response", "methyl_gbm_27k_450k", "mirna_brca_lumab", "ovarian_histotype"]


def _grid_search(train: np.ndarray, cases: np.ndarray, test: np.ndarray) -> dict:
    """The best of tuned logistic regression, SVM and forest, by three inner folds."""
    start, balanced = time.process_time(), {"class_weight": "balanced"}
    grid = [
        {"model": [LogisticRegression(max_iter=1000, **balanced)], "model__C": [0.001, 0.01, 0.1, 1]},
        {
            "model": [SVC(**balanced)],
            "model__C": [1, 10],
            "model__gamma": [0.1 / train.shape[1], 1 / train.shape[1]],
        },
        {"model": [RandomForestClassifier(random_state=0, **balanced)], "model__min_samples_leaf": [1, 5]},
    ]
    folds = StratifiedKFold(3, shuffle=True, random_state=0)
    best = GridSearchCV(Pipeline([("model", SVC())]), grid, scoring="roc_auc", cv=folds).fit(train, cases)
    scores = (
        best.predict_proba(test)[:, 1] if hasattr(best, "predict_proba") else best.decision_function(test)
    )
    return {"scores": scores, "seconds": time.process_time() - start}


def _autogluon(train: np.ndarray, cases: np.ndarray, test: np.ndarray) -> dict:
    with TemporaryDirectory() as folder:
        np.savez(saved := Path(folder, "fold.npz"), train=train, cases=cases, test=test)
        command = [os.environ["PEER_PYTHON"], Path(__file__).with_name("ensemble_peers.py"), saved]
        return json.loads(subprocess.check_output(command, text=True).splitlines()[-1])


def _compared(values: pd.DataFrame, labels: pd.Series, seed: int, peers: dict) -> pd.Series:
    positive, start = max(labels), time.process_time()
    study = {
        "samples": {"data": labels.reset_index(), "id": "sample", "label": "label", "positive": positive},
        "layers": {"x": {"kind": "table", "data": values}},
        "models": ["logistic", "ensemble"],
    }
    predictions = oncoflow.fit_study(study, seed=seed, workers=1, progress=False).predictions
    seconds, cases, aucs = {"our whole study, s": time.process_time() - start}, labels == positive, []
    for _, fold in predictions.groupby("fold"):
        scores = fold.pivot(index="sample", columns="model", values=f"p_{positive}")
        train = values.drop(scores.index)
        scaler = make_pipeline(SimpleImputer(), StandardScaler()).fit(train)
        for name, peer in peers.items():
            result = peer(
                scaler.transform(train),
                cases[train.index].to_numpy(),
                scaler.transform(values.loc[scores.index]),
            )
            scores[name] = result["scores"]
            seconds[f"{name}, s"] = seconds.get(f"{name}, s", 0) + result["seconds"]
        aucs.append(scores.apply(lambda column: roc_auc_score(cases[column.index], column)))
    return pd.concat([pd.DataFrame(aucs).mean(), pd.Series(seconds)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("families", nargs="*", default=KEPT_ASIDE)
    parser.add_argument("--seeds", nargs="+", type=int, default=[0])
    parser.add_argument("--cache", help="a folder that keeps the peers' results between runs")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    peers = {"grid search": _grid_search} | ({"AutoGluon": _autogluon} if "PEER_PYTHON" in os.environ else {})
    peers = {name: Memory(arguments.cache, verbose=0).cache(peer) for name, peer in peers.items()}
    rows = {
        f"{family}, {name}": pd.DataFrame(
            [_compared(*cohort, seed, peers) for seed in arguments.seeds]
        ).mean()
        for family in arguments.families
        for name, cohort in cohorts(family).items()
        if cohort[1].value_counts().min() >= FEWEST_PER_CLASS
    }
    table = pd.DataFrame(rows).T
    table.loc["Mean"] = table.mean()
    print_table(table.map("{:.3f}".format))


if __name__ == "__main__":
    main()
