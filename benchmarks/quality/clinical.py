"""The clinical model against scikit-learn's, and the error rates of added value and of enrichment.

`python -m benchmarks.quality.clinical [--seed N] [--runs N] [PART...]`
"""

import argparse
import warnings
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from benchmarks.harness import example_study
from oncoflow import evaluate_study
from oncoflow.assays import assay_of
from oncoflow.assays.contract import LayerFindings
from oncoflow.cohort import Design, Layer
from oncoflow.engine.enrichment import enrichment_table
from oncoflow.ingest.join import read_cohort
from oncoflow.notices import DataWarning
from oncoflow.statistics.added_value import added_value
from oncoflow.statistics.held_out import by_candidate
from oncoflow.statistics.permutation import permuted

PATIENTS = 150


def real(seed: int, runs: int) -> None:
    samples = example_study("rcc_urine", "rcc_urine").samples
    layer = {"kind": "clinical", "path": samples.path, "columns": ["age", "bmi", "sex", "smoker"]}
    study = {"samples": samples.model_dump(), "layers": {"clinic": layer}, "models": ["logistic"]}
    board, rows = evaluate_study(study, seed=seed, workers=1)
    sheet = pd.read_csv(samples.path, sep="\t", index_col=samples.id).loc[rows["sample"]]
    columns = make_column_transformer(
        (make_pipeline(SimpleImputer(), StandardScaler()), ["age", "bmi"]),
        (OneHotEncoder(handle_unknown="ignore"), ["sex", "smoker"]),
    )
    is_case, folds = sheet["group"] == "RCC", PredefinedSplit(rows["fold"].astype(int))
    peer = make_pipeline(columns, LogisticRegression())
    risks = cross_val_predict(peer, sheet, is_case, cv=folds, method="predict_proba")[:, 1]
    print(
        f"rcc_urine: AUC {board['auc'][0]:.3f}; scikit-learn, same folds: {roc_auc_score(is_case, risks):.3f}"
    )


def added(seed: int, runs: int) -> None:
    print("| The omics | Runs | Said to improve | Said to worsen | Mean change in AUC |\n" + "|---" * 5 + "|")
    for name, repeated, own in [("are noise", 0, 0), ("repeat age", 2, 0), ("have their own signal", 0, 1)]:
        count = runs // 4 if own else runs
        gains = pd.DataFrame(_gain(np.random.default_rng([seed, run]), repeated, own) for run in range(count))
        rejected = np.sign(gains["difference"]) * (gains["p_value"] <= 0.05)
        shares = f"{(rejected > 0).mean():.1%} | {(rejected < 0).mean():.1%}"
        print(f"| {name} | {count} | {shares} | {gains['difference'].mean():+.3f} |", flush=True)


def _gain(rng: np.random.Generator, repeated: float, own: float) -> tuple:
    age, hidden = rng.normal(size=(2, PATIENTS))
    smoking = rng.choice(["never", "former", "current"], PATIENTS)
    risk = age + (smoking == "current") + 1.5 * own * hidden + rng.logistic(size=PATIENTS)
    ids = pd.Index([f"s{number:03}" for number in range(PATIENTS)], name="sample")
    sheet = pd.DataFrame(
        {"label": np.where(risk > 0.3, "case", "control"), "age": age, "smoking": smoking}, ids
    )
    values = rng.normal(size=(PATIENTS, 50))
    values[:, :10] += (repeated * age + own * hidden)[:, None]
    study = {
        "samples": {"data": sheet, "id": "sample", "label": "label", "positive": "case"},
        "layers": {
            "clinic": {"kind": "clinical", "data": sheet, "columns": ["age", "smoking"]},
            "omics": {"kind": "table", "data": pd.DataFrame(values, ids).add_prefix("m")},
        },
        "feature_sets": {"clinic": ["clinic"], "all": ["clinic", "omics"]},
        "models": ["plsda"],
        "tuning": {"trials": 0},
    }
    design = Design(
        sheet["label"].astype(pd.CategoricalDtype(["control", "case"])), ids.to_series(), sheet[[]]
    )
    scored = by_candidate(evaluate_study(study, workers=1)[1], design)
    sides = ({key: one for key, one in scored.items() if key[1] == name} for name in study["feature_sets"])
    return added_value(*sides).gain("auc")


def sets(seed: int, runs: int) -> None:
    """Real expression, with sets that are as correlated as can be: a gene and its nearest neighbours."""
    study, rng = example_study("brca", "brca_luminal"), np.random.default_rng(seed)
    name = next(name for name, layer in study.layers.items() if layer.kind == "expression")
    cohort = read_cohort(study.samples, {name: study.layers[name]})
    layer = cohort.layers[name]
    ranks = StandardScaler().fit_transform(layer.values.rank())
    centres = rng.choice(ranks.shape[1], 100, replace=False)
    nearest = np.argsort(-np.abs(ranks[:, centres].T @ ranks), axis=1)[:, :30]
    with TemporaryDirectory() as folder:
        path = Path(folder, "sets.gmt")
        lines = ["\t".join([f"set{at}", "", *layer.values.columns[own]]) for at, own in enumerate(nearest)]
        path.write_text("\n".join(lines))
        designs = [cohort.design, *(permuted(cohort.design, rng) for _ in range(runs))]
        true, *shuffled = (_sets_found(study.layers[name], layer, design, path) for design in designs)
    print(
        f"True labels: {true} of 100 sets. Shuffled: any set in {np.count_nonzero(shuffled)} of {runs} runs."
    )


def _sets_found(options: object, layer: Layer, design: Design, path: Path) -> int:
    assay = assay_of("expression")
    featurizer = assay.featurizer(options, ["genes"], 0).fit(layer.values, design, layer.annotation)
    found = LayerFindings("rna", options, layer, design, featurizer, featurizer.markers_, [])
    return int((enrichment_table(found, assay.tables(found), path)["q_value"] < 0.05).sum())


if __name__ == "__main__":
    parts = {part.__name__: part for part in (real, added, sets)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts), help=", ".join(parts))
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--runs", type=int, default=100)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", DataWarning)
    for part in arguments.parts:
        parts[part](arguments.seed, arguments.runs)
