"""`ensemble` on the five cohorts of Mendez et al. (2019): their published splits, and 20 others."""

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score
from sklearn.svm import SVC

from benchmarks import metabolomics
from benchmarks.harness import real_data
from benchmarks.holdout import catalogued, print_aucs, print_table, split_aucs, tuned, tuned_pls
from benchmarks.metabolomics import MENDEZ, Split


def _tuned_svm(split: Split, seed: int) -> np.ndarray:
    grid = {"C": [0.1, 1, 10, 100], "gamma": np.array([0.01, 0.1, 1]) / split.train.shape[1]}
    return tuned(SVC(class_weight="balanced"), grid, split, seed, scoring="roc_auc").decision_function(
        split.test
    )


def _published_splits() -> None:
    data = real_data()
    published = metabolomics.published_aucs(data)
    table = published[["PLS-DA", published.mean().idxmax()]].add_prefix("published ")
    for name in MENDEZ:
        split = metabolomics.task(data, name).split(*metabolomics.published_split(data, name))
        table.loc[name, "ensemble"] = roc_auc_score(split.test_cases, catalogued("ensemble")(split, 0))
    print_table(pd.concat([table, table.mean().to_frame("Mean").T]).T.map("{:.3f}".format))


def main() -> None:
    _published_splits()
    scorers = {name: catalogued(name) for name in ("ensemble", "logistic", "svm", "forest", "boosting")}
    scorers |= {"tuned SVM": _tuned_svm, "tuned PLS-DA": tuned_pls}
    print_aucs(
        split_aucs(scorers, MENDEZ), [("ensemble", rival) for rival in ("tuned SVM", "tuned PLS-DA", "svm")]
    )


if __name__ == "__main__":
    main()
