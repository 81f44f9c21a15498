"""Survival: real cohorts against scikit-survival, another cohort, shuffled outcomes, coverage and speed.

Usage: python -m benchmarks.quality.survival PART... ONCOFLOW_DATA names the cohorts' folder, and
PEER_PYTHON an interpreter that has scikit-survival.
"""

import json
import os
import subprocess
import sys
import time
import warnings
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import oncoflow
from oncoflow.cohort import Design
from oncoflow.models.survival.cox import Cox
from oncoflow.models.survival.likelihood import follow_up
from oncoflow.outcomes.survival.decision import RiskDecision
from oncoflow.outcomes.survival.metrics import concordance
from oncoflow.outcomes.survival.report.hazards import group_p_value
from oncoflow.outcomes.survival.simulate import simulated_cohort
from oncoflow.statistics.held_out import by_candidate

COHORTS = [
    *(f"surv_tcga_rna/{name}" for name in ("blca", "gbmlgg", "hnsc", "kirc", "lihc", "luad", "stad")),
    "surv_ovarian/tcga_mirna_agilent",
]


def read(name):
    stem = Path(os.environ["ONCOFLOW_DATA"], "survival", name)
    sheet = pd.read_csv(f"{stem}_samples.csv", index_col=0).dropna(subset=["time", "event"]).sort_index()
    return sheet, pd.read_csv(f"{stem}.csv.gz", index_col=0).loc[sheet.index]


def simulated(seed, patients, genes):
    sheet, values = simulated_cohort(seed, patients, genes)
    return sheet.assign(time=sheet.pop("months"), event=(sheet.pop("vital_status") == "Dead") * 1), values


def study_of(sheet, values, models, clinical=()):
    layers = {"omics": {"kind": "table", "data": values}}
    layers |= {"clinic": {"kind": "clinical", "data": sheet, "columns": clinical}} if clinical else {}
    samples = {"data": sheet, "id": "sample", "time": "time", "event": "event"}
    return {"samples": samples, "layers": layers, "models": models}


def design_of(sheet):
    labels, targets = sheet["event"].astype("category"), sheet[["time", "event"]]
    return Design(labels, sheet.index.to_series(), sheet[[]], "survival", targets)


def c_index(sheet, risks, folds=None):
    return concordance(sheet["time"].to_numpy(), sheet["event"].to_numpy() == 1, np.array(risks), folds).value


def folds_of(predictions, sheet):
    return predictions.groupby("sample")["fold"].first().astype(int)[sheet.index].to_numpy()


def peer(model, sheet, values, folds, clinical=()):
    coded = pd.get_dummies(sheet[list(clinical)], dtype=float) if clinical else sheet[[]]
    joined = np.hstack([coded, values])
    target, is_clinical = (
        follow_up(sheet["time"], sheet["event"]),
        np.arange(joined.shape[1]) < coded.shape[1],
    )
    with TemporaryDirectory() as folder:
        file, script = Path(folder, "folds.npz"), Path(__file__).with_name("survival_peers.py")
        np.savez(file, values=joined, target=target, folds=folds, is_clinical=is_clinical)
        return json.loads(subprocess.check_output([os.environ["PEER_PYTHON"], "-P", script, file, model]))


def cohorts(peers=("coxnet", "forest")):
    rows = {}
    for name in COHORTS:
        sheet, values = read(name)
        clinical = [column for column in ("age", "sex", "stage", "grade") if column in sheet]
        board, predictions = oncoflow.evaluate_study(
            study_of(sheet, values, ["ensemble"], clinical), workers=1
        )
        row = {
            f"{one.model} {one.feature_set}": one.c_index for one in board.sort_values("model").itertuples()
        }
        folds = folds_of(predictions, sheet)
        for model in peers if "PEER_PYTHON" in os.environ else ():
            row[f"peer {model}"] = c_index(sheet, peer(model, sheet, values, folds, clinical)["risks"], folds)
        rows[name] = pd.Series(row)
        print(name, rows[name].round(3).to_dict(), flush=True)
    print(pd.DataFrame(rows).mean(axis=1).round(4))


def transfer():
    (sheet, values), (other, new) = read("surv_dlbcl/lenz_chop"), read("surv_dlbcl/lenz_rchop")
    for layer in ({"kind": "table"}, {"kind": "expression", "scale": "log"}):
        study = study_of(sheet, values, None)
        study["layers"]["omics"] |= layer
        result = oncoflow.fit_study(study, workers=1, progress=False)
        found = {
            model: round(c_index(other, result.models[model, feature_set].predict({"omics": new})["risk"]), 4)
            for model, feature_set in result.leaderboard[["model", "feature_set"]].to_numpy()
        }
        print(f"{layer['kind']}: C on lenz_rchop, the winner first: {found}")


def shuffled(runs=100):
    """The winner of three candidates, with the p value that the report gives it."""
    rows = []
    for seed in range(runs):
        sheet, values = simulated(seed, 120, 50)
        sheet[["time", "event"]] = sheet[["time", "event"]].sample(frac=1, random_state=seed).to_numpy()
        study = study_of(sheet, values, ["cox"], ["age", "stage"]) | {"tuning": {"trials": 0}}
        board, predictions = oncoflow.evaluate_study(study, workers=1)
        winner = by_candidate(predictions, design_of(sheet))[tuple(board.iloc[0, :2])]
        rows.append((board["c_index"].mean(), group_p_value(winner, len(board)) < 0.05))
    print("mean C {:.3f}, significant splits {:.0%}".format(*np.mean(rows, axis=0)))


def coverage(runs=200):
    """Cross-validated intervals, against what the same folds' models reach on 1,000 new patients."""
    for signal in (True, False):
        covered = []
        for seed in range(runs):
            sheet, values = simulated(seed, 1200, 40)
            values = (values - values.mean()).set_axis(np.roll(values.index, 0 if signal else 1)).sort_index()
            inside, outside = (by_candidate(rows, design_of(sheet)) for rows in _folds(sheet, values))
            found, truth = (side["cox", "omics"] for side in (inside, outside))
            limits = {
                name: found.estimate(name).interval() for name in ("c_index", "uno_c", "time_auc", "brier")
            }
            covered.append(
                {name: low <= truth.estimate(name).value <= high for name, (low, high) in limits.items()}
            )
        print("signal" if signal else "noise", pd.DataFrame(covered).mean().round(3).to_dict(), flush=True)


def _folds(sheet, values):
    """Predictions for the first 200 patients out of fold, and for the others by each fold's model in turn."""
    target, folds = follow_up(sheet["time"], sheet["event"]), np.arange(len(sheet)) % 5
    is_known, parts = np.arange(len(sheet)) < 200, []
    for fold in range(5):
        train = is_known & (folds != fold)
        scores = Cox().fit(values[train], target[train]).predict(values)[None, :, None]
        decision = RiskDecision([], ("omics",), (12.0, 36.0, 60.0)).fit(
            scores[:, train], design_of(sheet[train])
        )
        own = folds == fold
        parts.append(decision.results(scores[:, own]).assign(sample=sheet.index[own], fold=str(fold)))
    rows = pd.concat(parts).assign(model="cox", feature_set="omics", repeat=0)
    is_inside = rows["sample"].isin(sheet.index[is_known])
    return rows[is_inside], rows[~is_inside]


def speed():
    """`cox` with four penalties and a `forest` of 100 trees. The first study only warms up."""
    for patients, genes in [(50, 30), (200, 2000), (2000, 2000), (500, 20_000)]:
        sheet, values = simulated(0, patients, genes)
        study = study_of(sheet, values, ["forest"]) | {"model_options": {"forest": {"n_estimators": 100}}}
        start = time.process_time()
        _, predictions = oncoflow.evaluate_study(study, workers=1)
        print(f"{patients} x {genes}: {time.process_time() - start:.1f} CPU s", flush=True)
    if "PEER_PYTHON" in os.environ:
        print(f"peer: {peer('nested', sheet, values, folds_of(predictions, sheet))['seconds']:.1f} CPU s")


if __name__ == "__main__":
    warnings.simplefilter("ignore", oncoflow.DataWarning)
    for part in sys.argv[1:]:
        {run.__name__: run for run in (cohorts, transfer, shuffled, coverage, speed)}[part]()
