from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from oncoflow.statistics.leaderboard import best_score, rank_candidates
from oncoflow.statistics.planning import patients_needed
from oncoflow.statistics.subgroups import by_subgroup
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
    ranked = rank_candidates(predictions, cohort.design, seed=0)
    board = ranked.table
    assert list(board.columns[:5]) == ["model", "feature_set", "auc", "auc_low", "auc_high"]
    assert ranked.winner == ("svm", "a")
    assert board["auc"].is_monotonic_decreasing
    repeats = predictions.query("model == 'svm' and feature_set == 'a'").groupby("repeat")
    expected = np.mean([roc_auc_score(rows["label"] == "cancer", rows["p_cancer"]) for _, rows in repeats])
    assert board["auc"][0] == best_score(predictions, cohort.design) == pytest.approx(expected)


def test_the_order_of_rows_changes_nothing():
    cohort = cohort_of()
    predictions = predictions_of(cohort, STRENGTHS, repeats=2)
    first, second = (
        rank_candidates(rows, cohort.design, seed=0)
        for rows in (predictions, predictions.sample(frac=1, random_state=0))
    )
    for name in ("table", "comparisons"):
        pd.testing.assert_frame_equal(getattr(first, name), getattr(second, name), check_exact=True)
    assert first.corrected.value == second.corrected.value


def test_an_auc_below_chance_is_not_flipped():
    cohort = cohort_of()
    ranked = rank_candidates(predictions_of(cohort, {("logistic", "a"): -2}), cohort.design, seed=0)
    assert ranked.corrected.value == ranked.table["auc"][0] < 0.1
    assert ranked.comparisons.empty


def test_ties_go_to_the_lower_brier_score_then_the_name():
    cohort = cohort_of()
    sure = predictions_of(cohort, {("svm", "a"): 9})
    timid = sure.assign(
        model="boosting", p_cancer=0.25 + sure["p_cancer"] / 2, p_healthy=0.25 + sure["p_healthy"] / 2
    )
    ranked = rank_candidates(pd.concat([timid, sure, sure.assign(model="logistic")]), cohort.design, seed=0)
    assert list(ranked.table["model"]) == ["logistic", "svm", "boosting"]
    assert (ranked.comparisons["p_adjusted"] == 1).all()
    assert ranked.corrected.low < ranked.corrected.value == 1


def test_the_test_split_decides_nothing():
    cohort = cohort_of()
    cohort = replace(cohort, held_out=cohort.design.samples[:30])
    usual = predictions_of(cohort, {("logistic", "a"): 2, ("svm", "a"): 0.5})
    upset = predictions_of(cohort, {("logistic", "a"): -3, ("svm", "a"): 9})
    mixed = usual.where(usual["fold"] != "test", upset)
    first, second = (rank_candidates(rows, cohort.design, seed=0) for rows in (usual, mixed))
    assert (second.winner, second.corrected.value) == (first.winner, first.corrected.value)
    assert list(second.table["test_auc"].round()) == [0, 1]
    assert list(second.table.loc[0, ["samples", "test_samples"]]) == [70, 30]
    assert set(second.comparisons["split"]) == {"cross-validation", "test"}


def test_comparisons_face_the_baseline_and_are_adjusted_within_their_family():
    cohort = cohort_of()
    tests = rank_candidates(predictions_of(cohort, STRENGTHS), cohort.design, seed=0).comparisons.query(
        "metric == 'auc'"
    )
    assert tests["family"].value_counts().to_dict() == {"baseline": 3, "feature_sets": 2, "models": 1}
    baseline = tests.query("family == 'baseline'")
    assert (baseline["other_model"] == "logistic").all()
    assert list(baseline["p_adjusted"] < 0.05) == [True, False, False]
    assert baseline["p_adjusted"].iloc[0] == pytest.approx(3 * baseline["p_value"].iloc[0], abs=0)


def test_a_close_race_is_corrected_and_a_walkover_is_not():
    cohort = cohort_of()
    close = rank_candidates(
        predictions_of(cohort, {(f"m{n}", "a"): 0.5 for n in range(10)}), cohort.design, seed=0
    )
    clear = rank_candidates(predictions_of(cohort, STRENGTHS), cohort.design, seed=0)
    assert close.corrected.value < close.table["auc"][0] - 0.03
    assert clear.corrected.value == pytest.approx(clear.table["auc"][0], abs=0.002)


def test_feature_sets_are_ranked_on_the_samples_that_they_share():
    cohort = cohort_of()
    shared = cohort.design.samples[:50]
    hard, easy = (predictions_of(cohort, {("logistic", "wide"): strength}) for strength in (0, 9))
    wide = hard.where(hard["sample"].isin(shared), easy)
    narrow = predictions_of(cohort, {("logistic", "narrow"): 0.7}).query("sample in @shared")
    predictions = pd.concat([wide, narrow])
    board = rank_candidates(predictions, cohort.design, seed=0).table
    assert list(board["feature_set"]) == ["narrow", "wide"]
    assert (list(board["samples"]), list(board["own_samples"])) == ([50, 50], [50, 100])
    assert board["own_auc"][1] > board["auc"][0] == best_score(predictions, cohort.design)


def test_with_too_few_shared_samples_each_stands_on_its_own_and_is_not_tested():
    cohort = cohort_of()
    rows = predictions_of(cohort, {("logistic", "a"): 1, ("logistic", "b"): 2})
    rows = rows[np.where(rows["feature_set"] == "a", rows["sample"] < "s0053", rows["sample"] >= "s0050")]
    ranked = rank_candidates(rows, cohort.design, seed=0)
    assert sorted(ranked.table["samples"]) == [50, 53]
    assert ranked.comparisons["p_adjusted"].isna().all()


def test_many_classes_get_a_macro_auc_and_one_each_even_if_named_low_and_high():
    cohort = cohort_of((30, 30, 20), classes=("high", "low", "medium"))
    predictions = predictions_of(cohort, {("logistic", "a"): 1})
    best = rank_candidates(predictions, cohort.design, seed=0).table.iloc[0]
    each = roc_auc_score(predictions["label"], predictions.filter(like="p_"), multi_class="ovr", average=None)
    assert list(best[["auc[high]", "auc[low]", "auc[medium]"]]) == pytest.approx(each)
    assert best["auc_low"] < best["auc"] == pytest.approx(each.mean())


def test_subgroups_cover_every_sample_gaps_included():
    cohort = cohort_of()
    cohort.design.covariates.iloc[:7] = np.nan
    ranked = rank_candidates(predictions_of(cohort, STRENGTHS), cohort.design, seed=0)
    subgroups = by_subgroup(ranked.own[ranked.winner], cohort)
    assert subgroups.groupby("variable")["samples"].sum().to_dict() == {"age": 100, "batch": 100, "sex": 100}
    assert list(subgroups.query("level == '(missing)'")["samples"]) == [7, 7]
    assert len(subgroups.query("variable == 'age'")) == 4


@pytest.mark.parametrize("classes", [("cancer", "healthy"), ("high", "low", "medium")])
def test_folds_calibrated_apart_raise_only_the_upper_limit_of_the_auc(classes):
    cohort = cohort_of((50,) * len(classes), classes=classes)
    apart = predictions_of(cohort, {("logistic", "a"): 0.6})
    # Every fold ranks its own samples as before, on a scale of its own.
    columns = [f"p_{name}" for name in classes]
    apart[columns] = apart[columns].add(0.2 * apart["fold"].astype(int), axis=0) / 2
    within = np.mean(
        [
            roc_auc_score(rows["label"] == name, rows[f"p_{name}"])
            for name in classes
            for _, rows in apart.groupby("fold")
        ]
    )
    ranked, plain = (rank_candidates(rows, cohort.design, seed=0) for rows in (apart, apart.assign(fold="0")))
    best, unraised = ranked.table.iloc[0], plain.table.iloc[0]
    assert within > best["auc"] + 0.03
    assert best["auc_high"] - unraised["auc_high"] == pytest.approx(within - best["auc"], abs=0.005)
    assert ranked.corrected.high == pytest.approx(best["auc_high"])
    assert all("auc" in name and name.endswith("_high") for name in best.index[best != unraised])
    needed = [patients_needed(one.own[one.winner].estimate("auc"), 100, 0.01) for one in (ranked, plain)]
    assert needed[0] == needed[1]
