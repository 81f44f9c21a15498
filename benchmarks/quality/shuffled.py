"""Every model on a real cohort of each assay with its labels shuffled, where AUC must be at chance."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks.harness import example_study
from oncoflow import evaluate_study
from oncoflow.ingest.join import read_cohort
from oncoflow.models.catalogue import MODELS
from oncoflow.statistics.permutation import permuted

STUDIES = [("lihc", "lihc"), ("kidney_4class", "kidney_4class"), ("rcc_urine", "rcc_urine")]


def main(seed: int) -> None:
    print("| Study | Candidates | Mean AUC | Lowest | Highest | Intervals above 0.5 |")
    print("|---" * 6 + "|")
    with TemporaryDirectory() as folder:
        for file, name in STUDIES:
            study = example_study(file, name)
            design, sheet = read_cohort(study.samples, study.layers).design, Path(folder, f"{name}.csv")
            labels = permuted(design, np.random.default_rng(seed)).labels
            pd.DataFrame({"label": labels, "patient": design.patients}).to_csv(sheet)
            samples = {"path": sheet, "id": "sample", "label": "label", "patient": "patient"}
            shuffled = study.model_dump(exclude={"model_options"}) | {
                "samples": samples | {"positive": study.samples.positive},
                "models": list(MODELS) if len(design.classes) == 2 else study.models,
                "tuning": {"trials": 2},
            }
            board = evaluate_study(shuffled, seed=seed)[0]
            spread = " | ".join(f"{value:.3f}" for value in board["auc"].agg(["mean", "min", "max"]))
            print(f"| {name} | {len(board)} | {spread} | {(board['auc_low'] > 0.5).sum()} |", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 0)
