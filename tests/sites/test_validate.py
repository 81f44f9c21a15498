"""Validation judges only patients that the model never learned from, and counts every one of them."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score, roc_auc_score

from oncoflow import InputError
from oncoflow.cohort import Cohort, Layer
from oncoflow.outcomes.classes.report.validation import calibration_line
from oncoflow.report.validation import validation_page
from oncoflow.scoring.validation import validate
from tests.sites.laboratories import design_of, laboratory, quietly, shifted, trained


@pytest.fixture
def judge(model, home):
    training = Cohort(design_of(model, home[1]), {"x": Layer(home[0])})

    def judged(values, labels, patients=None, model=model, **options):
        return validate(
            model, {"x": values}, design_of(model, labels, patients), training=training, **options
        )

    return judged


def test_the_metrics_are_scikit_learns(judge):
    found = judge(*laboratory((40, 30), seed=1))
    rows = found.predictions
    assert list(rows.columns[:5]) == ["sample", "label", "predicted", "p_normal", "p_tumour"]
    assert found.metrics["auc"] == pytest.approx(roc_auc_score(rows["label"], rows["p_tumour"]))
    balanced = balanced_accuracy_score(rows["label"], rows["predicted"])
    assert found.metrics["balanced_accuracy"] == pytest.approx(balanced)


def test_a_sample_without_a_call_is_wrong(judge):
    values, labels = laboratory((20, 20), seed=1, effect=1.5)
    values.iloc[::2] *= 1000
    found = judge(values, labels)
    assert (found.metrics["samples"], found.metrics["not_called"]) == (40, 20)
    assert 0.4 < found.metrics["accuracy"] <= 0.5


def test_training_samples_are_left_out_under_any_name(judge, home):
    values, labels = laboratory((20, 20), seed=1)
    renamed = {"S0": "copy", "S1": "rounded", "S2": "S2"}
    copies = home[0].loc[list(renamed)].rename(renamed).round(2)
    labels = pd.concat([labels, pd.Series("normal", copies.index)])
    patients = labels.index.to_series().replace({"n0": "copy"})
    found = judge(pd.concat([values, copies]).iloc[:, 1:], labels, patients)
    assert found.left_out.keys() == {"copy", "rounded", "S2", "n0"}


def test_like_numbering_is_told_from_remeasuring(judge, home):
    assert not judge(*laboratory((60, 60), seed=1, prefix="S")).left_out
    again = shifted(home[0]) + np.random.default_rng(1).normal(size=home[0].shape)
    with pytest.raises(InputError, match="--unrelated-ids"):
        judge(again, home[1])


def test_a_column_of_patients_is_believed_unless_overruled(judge):
    values, labels = laboratory((20, 20), seed=1)
    patients = pd.Series([f"S{100 + number}" for number in range(40)], labels.index)
    assert len(judge(values, labels, patients).left_out) == 20
    assert not judge(values, labels, patients, unrelated_ids=True).left_out


def test_labels_that_adapted_the_model_are_never_judged(judge, model):
    values, labels = laboratory((30, 30), seed=1)
    local = quietly(model.adapt, {"x": shifted(values)}, labels=labels[::6])
    assert set(judge(shifted(values), labels, model=local).left_out) == set(labels.index[::6])
    assert (
        len(judge(shifted(values).add_prefix("x", axis=0), labels.add_prefix("x"), model=local).left_out)
        == 10
    )


def test_a_page_is_written_for_awkward_cohorts(judge):
    values, labels = laboratory((20, 20), seed=1)
    three = trained(*laboratory((20, 20, 20), seed=0, prefix="t"))
    cases = {
        "all of one kind": judge(values[:20], labels[:20]),
        "no call for 40 samples": judge(1000 * values, labels),
        "balanced accuracy is": judge(values, labels, model=three),
    }
    for words, found in cases.items():
        assert words in validation_page(found, {"auc": 0.9}, title="one", outline="", notices=[])[0]


def test_the_calibration_line_is_a_logistic_regression():
    rng = np.random.default_rng(0)
    logits = rng.normal(0, 2, 500)
    is_case = rng.logistic(size=500) < logits / 2 - 1
    intercept, slope = calibration_line(1 / (1 + np.exp(-logits)), is_case)
    reference = LogisticRegression(C=1e9, tol=1e-9).fit(logits[:, None], is_case)
    assert slope.value == pytest.approx(reference.coef_[0, 0], abs=1e-4)
    assert slope.low < slope.value < slope.high < 1
    assert np.mean(1 / (1 + np.exp(-logits - intercept.value))) == pytest.approx(is_case.mean(), abs=1e-5)
