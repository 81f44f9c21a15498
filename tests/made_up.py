"""Cohorts and predictions with known properties, for tests of what comes after training."""

import numpy as np
import pandas as pd
from scipy.special import softmax

from oncoflow.audit.predictions import audit_predictions
from oncoflow.cohort import Cohort, Design, Layer
from oncoflow.outcomes.classes.audit import suspect_labels
from oncoflow.statistics.leaderboard import rank_candidates


def cohort_of(sizes=(60, 40), *, classes=("healthy", "cancer"), features=60, seed=0):
    """A clean cohort: one layer with a few markers, and a batch and covariates unrelated to the label."""
    rng = np.random.default_rng(seed)
    codes = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    samples = pd.Index([f"s{number:04}" for number in range(len(codes))])
    covariates = {"age": rng.normal(60, 10, len(codes)).round(), "sex": rng.choice(["f", "m"], len(codes))}
    design = Design(
        pd.Series(pd.Categorical.from_codes(codes, classes), index=samples),
        pd.Series(samples, index=samples),
        pd.DataFrame(covariates, index=samples),
    )
    values = rng.normal(size=(len(codes), features))
    values[:, :5] += 0.8 * codes[:, None]
    layer = Layer(pd.DataFrame(values, index=samples).add_prefix("f"))
    return Cohort(design, {"assay": layer}, pd.Series(rng.choice(list("abcd"), len(codes)), index=samples))


def predictions_of(cohort, strengths, *, repeats=1, seed=0):
    """predictions.csv for candidates of these strengths, keyed by (model, feature set)."""
    rng = np.random.default_rng(seed)
    labels, classes = cohort.design.labels, np.array(cohort.design.classes, dtype=object)
    truth = np.eye(len(classes))[labels.cat.codes]
    folds = np.where(labels.index.isin(cohort.held_out), "test", (np.arange(len(labels)) % 5).astype(str))
    tables = []
    for (model, feature_set), strength in strengths.items():
        for repeat in range(repeats):
            probabilities = softmax(strength * truth + rng.normal(size=truth.shape), axis=1)
            table = pd.DataFrame(
                {
                    "sample": labels.index,
                    "model": model,
                    "feature_set": feature_set,
                    "repeat": repeat,
                    "fold": folds.astype(object),
                    "label": labels.to_numpy(),
                    "predicted": classes[probabilities.argmax(axis=1)],
                    **{f"p_{name}": column for name, column in zip(classes, probabilities.T, strict=True)},
                }
            )
            tables.append(table[(table["fold"] != "test") | (repeat == 0)])
    return pd.concat(tables, ignore_index=True)


def prediction_findings(predictions, cohort):
    """What the audit makes of these predictions."""
    leaderboard = rank_candidates(predictions, cohort.design, seed=0)
    return [*suspect_labels(leaderboard.own), *audit_predictions(leaderboard, cohort.design)]
