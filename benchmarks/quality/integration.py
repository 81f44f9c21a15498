"""What joining layers gains over the best single layer, on the same folds, over several seeds."""

import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from benchmarks.harness import real_data
from oncoflow import evaluate_study
from oncoflow.tables import read_yaml

EXAMPLES = Path(__file__).parents[2] / "examples"
STUDIES = [("rosmap.yaml", "rosmap", "all"), ("brca.yaml", "brca_luminal", "integrated")]


def main(seeds: list[int]) -> None:
    print("| Study | Model | Best single layer | Its AUC | Integrated | Gain |\n|---|---|---|---|---|---|")
    for file, name, joined in STUDIES:
        study = read_yaml(EXAMPLES / file)["studies"][name]
        boards = pd.concat([evaluate_study(study, seed=seed)[0] for seed in seeds])
        for model, auc in boards.pivot_table("auc", "model", "feature_set").iterrows():
            single = auc.drop(joined).idxmax()
            gain = auc[joined] - auc[single]
            print(f"| {name} | {model} | {single} | {auc[single]:.3f} | {auc[joined]:.3f} | {gain:+.3f} |")


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        Path(folder, "data").symlink_to(real_data())
        os.chdir(folder)
        main([int(seed) for seed in sys.argv[1:]] or [0, 1, 2, 3])
