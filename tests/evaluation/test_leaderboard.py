from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from oncoflow.evaluation.leaderboard import best_auc, summarise
from tests.made_up import cohort_of, predictions_of

STRENGTHS = {
    ("logistic", "a"): 0.5,
    ("svm", "a"): 3,
    ("forest", "a"): 0.6,
    ("logistic", "b"): 0,
    ("svm", "b"): 0,
}


def test_the_best_comes_first_with_its_auc_averaged_over_repeats():
    cohort = cohort_of()
    predictions = predictions_of(cohort, STRENGTHS, repeats=3)
    summary = summarise(predictions, cohort, seed=0)
    board = summary.leaderboard
    assert list(board.columns[:5]) == ["model", "feature_set", "auc", "auc_low", "auc_high"]
    assert summary.winner == ("svm", "a")
    assert board["auc"].is_monotonic_decreasing
    repeats = predictions.query("model == 'svm' and feature_set == 'a'").groupby("repeat")
    expected = np.mean([roc_auc_score(rows["label"] == "cancer", rows["p_cancer"]) for _, rows in repeats])
    assert board["auc"][0] == best_auc(predictions, cohort.design.classes) == pytest.approx(expected)


def test_the_order_of_rows_changes_nothing():
    cohort = cohort_of()
    predictions = predictions_of(cohort, STRENGTHS, repeats=2)
    first, second = (
        summarise(rows, cohort, seed=0) for rows in (predictions, predictions.sample(frac=1, random_state=0))
    )
    for name in ("leaderboard", "comparisons", "subgroups"):
        pd.testing.assert_frame_equal(getattr(first, name), getattr(second, name), check_exact=True)
    assert first.corrected_auc == second.corrected_auc


def test_an_auc_below_chance_is_not_flipped():
    cohort = cohort_of()
    summary = summarise(predictions_of(cohort, {("logistic", "a"): -2}), cohort, seed=0)
    assert summary.corrected_auc == summary.leaderboard["auc"][0] < 0.1
    assert summary.comparisons.empty


def test_ties_go_to_the_lower_brier_score_then_the_name():
    cohort = cohort_of()
    sure = predictions_of(cohort, {("svm", "a"): 9})
    timid = sure.assign(
        model="boosting", p_cancer=0.25 + sure["p_cancer"] / 2, p_healthy=0.25 + sure["p_healthy"] / 2
    )
    summary = summarise(pd.concat([timid, sure, sure.assign(model="logistic")]), cohort, seed=0)
    assert list(summary.leaderboard["model"]) == ["logistic", "svm", "boosting"]
    assert (summary.comparisons["p_adjusted"] == 1).all()
    assert summary.corrected_auc_low < summary.corrected_auc == 1


def test_the_test_split_decides_nothing():
    cohort = cohort_of()
    cohort = replace(cohort, held_out=cohort.design.samples[:30])
    usual = predictions_of(cohort, {("logistic", "a"): 2, ("svm", "a"): 0.5})
    upset = predictions_of(cohort, {("logistic", "a"): -3, ("svm", "a"): 9})
    mixed = usual.where(usual["fold"] != "test", upset)
    first, second = (summarise(rows, cohort, seed=0) for rows in (usual, mixed))
    assert (second.winner, second.corrected_auc) == (first.winner, first.corrected_auc)
    assert list(second.leaderboard["test_auc"].round()) == [0, 1]
    assert list(second.leaderboard.loc[0, ["samples", "test_samples"]]) == [70, 30]
    assert set(second.comparisons["split"]) == {"cross-validation", "test"}


def test_comparisons_face_the_baseline_and_are_adjusted_within_their_family():
    cohort = cohort_of()
    tests = summarise(predictions_of(cohort, STRENGTHS), cohort, seed=0).comparisons.query("metric == 'auc'")
    assert tests["family"].value_counts().to_dict() == {"baseline": 3, "feature_sets": 2, "models": 1}
    baseline = tests.query("family == 'baseline'")
    assert (baseline["other_model"] == "logistic").all()
    assert list(baseline["p_adjusted"] < 0.05) == [True, False, False]
    assert baseline["p_adjusted"].iloc[0] == pytest.approx(3 * baseline["p_value"].iloc[0], abs=0)


def test_a_close_race_is_corrected_and_a_walkover_is_not():
    cohort = cohort_of()
    close = summarise(predictions_of(cohort, {(f"m{n}", "a"): 0.5 for n in range(10)}), cohort, seed=0)
    clear = summarise(predictions_of(cohort, STRENGTHS), cohort, seed=0)
    assert close.corrected_auc < close.leaderboard["auc"][0] - 0.03
    assert clear.corrected_auc == pytest.approx(clear.leaderboard["auc"][0], abs=0.002)


def test_feature_sets_are_ranked_on_the_samples_that_they_share():
    cohort = cohort_of()
    shared = cohort.design.samples[:50]
    hard, easy = (predictions_of(cohort, {("logistic", "wide"): strength}) for strength in (0, 9))
    wide = hard.where(hard["sample"].isin(shared), easy)
    narrow = predictions_of(cohort, {("logistic", "narrow"): 0.7}).query("sample in @shared")
    predictions = pd.concat([wide, narrow])
    board = summarise(predictions, cohort, seed=0).leaderboard
    assert list(board["feature_set"]) == ["narrow", "wide"]
    assert (list(board["samples"]), list(board["own_samples"])) == ([50, 50], [50, 100])
    assert board["own_auc"][1] > board["auc"][0] == best_auc(predictions, cohort.design.classes)


def test_with_too_few_shared_samples_each_stands_on_its_own_and_is_not_tested():
    cohort = cohort_of()
    rows = predictions_of(cohort, {("logistic", "a"): 1, ("logistic", "b"): 2})
    rows = rows[np.where(rows["feature_set"] == "a", rows["sample"] < "s0053", rows["sample"] >= "s0050")]
    summary = summarise(rows, cohort, seed=0)
    assert sorted(summary.leaderboard["samples"]) == [50, 53]
    assert summary.comparisons["p_adjusted"].isna().all()


def test_many_classes_get_a_macro_auc_and_one_each_even_if_named_low_and_high():
    cohort = cohort_of((30, 30, 20), classes=("high", "low", "medium"))
    predictions = predictions_of(cohort, {("logistic", "a"): 1})
    best = summarise(predictions, cohort, seed=0).leaderboard.iloc[0]
    each = roc_auc_score(predictions["label"], predictions.filter(like="p_"), multi_class="ovr", average=None)
    assert list(best[["auc[high]", "auc[low]", "auc[medium]"]]) == pytest.approx(each)
    assert best["auc_low"] < best["auc"] == pytest.approx(each.mean())


def test_subgroups_cover_every_sample_gaps_included():
    cohort = cohort_of()
    cohort.design.covariates.iloc[:7] = np.nan
    subgroups = summarise(predictions_of(cohort, STRENGTHS), cohort, seed=0).subgroups
    assert subgroups.groupby("variable")["samples"].sum().to_dict() == {"age": 100, "batch": 100, "sex": 100}
    assert list(subgroups.query("level == '(missing)'")["samples"]) == [7, 7]
    assert len(subgroups.query("variable == 'age'")) == 4
