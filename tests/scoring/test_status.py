"""`ok` can be trusted: ordinary samples get it, and strangers, slips and shifted batches do not."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from oncoflow import InputError, fit_study, load_model
from oncoflow.outcomes.classes.calibration import Calibrator
from oncoflow.scoring.batches import score_batch
from oncoflow.tracking.packaged import layers_of


def cohort(count, *, classes=2, width=40, effect=1.0, seed=0):
    """Values and labels. Each class has the same centre under every seed."""
    codes = np.arange(count) % classes
    centres = np.stack([np.random.default_rng([9, code]).normal(size=width) for code in range(classes)])
    logs = 8 + effect * centres[codes] + np.random.default_rng(seed).normal(size=(count, width))
    ids = pd.Index([f"s{seed}_{number}" for number in range(count)])
    return pd.DataFrame(2 ** (logs / 2), ids).add_prefix("f"), pd.Series([f"c{code}" for code in codes], ids)


def fitted(values, labels, **settings):
    sheet = labels.rename("label").rename_axis("sample").reset_index()
    positive = {"positive": "c1"} if labels.nunique() == 2 else {}
    study = {
        "samples": {"data": sheet, "id": "sample", "label": "label", **positive},
        "layers": {"x": {"kind": "table", "data": values, "transform": "log"}},
        "models": ["logistic"],
        "tuning": {"trials": 0},
    }
    return fit_study(study | settings, workers=1, progress=False).model


def scores_of(model, values):
    return score_batch(model, {"x": values}).scores.set_index("sample")


@pytest.fixture(scope="module")
def binary():
    return fitted(*cohort(400, effect=0.3))


@pytest.fixture(scope="module")
def five_types():
    return fitted(*cohort(300, classes=5))


@pytest.mark.parametrize(("count", "width", "classes"), [(30, 5, 2), (45, 5, 3), (30, 3000, 3)])
def test_ordinary_samples_stay_ok_after_a_small_cohort(count, width, classes):
    model = fitted(*cohort(count, width=width, classes=classes))
    scores = scores_of(model, cohort(300, width=width, classes=classes, seed=1)[0])
    assert (scores["status"] == "ok").mean() >= 0.95
    assert scores["predicted"].notna().all()


@pytest.mark.parametrize("size", [1, 2, 5, 100])
def test_a_batch_of_one_class_is_no_shift_even_with_gaps(five_types, size):
    values = cohort(500, classes=5, seed=1)[0][::5].assign(**dict.fromkeys(["f1", "f2", "f3", "f4"], np.nan))
    batches = [scores_of(five_types, values[at : at + size]) for at in range(0, min(100, 10 * size), size)]
    status = pd.concat(batches)["status"]
    assert not status.str.contains("adapt").any()
    assert status.str.contains("unlike").mean() <= 0.1


def test_a_class_between_the_known_ones_is_told_by_its_angle(five_types):
    values, labels = cohort(1000, classes=5, seed=1)
    # As noisy as any sample, and half way from one class to another.
    step = np.log(values[labels == "c1"]).mean() - np.log(values[labels == "c0"]).mean()
    siblings = (values[labels == "c0"] * np.exp(step / 2)).rename(index="sibling_{}".format)
    scores = scores_of(five_types, pd.concat([values, siblings]))
    assert (scores.loc[values.index, "status"] == "ok").mean() >= 0.95
    assert scores.loc[siblings.index, "status"].str.contains("fits no known class").mean() > 0.8


def test_another_tissue_gets_no_call_but_a_shifted_laboratory_does():
    model = fitted(*cohort(300, classes=5, width=200, effect=0.7))
    values, labels = cohort(300, classes=6, width=200, effect=0.7, seed=1)
    moved = values * 2 ** np.random.default_rng(2).normal(0, 0.5, 200)
    known, foreign = (scores_of(model, moved[own]) for own in (labels != "c5", labels == "c5"))
    assert known["status"].str.contains("far from every class").mean() > 0.5
    assert (known["predicted"] == labels[known.index]).mean() > 0.9
    assert foreign["predicted"].isna().mean() > 0.75


def test_a_wrong_scale_shows_in_a_single_sample(binary):
    values = 1.5 * cohort(20, effect=0.3, seed=1)[0]
    assert all(scores_of(binary, values[at : at + 1])["status"].iloc[0] != "ok" for at in range(20))


def test_a_wild_marker_is_named_and_leaves_its_batch_alone(binary):
    values = cohort(4, effect=0.3, seed=1)[0]
    values.iloc[0, 7] *= 1000
    status = scores_of(binary, values)["status"]
    assert "f7 lies" in status.iloc[0]
    assert list(status.iloc[1:]) == ["ok"] * 3


def test_far_outside_there_is_no_call(binary):
    values = cohort(4, effect=0.3, seed=1)[0]
    values.iloc[0, :8] *= 1e4
    scores = scores_of(binary, values)
    assert scores["status"].iloc[0].startswith("not scored: x: unlike the training samples")
    assert scores.iloc[0][["predicted", "p_c1", "plausible"]].isna().all()
    assert scores["novelty"].iloc[0] > 3
    assert list(scores["status"].iloc[1:]) == ["ok"] * 3


@pytest.mark.parametrize("size", [4, 9, 60])
def test_a_shifted_batch_marks_every_row_and_changes_no_probability(binary, size):
    values = cohort(size, effect=0.3, seed=1)[0] * np.resize([2**0.45, 2**-0.45], 40)
    batch = score_batch(binary, {"x": values})
    assert batch.scores["status"].str.contains("oncoflow adapt").all()
    assert "oncoflow adapt" in batch.notices[0]
    assert scores_of(binary, values[:1])["p_c1"].iloc[0] == pytest.approx(batch.scores["p_c1"].iloc[0])


def test_the_plausible_classes_cover_each_class(binary):
    values, labels = cohort(3000, effect=0.3, seed=1)
    scores = scores_of(binary, values)
    for name in "c0", "c1":
        assert 0.92 < scores["plausible"][labels == name].str.contains(name).mean() < 0.98
    assert ((scores["p_c1"] >= scores["threshold"]) == (scores["predicted"] == "c1")).all()


def test_a_target_prevalence_calibrates_for_screening_and_changes_no_call(binary, tmp_path):
    values, labels = cohort(12_000, effect=0.3, seed=1)
    values = values[(labels == "c0") | (np.arange(len(values)) < 632)]
    replace(binary, decision=binary.decision.at_prevalence(0.05)).save(tmp_path / "model.zip")
    before, after = scores_of(binary, values), scores_of(load_model(tmp_path / "model.zip"), values)
    assert after["p_c1"].mean() == pytest.approx(0.05, abs=0.015)
    pd.testing.assert_frame_equal(after[["predicted", "plausible"]], before[["predicted", "plausible"]])
    assert ((after["p_c1"] >= after["threshold"]) == (after["predicted"] == "c1")).all()
    for name, called in after.groupby("predicted"):
        right = (labels[called.index] == name).mean()
        assert called["predictive_value"].iloc[0] == pytest.approx(right, abs=0.08)


@pytest.mark.parametrize("prevalence", [0.1, {"c0": 0.5, "c9": 0.5}, {f"c{at}": 0.5 for at in range(5)}])
def test_a_prevalence_must_fit_the_classes(five_types, prevalence):
    with pytest.raises(InputError, match="prevalence"):
        five_types.decision.at_prevalence(prevalence)


def test_ninety_classes_are_calibrated():
    rng = np.random.default_rng(0)
    labels = rng.integers(90, size=3000)
    scores = 3 * np.eye(90)[labels] + rng.normal(size=(3000, 90))
    assert Calibrator().fit(scores, labels).slope_ == pytest.approx(3, rel=0.15)


def test_a_model_of_format_1_doubts_what_its_profile_allows():
    folder = Path(__file__).with_name("stored") / "format1"
    model = load_model(next(folder.glob("*.table.zip")))
    values = layers_of(pd.read_csv(folder / "samples.csv"), model)["table"]
    shifted = values + np.resize([2.5, -2.5], values.shape[1])
    assert set(score_batch(model, {"table": values}).scores["status"]) == {"ok"}
    assert score_batch(model, {"table": shifted}).scores["status"].str.contains("oncoflow adapt").all()


def test_an_absurd_value_is_refused_without_overflow():
    values, labels = cohort(40, width=6)
    model = fitted(values, labels, layers={"x": {"kind": "table", "data": values}})
    scores = scores_of(model, values[:1].assign(f0=1e200))
    assert scores["status"].iloc[0].startswith("not scored")
    assert np.isfinite(scores["novelty"]).all()
