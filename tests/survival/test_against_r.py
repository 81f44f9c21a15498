"""The survival statistics against the saved output of R's survival package, on heavily tied times."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from oncoflow.cohort import Design
from oncoflow.models.survival.cox import Cox
from oncoflow.models.survival.likelihood import RiskSets, fit_cox, follow_up
from oncoflow.outcomes.survival import metrics
from oncoflow.outcomes.survival.estimators import LifeTable, log_rank, proportional_hazards
from oncoflow.outcomes.survival.markers import score_tests

REFERENCE = Path(__file__).parent / "reference"
COHORT = pd.read_csv(REFERENCE / "cohort.csv")
EXPECTED = pd.read_csv(REFERENCE / "expected.csv", comment="#").groupby("name")["value"]
TIME, EVENT = COHORT["time"].to_numpy(float), COHORT["event"].to_numpy(bool)
A, GROUP, FOLD = (COHORT[name].to_numpy() for name in ("a", "group", "fold"))


def assert_as_in_r(name, found):
    np.testing.assert_allclose(np.ravel(found), EXPECTED.get_group(name), rtol=0, atol=1e-6)


def test_cox_regression():
    fit = fit_cox(COHORT[["a", "b", "group"]].to_numpy(), RiskSets(TIME, EVENT))
    assert_as_in_r("coefficients", fit.coefficients)
    assert_as_in_r("errors", np.sqrt(np.diag(fit.covariance)))
    assert_as_in_r("log_likelihood", -fit.loss)
    two = COHORT[["a", "b"]].to_numpy()
    assert_as_in_r("stratified", fit_cox(two, RiskSets(TIME, EVENT, FOLD)).coefficients)
    assert_as_in_r("ridge", fit_cox(two, RiskSets(TIME, EVENT), 5).coefficients)


def test_concordance():
    harrell = metrics.concordance(TIME, EVENT, A)
    assert_as_in_r("harrell", [harrell.value, (harrell.influence**2).sum()])
    assert_as_in_r("harrell_within_folds", metrics.concordance(TIME, EVENT, A + 100 * FOLD, FOLD).value)
    assert_as_in_r("uno", metrics.uno_concordance(TIME, EVENT, A, None, 9).value)


def test_kaplan_meier():
    table, at = LifeTable.of(TIME, EVENT), np.array([1, 4, 9])
    assert_as_in_r("kaplan_meier", [table.survival(at), *table.interval(at)])


def test_log_rank():
    assert_as_in_r("log_rank", log_rank(TIME, EVENT, GROUP).statistic)
    assert_as_in_r("log_rank_within_folds", log_rank(TIME, EVENT, GROUP, FOLD).statistic)


def test_proportional_hazards():
    assert_as_in_r("zph", proportional_hazards(TIME, EVENT, A).statistic)


def test_the_markers_test_is_the_score_test_or_a_little_more_cautious():
    labels = COHORT["event"].astype("category")
    design = Design(labels, COHORT.index.to_series(), COHORT[[]], "survival", COHORT[["time", "event"]])
    (expected,) = EXPECTED.get_group("score_test")
    assert 0.7 * expected < score_tests(COHORT[["a"]], design).loc["a", "z"] ** 2 < expected + 1e-6


def test_weighting_for_censoring_gives_kaplan_meier():
    (observed,) = LifeTable.of(TIME, EVENT).survival(np.array([4]))
    assert metrics.calibration_at(TIME, EVENT, np.zeros(len(TIME)), 4).value == pytest.approx(-observed)
    brier = metrics.brier_at(TIME, EVENT, np.full(len(TIME), observed), 4)
    assert brier.value == pytest.approx(observed * (1 - observed))


def test_the_influence_of_a_weighted_mean_is_near_the_jackknife():
    survival, rows = 1 / (1 + np.exp(A)), np.arange(len(TIME))
    whole = metrics.brier_at(TIME, EVENT, survival, 9)
    without = [
        metrics.brier_at(TIME[rows != i], EVENT[rows != i], survival[rows != i], 9).value for i in rows
    ]
    np.testing.assert_allclose(whole.influence, whole.value - np.array(without), rtol=0.1, atol=1e-4)


def test_the_wide_solver_agrees_with_newton():
    values = np.random.default_rng(0).uniform(-1, 1, (len(TIME), 200)) + 0.1 * A[:, None].clip(-1, 1)
    wide = Cox(penalty=0.1).fit(pd.DataFrame(values), follow_up(TIME, EVENT))
    np.testing.assert_allclose(wide.coef_, fit_cox(values, RiskSets(TIME, EVENT), 20).coefficients, atol=1e-3)
