"""What joining layers gains over the best single layer, on the same folds, over several seeds."""

import sys

import pandas as pd

from benchmarks.harness import example_study
from oncoflow import evaluate_study

STUDIES = [("rosmap", "rosmap", "all"), ("brca", "brca_luminal", "integrated")]


def main(seeds: list[int]) -> None:
    print("| Study | Model | Best single layer | Its AUC | Integrated | Gain |\n|---|---|---|---|---|---|")
    for file, name, joined in STUDIES:
        study = example_study(file, name).model_dump()
        boards = pd.concat([evaluate_study(study, seed=seed)[0] for seed in seeds])
        for model, auc in boards.pivot_table("auc", "model", "feature_set").iterrows():
            single = auc.drop(joined).idxmax()
            gain = auc[joined] - auc[single]
            print(f"| {name} | {model} | {single} | {auc[single]:.3f} | {auc[joined]:.3f} | {gain:+.3f} |")


if __name__ == "__main__":
    main([int(seed) for seed in sys.argv[1:]] or [0, 1, 2, 3])
