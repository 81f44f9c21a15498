from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as sklearn_metrics

from benchmarks.quality import inference
from oncoflow.outcomes.classes.predictions import METRICS
from oncoflow.statistics import metrics
from oncoflow.statistics.comparisons import holm, paired_test

REFERENCE = Path(__file__).parent / "reference"


def scored_of(labels, probabilities, patients=None):
    labels, probabilities = np.asarray(labels), np.asarray(probabilities, dtype=float)
    if probabilities.ndim == 1:
        probabilities = np.column_stack([1 - probabilities, probabilities])
    patients = np.arange(len(labels)) if patients is None else patients
    return replace(inference.predictions_from(labels, probabilities[None], patients), cross_validated=False)


def random_scored(n_classes, size=90):
    rng = np.random.default_rng(n_classes)
    labels = rng.integers(n_classes, size=size)
    weights = rng.integers(1, 5, (size, n_classes)) + 2 * np.eye(n_classes)[labels]
    return scored_of(labels, weights / weights.sum(axis=1, keepdims=True))


@pytest.mark.parametrize("cohort", ["balanced", "tied", "imbalanced", "below_chance"])
def test_auc_and_delong_equal_proc(cohort):
    scores = pd.read_csv(REFERENCE / "proc_scores.csv").query("cohort == @cohort")
    expected = pd.read_csv(REFERENCE / "proc_results.csv", index_col="cohort").loc[cohort]
    first, second = (
        scored_of(scores["is_case"], scores[name]).estimate("auc") for name in ("first", "second")
    )
    test = paired_test([first], [second])
    found = {
        "auc": first.value,
        "variance": first.variance,
        "p_value": test.p_value,
        "low": test.low,
        "high": test.high,
    }
    assert found == pytest.approx(expected[list(found)].to_dict(), abs=1e-12)


def sklearn_value(metric, scored, weights=None):
    labels, called, probabilities = scored.labels, scored.called[0], scored.probabilities[0]
    positions = metrics.judged_classes(labels, scored.n_classes)

    def macro(function, guesses, **options):
        return np.mean(
            [function(labels == k, guesses(k), sample_weight=weights, **options) for k in positions]
        )

    return {
        "auc": lambda: macro(sklearn_metrics.roc_auc_score, lambda k: probabilities[:, k]),
        "average_precision": lambda: macro(
            sklearn_metrics.average_precision_score, lambda k: probabilities[:, k]
        ),
        "sensitivity": lambda: macro(sklearn_metrics.recall_score, lambda k: called == k),
        "specificity": lambda: macro(sklearn_metrics.recall_score, lambda k: called == k, pos_label=0),
        "accuracy": lambda: sklearn_metrics.accuracy_score(labels, called, sample_weight=weights),
        "balanced_accuracy": lambda: sklearn_metrics.balanced_accuracy_score(
            labels, called, sample_weight=weights
        ),
        "mcc": lambda: sklearn_metrics.matthews_corrcoef(labels, called, sample_weight=weights),
        "brier": lambda: sklearn_metrics.brier_score_loss(
            labels, probabilities, sample_weight=weights, scale_by_half=True
        ),
    }[metric]()


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("metric", METRICS)
def test_value_and_influence_agree_with_scikit_learn(metric, n_classes):
    scored = random_scored(n_classes)
    found = scored.estimate(metric)
    assert found.value == pytest.approx(sklearn_value(metric, scored), abs=1e-12)

    # Weight moved about within each class changes the metric as its influence values say.
    shift = pd.Series(np.random.default_rng(0).normal(size=len(scored.labels)))
    shift = (shift - shift.groupby(scored.labels).transform("mean")).to_numpy()
    slope = (sklearn_value(metric, scored, 1 + 1e-7 * shift) - found.value) / 1e-7
    counts = scored.samples_per_class[scored.labels]
    assert (found.influence * np.sqrt(1 - 1 / counts)) @ shift == pytest.approx(slope, abs=1e-6)


@pytest.mark.parametrize("metric", METRICS)
def test_copies_of_a_patient_do_not_narrow_the_interval(metric):
    once = random_scored(3)
    thrice = scored_of(
        once.labels.repeat(3), once.probabilities[0].repeat(3, axis=0), once.patients.repeat(3)
    )
    assert thrice.estimate(metric).interval() == pytest.approx(once.estimate(metric).interval())


def test_a_perfect_score_keeps_an_interval_that_narrows_with_size():
    lows = [
        scored_of([0, 1] * size, [0.1, 0.9] * size).estimate("auc").interval()[0] for size in (5, 50, 500)
    ]
    assert 0.5 < lows[0] < lows[1] < lows[2] < 1


def test_cross_validation_widens_the_interval():
    fixed = random_scored(2)
    low, high = fixed.estimate("auc").interval()
    wider_low, wider_high = replace(fixed, cross_validated=True).estimate("auc").interval()
    assert wider_low < low < high < wider_high


def test_one_class_has_no_auc_but_has_an_accuracy():
    scored = scored_of([1, 1, 1, 1], [0.2, 0.7, 0.8, 0.9])
    assert np.isnan([scored.estimate(metric).value for metric in ("auc", "specificity", "mcc")]).all()
    assert scored.estimate("accuracy").value == scored.estimate("sensitivity").value == 0.75


@given(
    st.lists(st.tuples(st.integers(0, 1), st.integers(0, 10)), max_size=20), st.sampled_from(list(METRICS))
)
def test_an_interval_holds_its_value_and_stays_in_range(pairs, metric):
    labels, scores = np.array([(0, 3), (1, 3), *pairs]).T
    found = scored_of(labels, scores / 10).estimate(metric)
    low, high = found.interval()
    assert found.lowest <= low <= found.value + 1e-12
    assert found.value - 1e-12 <= high <= 1
    assert low < high


def test_holm_steps_down_and_skips_gaps():
    assert holm([0.04, np.nan, 0.01, 0.03, 0.9]) == pytest.approx(
        [0.09, np.nan, 0.04, 0.09, 0.9], nan_ok=True
    )


def percent(row, column):
    return float(row[column].rstrip("%"))


def test_intervals_cover_where_the_plain_delong_interval_does_not():
    row = inference.coverage(inference.Setting((40, 40), separations=(0.8,)), 1000, np.random.default_rng(0))
    assert percent(row, "DeLong's interval") < 90
    assert 92 <= percent(row, "Coverage") <= 98


def test_the_paired_test_holds_its_level_and_finds_an_added_layer():
    rng = np.random.default_rng(0)
    null = inference.Setting((40, 40), separations=(1, 1), candidates=inference.APART)
    added = inference.Setting(separations=(1.06, 1.56), candidates=inference.NESTED)
    assert percent(inference.paired(null, 600, rng), "Rejected") <= 7
    assert percent(inference.paired(added, 100, rng), "Rejected") >= 80


def test_the_corrected_auc_removes_most_of_the_winners_luck():
    noise = inference.Setting((50, 50), 20, (0,) * 10, inference.TEN)
    row = inference.selection(noise, 100, np.random.default_rng(0))
    assert float(row["Uncorrected"]) > 0.6
    assert float(row["Corrected"]) == pytest.approx(0.5, abs=0.04)


def test_a_single_case_gives_a_difference_but_no_p_value():
    labels, others = [1] + [0] * 30, np.linspace(0.2, 0.8, 30)
    first, second = (scored_of(labels, [score, *others]).estimate("auc") for score in (0.9, 0.5))
    test = paired_test([first], [second])
    assert test.difference == 0.5
    assert np.isnan(test.p_value)
