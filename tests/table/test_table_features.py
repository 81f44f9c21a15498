import numpy as np
import pandas as pd
import pytest
from scipy import stats

from oncoflow import InputError
from oncoflow.assays.contract import MARKER_COLUMNS, LayerFindings
from oncoflow.assays.table.assay import ASSAY
from oncoflow.assays.table.options import Options
from oncoflow.cohort import Design, Layer
from oncoflow.storage import load, save

SAMPLES = pd.Index([f"s{row:02}" for row in range(60)])
DESIGN = Design(
    pd.Series(pd.Categorical(["healthy", "cancer"] * 30, ["healthy", "cancer"]), SAMPLES),
    SAMPLES.to_series(),
    pd.DataFrame(index=SAMPLES),
)


def concentrations(seed=0):
    """The first metabolite is four times as high in cancer."""
    logs = np.random.default_rng(seed).normal(np.linspace(8, 14, 20), 0.6, size=(60, 20))
    logs[1::2, 0] += 2
    return pd.DataFrame(2**logs, SAMPLES).add_prefix("m")


def options(transform):
    return Options(kind="table", path="table.csv", transform=transform)


def fitted(values, transform="log", annotation=None):
    return ASSAY.featurizer(options(transform), ["features"], 0).fit(values, DESIGN, annotation)


def test_positive_values_get_a_plain_logarithm():
    values = concentrations()
    np.testing.assert_allclose(fitted(values).transform(values, "features"), stats.zscore(np.log(values)))


@pytest.mark.parametrize("unit", [1e-9, 1.0])
def test_zeros_and_negative_values_keep_their_order_near_the_rest(unit):
    values = concentrations() * unit
    values.iloc[:3, 1] = np.array([0, -1, -30]) * unit
    column = fitted(values).transform(values, "features")["m1"]
    assert list(column.sort_values().index) == list(values["m1"].sort_values().index)
    assert column.iloc[3:].std() > 0.4


@pytest.mark.parametrize("transform", ["none", "log"])
def test_gaps_take_the_training_mean_whatever_the_batch(transform, tmp_path):
    values, new = (
        concentrations().assign(empty=np.nan, zero=0.0),
        concentrations(1).assign(empty=1.0, zero=2.0),
    )
    values.iloc[0, 2], new.iloc[0, :2] = np.nan, np.nan
    featurizer = fitted(values, transform)
    features = featurizer.transform(featurizer.conform(new.iloc[:, ::-1]), "features")
    assert (features.iloc[0, :2] == 0).all()
    assert (features[["empty", "zero"]] == 0).all(axis=None)
    save(featurizer, tmp_path / "featurizer")
    pd.testing.assert_frame_equal(load(tmp_path / "featurizer").transform(new[:1], "features"), features[:1])


@pytest.mark.parametrize("transform", ["none", "log"])
@pytest.mark.parametrize(
    "mistake",
    [np.log2, lambda x: 1000 * x, lambda x: x / 1000, lambda x: 0 * x, lambda x: (x - x.mean()) / x.std()],
)
def test_a_sample_on_another_scale_is_named(transform, mistake):
    new = concentrations(1)
    new.iloc[:5] = mistake(new).iloc[:5]
    reasons = fitted(concentrations(), transform).problems(new)
    assert list(reasons.index[reasons != ""]) == list(SAMPLES[:5])


def test_centred_tables_are_judged_too():
    training, new = (np.log(concentrations(seed)).apply(stats.zscore) for seed in (0, 1))
    featurizer = fitted(training, "none")
    assert (featurizer.problems(new) == "").all()
    assert (featurizer.problems(concentrations(1)) != "").all()


def test_sparse_counts_raise_no_false_alarm():
    training, new = (
        pd.DataFrame(np.random.default_rng(seed).poisson(0.3, (60, 20)), SAMPLES).add_prefix("m")
        for seed in (0, 1)
    )
    assert (fitted(training, "none").problems(new) == "").all()


def test_markers_carry_names_and_fold_changes():
    values = concentrations()
    featurizer = fitted(values, annotation=pd.DataFrame({"name": ["lactate"]}, index=["m0"]))
    markers = featurizer.markers_
    assert set(MARKER_COLUMNS) <= set(markers)
    assert list(markers["name"][:2]) == ["lactate", "m1"]
    assert markers["effect"][0] == pytest.approx(2, abs=0.4)
    findings = LayerFindings("layer", options("log"), Layer(values), DESIGN, featurizer, markers, [])
    (panel,) = ASSAY.panels(findings, ASSAY.tables(findings))
    assert panel.content.axes[0].texts[0].get_text().strip() == "lactate"


def test_a_table_without_numbers_is_refused():
    with pytest.raises(InputError, match="no number"):
        fitted(concentrations() * np.nan)
