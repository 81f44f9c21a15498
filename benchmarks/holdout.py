"""Models compared by their test AUC over the same random splits of real cohorts."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from sklearn.cross_decomposition import PLSRegression
from sklearn.metrics import make_scorer, roc_auc_score
from sklearn.model_selection import GridSearchCV, StratifiedKFold

from benchmarks.metabolomics import Split
from oncoflow.models.catalogue import model_named

# Fits on a split's training part, given a seed, and scores its test part.
Scorer = Callable[[Split, int], np.ndarray]


def scored(build: Callable[[int], Any]) -> Scorer:
    return lambda split, seed: build(seed).fit(split.train, split.train_cases).predict_proba(split.test)[:, 1]


def catalogued(name: str, **parameters: Any) -> Scorer:
    return scored(lambda seed: model_named(name).build(seed).set_params(**parameters))


def tuned(estimator: Any, grid: dict[str, Any], split: Split, seed: int, *, scoring: Any) -> GridSearchCV:
    folds = StratifiedKFold(5, shuffle=True, random_state=seed)
    return GridSearchCV(estimator, grid, scoring=scoring, cv=folds).fit(split.train, split.train_cases)


def tuned_pls(split: Split, seed: int) -> np.ndarray:
    search = tuned(
        PLSRegression(scale=False),
        {"n_components": range(1, 11)},
        split,
        seed,
        scoring=make_scorer(roc_auc_score),
    )
    return search.predict(split.test)


def print_aucs(aucs: pd.DataFrame, comparisons: list[tuple[str, str]]) -> None:
    """Mean (SD) over splits, and paired differences of the mean over cohorts."""
    by_cohort = aucs.groupby(level=0, sort=False)
    means, spreads = by_cohort.mean(), by_cohort.std()
    means.loc["Mean"], spreads.loc["Mean"] = means.mean(), spreads.mean()
    print_table((means.map("{:.3f}".format) + spreads.map(" ({:.3f})".format)).T)
    gains = pd.DataFrame({f"{ours} - {rival}": aucs[ours] - aucs[rival] for ours, rival in comparisons})
    by_seed = gains.groupby(level=1).mean()
    columns = {
        "Difference": by_seed.mean().map("{:+.4f}".format),
        "Standard error over splits": by_seed.sem().map("{:.4f}".format),
        "Cohorts ahead": (gains.groupby(level=0).mean() > 0).sum().map(f"{{}} of {len(by_cohort)}".format),
    }
    print_table(pd.DataFrame(columns))


def print_table(cells: pd.DataFrame) -> None:
    for row in [["", *cells.columns], ["---"] * (cells.shape[1] + 1), *cells.itertuples()]:
        print("|", " | ".join(row), "|")
    print()
