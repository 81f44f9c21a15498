"""log2(count + 1) is corrected for depth, and normalised logs are left alone. All cohorts are simulated."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from oncoflow import differential_expression
from oncoflow.assays.expression.features import ExpressionFeatures
from oncoflow.assays.isomir.features import IsomirFeatures
from oncoflow.assays.logged_counts import are_logged_counts
from oncoflow.cohort import Design
from oncoflow.scoring.loading import load_model
from oncoflow.storage import load, save

SAMPLES = pd.Index([f"s{row:02}" for row in range(24)])
IS_CASE = np.arange(24) % 2 == 1
DESIGN = Design(
    pd.Series(pd.Categorical(["healthy", "cancer"] * 12, ["healthy", "cancer"]), SAMPLES),
    SAMPLES.to_series(),
    pd.DataFrame(index=SAMPLES),
)


def read_counts(seed=0, genes=600):
    """No gene differs, but the cases were sequenced twice as deeply."""
    rng = np.random.default_rng(seed)
    means = np.outer((1 + IS_CASE) * rng.uniform(0.8, 1.2, 24), 2 ** np.linspace(3, 11, genes))
    return pd.DataFrame(rng.poisson(means * rng.gamma(20, 0.05, means.shape)), SAMPLES).add_prefix("g")


def estimated(counts):
    split = np.random.default_rng(1).uniform(size=counts.shape) * (np.arange(counts.shape[1]) % 3 == 0)
    return counts + split.round(2)


def normalised(counts):
    return counts.div(counts.sum(axis=1) / counts.sum(axis=1).mean(), axis=0)


@pytest.mark.parametrize("decimals", [2, 3, 4, 15])
@pytest.mark.parametrize("counter", [lambda counts: counts, estimated])
def test_depth_alone_calls_no_gene(counter, decimals):
    logs = np.log2(counter(read_counts()) + 1).round(decimals)
    assert (differential_expression(logs, IS_CASE, scale="log")["q_value"] < 0.05).sum() <= 1


def test_the_table_is_that_of_the_counts():
    counts = read_counts()
    from_logs = differential_expression(np.log2(counts + 1).round(6), IS_CASE, scale="log")
    pd.testing.assert_frame_equal(from_logs, differential_expression(counts, IS_CASE))


@pytest.mark.parametrize("genes", [3, 30, 600])
@pytest.mark.parametrize("decimals", [0, 1, 2, 6])
@pytest.mark.parametrize("floor", [0, np.log2(11)])
def test_normalised_logs_are_never_taken_for_counts(genes, decimals, floor):
    for seed in range(10):
        logs = np.log2(normalised(read_counts(seed, genes)) + 1).clip(lower=floor).round(decimals)
        assert not are_logged_counts(logs.to_numpy())


def test_an_arrays_whole_signals_are_no_counts():
    rng = np.random.default_rng(0)
    signals = 2 ** (np.linspace(4, 12, 5000) + rng.normal(0, np.linspace(1.2, 0.2, 5000), (24, 5000)))
    assert not are_logged_counts(np.log2(np.ceil(signals)).round(3))


@pytest.mark.parametrize(
    ("of_logs", "of_counts", "view"),
    [
        (ExpressionFeatures("log"), ExpressionFeatures("counts"), "genes"),
        (IsomirFeatures(log=True), IsomirFeatures(), "isoforms"),
    ],
)
def test_a_stored_model_treats_each_new_sample_as_counts(of_logs, of_counts, view, tmp_path):
    counts, new = read_counts(genes=2000), read_counts(1, genes=2000)
    save(of_logs.fit(np.log2(counts + 1), DESIGN), tmp_path / "featurizer")
    stored = load(tmp_path / "featurizer")
    expected = of_counts.fit(counts, DESIGN).transform(of_counts.conform(new), view)
    logs = stored.conform(np.log2(new + 1))
    pd.testing.assert_frame_equal(stored.transform(logs[:1], view), expected[:1])
    assert (stored.problems(logs) == "").all()
    for other_scale in (new, np.log2(new * 0.7371 + 1), np.log2(new + 1) - 8):
        assert (stored.problems(stored.conform(other_scale[:2])) != "").all()


def test_log_values_stay_as_they_are_for_a_model_that_was_not_trained_on_counts():
    """As every model of format 1 with `scale: log`, which has no reference library."""
    counts = read_counts()
    featurizer = ExpressionFeatures("log").fit(np.log2(normalised(counts) + 1), DESIGN)
    logs = featurizer.conform(np.log2(counts + 1))
    pd.testing.assert_frame_equal(featurizer.log_expression(logs, logs.columns), logs)
    old = load_model(Path(__file__).parents[1] / "scoring/stored/format1/logistic.isomir.zip")
    assert not any(layer.featurizer.logged_counts_ for layer in old.layers.values())
