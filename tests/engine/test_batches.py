"""Folds that keep batches whole."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from oncoflow import InputError, evaluate_study
from oncoflow.audit.folds import audit_folds
from oncoflow.cohort import Cohort
from oncoflow.statistics.comparisons import paired_test
from oncoflow.statistics.held_out import by_candidate
from tests.cohorts import edit, write_study
from tests.engine.test_folds import design_of, folds_of

# These cohorts are confounded on purpose.
pytestmark = pytest.mark.filterwarnings("ignore::oncoflow.DataWarning")


def batched(folder, batch_of, **settings):
    study = write_study(folder, evaluation={"group_by": "leave_one_batch_out"}, **settings)
    edit(folder / "samples.csv", lambda sheet: sheet.assign(run=batch_of(sheet["label"].to_numpy())))
    study["samples"]["batch"] = "run"
    return study


def test_unequal_prevalence_does_not_bias_the_auc(tmp_path):
    def batch_of(labels):
        shares = np.repeat(range(4), [20, 40, 60, 80])
        return np.column_stack([3 - shares, shares]).ravel()

    # Three markers of this size give a true AUC of 0.72.
    leaderboard, predictions = evaluate_study(batched(tmp_path, batch_of, samples=400, effect=0.48))
    folds = [(rows["label"] == "tumour", rows["p_tumour"]) for _, rows in predictions.groupby("batch")]
    expected = np.average(
        [roc_auc_score(*fold) for fold in folds], weights=[case.sum() * (~case).sum() for case, _ in folds]
    )
    assert leaderboard.loc[0, "auc"] == pytest.approx(expected)
    assert leaderboard.loc[0, "auc"] == pytest.approx(0.70, abs=0.06)


def predictions_with(strengths, model="m"):
    rng, is_case = np.random.default_rng(0), np.arange(200 * len(strengths)) % 2
    batch = np.arange(len(strengths)).repeat(200)
    score = 1 / (1 + np.exp(rng.normal(size=len(batch)) - np.array(strengths)[batch] * is_case))
    names = np.array(["no", "yes"])
    columns = {"sample": range(len(batch)), "model": model, "feature_set": "x", "repeat": 0, "fold": batch}
    columns |= {"label": names[is_case], "predicted": names[1 * (score > 0.5)], "batch": batch}
    return pd.DataFrame(columns | {"p_no": 1 - score, "p_yes": score}).astype({"fold": str})


def auc_of(predictions):
    design = design_of(predictions["label"])
    (held_out,) = by_candidate(predictions.assign(sample=design.samples), design).values()
    return held_out.estimate("auc")


def test_intervals_and_tests_allow_for_batches_that_disagree():
    unlike, alike = predictions_with([0, 0, 2, 2]), predictions_with([0.5] * 4)
    assert auc_of(unlike).interval()[0] < 0.5 < auc_of(unlike.drop(columns="batch")).interval()[0]
    assert paired_test([auc_of(unlike)], [auc_of(alike)]).p_value > 0.3
    assert auc_of(predictions_with([1] * 4)).interval()[0] > 0.6


def test_a_class_in_one_batch_is_left_out_of_the_figures(tmp_path):
    def batch_of(labels):
        return np.where(labels == "other", 0, np.arange(len(labels)) // 3 % 4)

    leaderboard, predictions = evaluate_study(batched(tmp_path, batch_of, samples=120, classes=3, effect=2.5))
    best = leaderboard.iloc[0]
    assert (best["samples"], len(predictions)) == (80, 120)
    assert np.isnan(best["auc[other]"])
    assert min(best["auc"], best["accuracy"]) > 0.9


def test_the_audit_names_that_class_and_the_batch_that_inner_folds_divide():
    design = design_of("ab" * 20 + "c" * 10)
    batches = pd.Series([*np.repeat(list("wxyz"), 10), *"w" * 10], design.samples)
    folds = folds_of(design, batches, group_by="leave_one_batch_out")
    warning, note = audit_folds(Cohort(design, {}, batches), folds)
    assert (warning.level, "Class 'c' cannot be evaluated" in warning.message) == ("warning", True)
    assert "divide batch 'w' by patient" in note.message


@pytest.mark.parametrize("count", [3, 4, 8])
def test_inner_folds_keep_batches_whole(count):
    design = design_of("ab" * 6 * count)
    batches = pd.Series(np.arange(count).repeat(12), design.samples)
    folds = folds_of(design, batches, group_by="leave_one_batch_out")
    assert list(audit_folds(Cohort(design, {}, batches), folds)) == []
    for train, test in (split for fold in folds for split in fold.inner_splits()):
        assert set(batches[train]).isdisjoint(batches[test])


def test_batches_of_one_class_each_cannot_be_left_out_singly():
    design = design_of("a" * 30 + "b" * 30)
    batches = pd.Series(np.arange(6).repeat(10), design.samples)
    with pytest.raises(InputError, match="No fold holds two classes"):
        folds_of(design, batches, group_by="leave_one_batch_out")
    assert len(folds_of(design, batches, group_by="batch", folds=3)) == 4
