"""A leaderboard with intervals and paired tests, beside a scikit-learn bootstrap and beside pROC."""

import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from sklearn import metrics

from benchmarks.harness import Cost, Ratio, measure
from oncoflow.statistics.comparisons import compare
from oncoflow.statistics.held_out import by_candidate
from oncoflow.statistics.leaderboard import rank_candidates
from tests.made_up import cohort_of, predictions_of

MODELS = ("logistic", "svm", "forest", "boosting", "ensemble")
# Far fewer than an interval needs, which flatters the peer and keeps the suite short.
RESAMPLES = 50
PROC = """
suppressMessages(library(pROC))
rows <- read.csv(commandArgs(TRUE)[1])
job <- function() {
  parts <- split(rows, list(rows$model, rows$feature_set))
  curves <- lapply(parts, function(x) roc(x$label == "cancer", x$p_cancer, direction = "<", quiet = TRUE))
  keys <- strsplit(names(parts), ".", fixed = TRUE)
  for (pair in combn(length(parts), 2, simplify = FALSE))
    if (any(keys[[pair[1]]] == keys[[pair[2]]]))
      roc.test(curves[[pair[1]]], curves[[pair[2]]], method = "delong")
}
cat(min(replicate(3, system.time(job())[["elapsed"]])))
"""


def run(large: bool, seed: int) -> Iterator[Ratio]:
    samples, feature_sets = (1000, "abcd") if large else (200, "a")
    cohort = cohort_of((samples // 2, samples // 2), seed=seed)
    predictions = predictions_of(
        cohort, {(model, name): 1 for model in MODELS for name in feature_sets}, seed=seed
    )
    size = f"{len(MODELS) * len(feature_sets)} candidates x {samples:,} samples"
    yield Ratio(
        "Leaderboard with intervals",
        size,
        f"scikit-learn, {RESAMPLES} resamples",
        measure(lambda: rank_candidates(predictions, cohort.design, seed=seed), repeats=3),
        measure(lambda: bootstrap(predictions, seed)),
    )
    if shutil.which("Rscript"):
        ours = measure(
            lambda: compare(cohort.design.outcome, by_candidate(predictions, cohort.design)), repeats=3
        )
        yield Ratio("Paired tests", size, "pROC", ours, with_proc(predictions))


def bootstrap(predictions: pd.DataFrame, seed: int) -> list[np.ndarray]:
    rng, intervals = np.random.default_rng(seed), []
    for _, rows in predictions.groupby(["model", "feature_set"]):
        columns = (
            (rows["label"] == "cancer").to_numpy(),
            (rows["predicted"] == "cancer").to_numpy(),
            rows["p_cancer"].to_numpy(),
        )
        values = []
        for drawn in rng.integers(len(rows), size=(RESAMPLES, len(rows))):
            truth, called, scores = (column[drawn] for column in columns)
            of_scores = (metrics.roc_auc_score, metrics.average_precision_score, metrics.brier_score_loss)
            of_calls = (metrics.accuracy_score, metrics.balanced_accuracy_score, metrics.matthews_corrcoef)
            values.append(
                [metric(truth, scores) for metric in of_scores]
                + [metric(truth, called) for metric in of_calls]
                + list(metrics.recall_score(truth, called, average=None))
            )
        intervals.append(np.quantile(values, [0.025, 0.975], axis=0))
    return intervals


def with_proc(predictions: pd.DataFrame) -> Cost:
    """R's own timing, without its start or the reading of the file."""
    with TemporaryDirectory() as folder:
        script, table = Path(folder, "proc.R"), Path(folder, "predictions.csv")
        script.write_text(PROC)
        predictions.to_csv(table, index=False)
        return Cost(float(subprocess.run(["Rscript", script, table], capture_output=True, check=True).stdout))
