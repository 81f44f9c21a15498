"""Accuracy of the isomiR studies: `python -m benchmarks.quality.isomir [--seed N...] [STUDY...]`.

With several seeds, a last table gives each model's mean, and its paired difference from the one before it.
"""

import argparse
import contextlib
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from benchmarks.harness import real_data
from oncoflow import evaluate_study
from oncoflow.assays.isomir.simulate import write_cohort
from oncoflow.config.study import Study
from oncoflow.ingest.join import read_cohort
from oncoflow.statistics.leaderboard import rank_candidates
from oncoflow.tables.files.yaml_file import read_yaml

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
FILES = ["kidney_4class", "kidney_6class", "kidney_tumour", "kidney_confounding", "hnsc_isoforms"]
_MANY = "data/many/many_tcga_mirna/tcga_31types"
TUMOUR_TYPES = {
    "samples": {"path": f"{_MANY}_samples.csv", "id": "sample", "label": "label"},
    "layers": {"mirna": {"kind": "isomir", "path": f"{_MANY}.csv.gz"}},
    "models": ["logistic", "cnn", "cnn_tree"],
}


def proportions_only(folder: Path, seed: int) -> dict[str, Any]:
    """Tumour against normal, simulated, where no miRNA's total differs."""
    study = write_cohort(folder, seed, samples=200, mirnas=200, level_effect=0, share_effect=0.6)
    study["samples"] |= {"label": "tissue", "positive": "tumour"}
    feature_sets = {"totals": ["mirna.totals"], "isoforms": ["mirna.isoforms"]}
    return study | {"feature_sets": feature_sets, "models": ["logistic", "cnn"]}


def report(name: str, study: dict[str, Any], seed: int) -> pd.DataFrame:
    start = time.process_time()
    leaderboard, predictions = evaluate_study(study, seed=seed, workers=1)
    print(f"\n{name}, seed {seed}, {time.process_time() - start:.0f} CPU seconds\n")
    columns = [
        "model",
        "feature_set",
        "accuracy",
        "accuracy_low",
        "accuracy_high",
        "balanced_accuracy",
        "auc",
    ]
    print(leaderboard[columns].round(5).to_string(index=False))
    settings = Study.checked(study, where=name).within(Path.cwd())
    comparisons = rank_candidates(
        predictions, read_cohort(settings.samples, settings.layers).design, seed=seed
    ).comparisons
    print(comparisons.round(4).to_string(index=False), flush=True)
    return leaderboard.assign(seed=seed)


def print_means(leaderboards: pd.DataFrame, models: list[str]) -> None:
    for feature_set, rows in leaderboards.groupby("feature_set"):
        for metric in "auc", "accuracy":
            table = rows.pivot(index="seed", columns="model", values=metric)[models]
            gains = table.diff(axis="columns")
            columns = {"mean": table.mean(), "gain": gains.mean(), "standard error": gains.sem()}
            print(f"\n{metric} on {feature_set}, over {len(table)} seeds\n")
            print(pd.DataFrame(columns).round(5).assign(ahead=(gains > 0).sum()).to_string(), flush=True)


def main() -> None:
    studies = {}
    for file in FILES:
        studies |= read_yaml(EXAMPLES / f"{file}.yaml")["studies"]
    names = [*studies, "proportions_only"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studies", nargs="*", default=names, help=", ".join([*names, "tumour_types"]))
    parser.add_argument("--seed", type=int, nargs="+", default=[0])
    parser.add_argument("--model", help="only this model and the baseline")
    parser.add_argument("--view", help="only this view, such as isoforms")
    parser.add_argument("--trials", type=int, help="in place of each model's own number")
    arguments = parser.parse_args()
    changes: dict[str, Any] = {"tuning": {"trials": arguments.trials}}
    changes |= {"models": ["logistic", arguments.model]} if arguments.model else {}
    changes |= {"feature_sets": {arguments.view: [f"mirna.{arguments.view}"]}} if arguments.view else {}
    with TemporaryDirectory() as folder:
        Path(folder, "data").symlink_to(real_data())
        studies["tumour_types"] = TUMOUR_TYPES
        studies["proportions_only"] = proportions_only(Path(folder, "simulated"), arguments.seed[0])
        with contextlib.chdir(folder):
            for name in arguments.studies:
                study = studies[name] | changes
                leaderboards = [report(name, study, seed) for seed in arguments.seed]
                if len(leaderboards) > 1:
                    print_means(pd.concat(leaderboards), study["models"])


if __name__ == "__main__":
    main()
