"""Accuracy of the isomiR studies: `python -m benchmarks.quality.isomir [--seed N] [STUDY...]`."""

import argparse
import contextlib
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.harness import real_data
from oncoflow import evaluate_study
from oncoflow.assays.isomir.simulate import write_cohort
from oncoflow.config.study import Study
from oncoflow.ingest.join import read_cohort
from oncoflow.statistics.leaderboard import rank_candidates
from oncoflow.tables.files.yaml_file import read_yaml

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
FILES = ["kidney_4class", "kidney_6class", "kidney_tumour", "kidney_confounding", "hnsc_isoforms"]


def proportions_only(folder: Path, seed: int) -> dict[str, Any]:
    """Tumour against normal, simulated, where no miRNA's total differs."""
    study = write_cohort(folder, seed, samples=200, mirnas=200, level_effect=0, share_effect=0.6)
    study["samples"] |= {"label": "tissue", "positive": "tumour"}
    feature_sets = {"totals": ["mirna.totals"], "isoforms": ["mirna.isoforms"]}
    return study | {"feature_sets": feature_sets, "models": ["logistic", "cnn"]}


def report(name: str, study: dict[str, Any], seed: int) -> None:
    start = time.process_time()
    leaderboard, predictions = evaluate_study(study, seed=seed)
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
    print(leaderboard[columns].round(4).to_string(index=False))
    settings = Study.checked(study, where=name).within(Path.cwd())
    comparisons = rank_candidates(
        predictions, read_cohort(settings.samples, settings.layers).design, seed=seed
    ).comparisons
    print(comparisons.round(4).to_string(index=False), flush=True)


def main() -> None:
    studies = {}
    for file in FILES:
        studies |= read_yaml(EXAMPLES / f"{file}.yaml")["studies"]
    names = [*studies, "proportions_only"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studies", nargs="*", default=names, help=", ".join(names))
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--model", help="only this model and the baseline")
    arguments = parser.parse_args()
    with TemporaryDirectory() as folder:
        Path(folder, "data").symlink_to(real_data())
        studies["proportions_only"] = proportions_only(Path(folder, "simulated"), arguments.seed)
        with contextlib.chdir(folder):
            for name in arguments.studies:
                models = {"models": arguments.model} if arguments.model else {}
                report(name, studies[name] | models, arguments.seed)


if __name__ == "__main__":
    main()
