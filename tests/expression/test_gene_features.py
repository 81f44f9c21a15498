import numpy as np
import pandas as pd
import pytest

from oncoflow.assays.expression.features import ExpressionFeatures
from oncoflow.cohort import Design
from oncoflow.notices import collect_notices
from oncoflow.storage import load, save


def design_of(labels, covariates=None):
    covariates = pd.DataFrame(index=labels.index) if covariates is None else covariates
    return Design(labels.astype(str).astype("category"), labels.index.to_series(), covariates)


def features(fitted, values):
    return fitted.transform(fitted.conform(values), "genes")


@pytest.fixture
def fitted(counts, sheet):
    return ExpressionFeatures().fit(counts, design_of(sheet["is_case"]))


def test_markers_are_the_planted_genes(fitted):
    assert fitted.fallback_ == []
    assert (fitted.markers_["marker"] <= "g060").mean() > 0.9


def test_a_sample_scores_alike_alone_reloaded_and_reordered(fitted, counts, tmp_path):
    save(fitted, tmp_path / "features")
    alone = features(load(tmp_path / "features"), counts.iloc[[4], ::-1])
    pd.testing.assert_frame_equal(alone, features(fitted, counts).iloc[[4]], atol=1e-12)


def test_sequencing_depth_changes_nothing(fitted, counts):
    assert (features(fitted, counts * 10) - features(fitted, counts)).abs().max().max() < 0.1


def test_absent_genes_do_not_shift_the_others(fitted, counts):
    largest = counts.drop(columns=fitted.markers_["marker"]).sum().nlargest(20).index
    assert counts[largest].sum().sum() > 0.4 * counts.sum().sum()
    assert (
        features(fitted, counts.drop(columns=largest)) - features(fitted, counts)
    ).abs().mean().mean() < 0.1


def test_unfit_samples_are_named_and_stay_finite(fitted, counts):
    new = counts.iloc[:4].astype(float)
    new.iloc[1], new.iloc[2] = np.log2(new.iloc[1] + 1), 0
    new.loc["s04", fitted.markers_["marker"]] = np.nan
    problems = fitted.problems(fitted.conform(new))
    assert problems.iloc[0] == ""
    assert all(word in text for word, text in zip(["log", "no reads", "absent"], problems[1:], strict=True))
    assert np.isfinite(features(fitted, new)).all().all()


def test_tpm_is_named_by_a_model_of_whole_counts(counts, sheet):
    fitted = ExpressionFeatures().fit(counts.round(), design_of(sheet["is_case"]))
    problems = fitted.problems(fitted.conform(counts.round().iloc[:2].div([1, np.pi], axis=0)))
    assert problems.str.contains("TPM").tolist() == [False, True]


def test_no_signal_falls_back_on_the_best_genes(counts, sheet):
    fitted = ExpressionFeatures().fit(counts.iloc[:, 60:], design_of(sheet["is_case"]))
    assert fitted.fallback_ == ["genes"]
    assert features(fitted, counts).shape == (18, 20)


def test_a_confounded_covariate_is_dropped_with_a_notice(fitted, counts, sheet):
    design = design_of(sheet["is_case"], sheet[["is_case"]].astype(str).set_axis(["site"], axis=1))
    with collect_notices() as notices:
        confounded = ExpressionFeatures().fit(counts, design)
    assert "site" in notices[0]
    pd.testing.assert_frame_equal(confounded.markers_, fitted.markers_)


@pytest.mark.parametrize(("present", "has_features"), [(["a", "c"], True), (["b"], False)])
def test_classes_may_be_absent_from_a_fold(counts, sheet, present, has_features):
    samples = sheet.index[sheet["subtype"].isin(present)]
    fitted = ExpressionFeatures().fit(counts.loc[samples], design_of(sheet["subtype"]).of(samples))
    assert (features(fitted, counts).shape[1] > 0) == has_features
