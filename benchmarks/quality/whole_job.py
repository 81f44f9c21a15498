"""The methylation demo's best AUC beside the usual way's, over fresh cohorts: one is too few to tell."""

import secrets
import sys
from functools import partial
from pathlib import Path

import pandas as pd

from benchmarks.speed.studies import both_ways
from oncoflow.assays.methylation.simulate import write_demo


def integrated(folder: Path, seed: int) -> dict:
    """The feature set that wins on either side."""
    return write_demo(folder, seed) | {"feature_sets": {"integrated": ["rna", "dna"]}}


def main(first_seed: int) -> None:
    seeds = range(first_seed, first_seed + 8)
    rows = [[auc for _, auc in both_ways(partial(integrated, seed=seed), trials=4)] for seed in seeds]
    aucs = pd.DataFrame(rows, seeds, ["oncoflow", "the usual way"]).assign(lead=[a - b for a, b in rows])
    print(pd.concat([aucs, aucs.agg(["mean", "sem"])]).round(4))


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else secrets.randbelow(10**6))
