import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.special import expit, logit

from benchmarks.simulated_betas import independent_probes, logit_normal_probes
from oncoflow import InputError, differential_methylation
from oncoflow.assays.methylation.cosine import beta_at, direction
from oncoflow.assays.univariate import q_values


def recall_and_fdr(q, shifted):
    called = np.asarray(q) < 0.05
    return called[shifted].mean(), called[~shifted].sum() / max(called.sum(), 1)


def welch(betas, is_case):
    return q_values(stats.ttest_ind(betas[is_case], betas[~is_case], equal_var=False).pvalue)


def quiet(samples, probes=300, seed=0):
    rng = np.random.default_rng(seed)
    return expit(rng.normal(0, 1.5, probes) + rng.normal(0, 0.2, (samples, probes)))


@given(st.floats(0, 1))
def test_direction_can_be_undone(beta):
    assert beta_at(direction(np.array(beta))) == pytest.approx(beta, abs=1e-9)


@pytest.mark.parametrize(
    ("setting", "times_welch"),
    [
        ({"sizes": (8, 8)}, 1.05),
        ({"sizes": (8, 8), "outliers": 0.1}, 2.5),
        ({"sizes": (20, 20), "outliers": 0.1}, 2),
        ({"sizes": (100, 10), "spreads": (3, 1)}, 0.95),
        ({"sizes": (100, 10), "spreads": (1 / 3, 1)}, 0.95),
    ],
)
def test_power_and_false_discoveries(setting, times_welch):
    betas, is_case, shifted = independent_probes(np.random.default_rng(1), **setting)
    recall, fdr = recall_and_fdr(differential_methylation(betas, is_case)["q_value"], shifted)
    assert recall >= times_welch * recall_and_fdr(welch(betas, is_case), shifted)[0]
    assert fdr < 0.07


@pytest.mark.parametrize(
    "setting",
    [
        {"sizes": (100, 10), "spreads": (1, 3)},
        {"sizes": (10, 100), "spreads": (3, 1), "level_sd": 2},
        {"sizes": (40, 40), "spreads": (3, 1), "level_sd": 2},
    ],
)
def test_logit_normal_groups_of_unequal_spread_lose_nothing_to_welch_on_m_values(setting):
    betas, is_case, shifted = logit_normal_probes(np.random.default_rng(1), **setting)
    table = differential_methylation(betas, is_case)
    recall, fdr = recall_and_fdr(table["q_value"], shifted)
    assert recall >= recall_and_fdr(welch(logit(betas), is_case), shifted)[0] > 0.05
    assert fdr < 0.07
    assert set(table.attrs["scales"].values()) == {"m"}
    assert (np.sign(table["score"]) == np.sign(logit(betas).T @ (is_case - is_case.mean())))[
        table["q_value"] < 0.05
    ].all()


@pytest.mark.parametrize(
    "setting",
    [
        {"sizes": (100, 10), "spreads": (1, 3)},
        {"sizes": (10, 10), "spreads": (3, 1)},
        {"sizes": (100, 10), "spreads": (3, 1), "outliers": 0.1},
    ],
)
def test_skewed_groups_that_differ_in_spread_alone_are_not_called(setting):
    betas, is_case, shifted = independent_probes(np.random.default_rng(1), **setting)
    table = differential_methylation(betas[:, ~shifted], is_case)
    assert set(table.attrs["scales"].values()) == {"beta"}
    assert (table["p_value"] < 0.002).mean() < 0.003
    assert table["q_value"].min() > 0.05 > welch(betas[:, ~shifted], is_case).min()


def test_betas_from_few_reads_are_tested_as_betas():
    rng = np.random.default_rng(1)
    betas, is_case, shifted = independent_probes(rng, (25, 25), probes=4000)
    betas = rng.binomial(20, betas) / 20
    recall, fdr = recall_and_fdr(differential_methylation(betas, is_case)["q_value"], shifted)
    assert recall > 0.95 * recall_and_fdr(welch(betas, is_case), shifted)[0]
    assert fdr < 0.07


def test_null_p_values_are_uniform():
    table = differential_methylation(quiet(24, 5000), np.arange(24) < 12)
    assert stats.kstest(table["p_value"], "uniform").statistic < 0.03
    assert table["q_value"].min() > 0.05


def test_score_has_direction_and_degree():
    levels = np.repeat([[0.8, 0.02, 0.4, 1, 0.3], [0.4, 0.01, 0.8, 0, 0.3]], 8, axis=0)
    table = differential_methylation(levels, np.arange(16) < 8)
    assert table["score"][0] > 5 * table["score"][1] > 0
    np.testing.assert_allclose(table["score"][2:], [-table["score"][0], 1, 0], atol=1e-6)
    np.testing.assert_allclose(table["delta_beta"], [0.4, 0.01, -0.4, 1, 0], atol=1e-6)
    assert (table["q_value"] < 0.05).tolist() == [True, True, True, True, False]


def test_a_lone_outlier_has_no_weight_but_a_subgroup_has():
    betas, is_case = quiet(120), np.arange(120) < 60
    betas[:, :2] = np.random.default_rng(1).normal(0.1, 0.01, (120, 2))
    betas[0, 0] = betas[:20, 1] = 0.8
    table = differential_methylation(betas, is_case)
    assert abs(table["score"][0]) < 0.005 < table["delta_beta"][0]
    assert table["score"][1] > 0.15
    assert table["q_value"][1] < 0.05


def test_p_values_are_fine_enough_for_a_whole_array():
    betas, is_case = quiet(40), np.arange(40) < 20
    betas[:, 0] = 0.3 + 0.3 * is_case + np.random.default_rng(1).normal(0, 0.03, 40)
    assert differential_methylation(betas, is_case)["p_value"][0] < 0.05 / 900_000


def test_gaps_are_skipped():
    betas, is_case, shifted = independent_probes(np.random.default_rng(2), (20, 20), probes=2000)
    betas[np.random.default_rng(3).random(betas.shape) < 0.1] = np.nan
    betas[:, 0] = betas[1:20, 1] = np.nan
    table = differential_methylation(betas, is_case)
    assert table[:2].isna().all().all()
    assert table[2:].notna().all().all()
    expected = np.nanmean(betas[is_case, 2:], axis=0) - np.nanmean(betas[~is_case, 2:], axis=0)
    np.testing.assert_allclose(table["delta_beta"][2:], expected, atol=1e-6)
    assert recall_and_fdr(table["q_value"], shifted)[0] > 0.8


def test_order_and_the_naming_of_groups_change_nothing():
    betas, is_case, _ = independent_probes(np.random.default_rng(4), (9, 14), probes=9000, outliers=0.05)
    frame = pd.DataFrame(betas).add_prefix("cg").add_prefix("s", axis=0)
    labels, before = pd.Series(is_case, frame.index), frame.copy()
    table = differential_methylation(frame, labels)
    shuffled = frame.sample(frac=1, random_state=0).sample(frac=1, axis=1, random_state=1)
    swapped = differential_methylation(shuffled, ~labels)
    assert swapped.index.equals(shuffled.columns)
    pd.testing.assert_frame_equal(swapped.loc[frame.columns] * [-1, -1, 1, 1], table, rtol=1e-4)
    pd.testing.assert_frame_equal(frame, before)


@pytest.mark.parametrize("unpaired_cases", [0, 12])
def test_pairs_remove_each_patients_own_level(unpaired_cases):
    rng = np.random.default_rng(5)
    patients = np.concatenate([np.arange(12), np.arange(12 + unpaired_cases)])
    is_case, shifted = np.arange(len(patients)) >= 12, np.arange(3000) < 600
    shift = (0.8 if unpaired_cases else 0.3) * np.outer(is_case, shifted)
    betas = expit(rng.normal(0, 0.7, (24, 3000))[patients] + rng.normal(0, 0.15, shift.shape) + shift)
    recall, fdr = recall_and_fdr(
        differential_methylation(betas, is_case, patients=patients)["q_value"], shifted
    )
    assert recall > 0.2 + recall_and_fdr(differential_methylation(betas, is_case)["q_value"], shifted)[0]
    assert fdr < 0.07


def test_replicates_count_once():
    betas, is_case = quiet(12), np.arange(12) < 6
    twice = differential_methylation(betas.repeat(2, axis=0), is_case.repeat(2), patients=np.arange(24) // 2)
    once = differential_methylation(betas, is_case)
    np.testing.assert_allclose(twice["p_value"], once["p_value"], rtol=0.5)


def test_covariates_remove_a_confounder_despite_gaps():
    rng = np.random.default_rng(6)
    is_case, shifted = np.arange(60) < 30, np.arange(3000) % 10 == 0
    covariates = pd.DataFrame({"age": rng.normal(60 + 10 * is_case, 8), "plate": rng.choice(list("abc"), 60)})
    betas = 0.4 + 0.004 * np.outer(covariates["age"] - 65, rng.random(3000) < 0.3)
    betas += rng.normal(0, 0.02, betas.shape) + 0.04 * np.outer(is_case, shifted)
    betas[rng.random(betas.shape) < 0.05] = np.nan
    table = differential_methylation(betas, is_case, covariates=covariates)
    recall, fdr = recall_and_fdr(table["q_value"], shifted)
    assert recall > 0.95
    assert fdr < 0.08 < 0.5 < recall_and_fdr(differential_methylation(betas, is_case)["q_value"], shifted)[1]
    assert table["delta_beta"][shifted].mean() == pytest.approx(0.04, abs=0.002)


def test_three_classes_name_the_one_that_differs():
    betas, labels = quiet(36), np.repeat(["a", "b", "c"], 12)
    betas[:, :3] = (
        0.3 + 0.3 * np.eye(3).repeat(12, axis=0) + np.random.default_rng(1).normal(0, 0.03, (36, 3))
    )
    called = differential_methylation(betas, labels).query("q_value < 0.01")
    assert called["contrast"].to_dict() == {0: "a", 1: "b", 2: "c"}


@pytest.mark.parametrize("size", [2, 3, 4])
def test_tiny_groups_are_tested_validly(size):
    betas, is_case, shifted = independent_probes(np.random.default_rng(7), (size, size), probes=4000)
    p_values = differential_methylation(betas, is_case)["p_value"]
    assert (p_values[~shifted] < 0.01).mean() < 0.017
    assert (p_values[shifted] < 0.01).mean() > 0.1


@pytest.mark.parametrize(
    ("factor", "message"), [(100, "percentages"), (-1, "M-values"), (np.inf, "exceed 1")]
)
def test_other_scales_are_refused(factor, message):
    with pytest.raises(InputError, match=message):
        differential_methylation(quiet(8) * factor, np.arange(8) < 4)
