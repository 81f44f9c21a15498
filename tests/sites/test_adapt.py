"""A model adapted to a laboratory calls its patients, whatever the scale and the classes' shares."""

from copy import deepcopy
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import oncoflow
from oncoflow.scoring.alignment import align
from tests.sites.laboratories import laboratory, quietly, recalls, shifted, trained

LATER, TRUTH = laboratory((150, 150), seed=2, prefix="later")
SCALES = {
    "shifted": shifted,
    "thousandfold": lambda values: 1000 * values,
    "natural logs": lambda values: values * np.log(2),
    "not logged": np.exp2,
    "most features absent": lambda values: shifted(values).iloc[:, :20],
}


def adapted(model, values, **known):
    return quietly(model.adapt, {"x": values}, **known)


@pytest.mark.parametrize("scale", SCALES.values(), ids=SCALES)
@pytest.mark.parametrize("sizes", [(50, 50), (85, 15)])
def test_later_samples_are_called_and_ok(model, scale, sizes):
    local = adapted(model, scale(laboratory(sizes, seed=1)[0]))
    assert recalls(local, scale(LATER), TRUTH).mean() > 0.86
    assert local.site.shares[1] == pytest.approx(sizes[1] / 100, abs=0.1)
    assert (quietly(local.predict, {"x": scale(LATER)})["status"] == "ok").mean() > 0.9


def test_counts_and_log_ratios_meet(home):
    def counts(logs):
        return np.exp2(logs).round()

    def ratios(logs):
        return logs - np.linspace(5, 12, 60)

    theirs = laboratory((50, 50), seed=1)[0]
    for ours, scale, other in [(counts, "counts", ratios), (ratios, "log", counts)]:
        model = trained(ours(home[0]), home[1], {"kind": "expression", "scale": scale})
        assert recalls(model, other(LATER), TRUTH).max() == 0
        assert recalls(adapted(model, other(theirs)), other(LATER), TRUTH).mean() > 0.85


@pytest.mark.parametrize("sizes", [(40, 40), (72, 8), (80, 0), (0, 80)])
def test_no_harm_where_nothing_shifted(model, sizes):
    local = adapted(model, laboratory(sizes, seed=1)[0])
    assert recalls(local, LATER, TRUTH).mean() > recalls(model, LATER, TRUTH).mean() - 0.02


def test_a_shifted_batch_of_one_class_needs_to_be_named():
    model = trained(*laboratory((60, 60), seed=0, effect=2))
    values = shifted(laboratory((60, 0), seed=1)[0])
    with pytest.raises(oncoflow.InputError, match="one class"):
        adapted(model, values)
    later, truth = laboratory((100, 100), seed=2, effect=2)
    assert recalls(adapted(model, values, prevalence=0), shifted(later), truth).min() > 0.95


def test_local_controls_hold_the_specificity(home):
    model, found = trained(*home, threshold={"specificity": 0.9}), []
    for seed in range(3, 11):
        values, labels = laboratory((20, 0), seed=seed)
        found.append(recalls(adapted(model, shifted(values), labels=labels), shifted(LATER), TRUTH))
    assert pd.DataFrame(found).mean()["normal"] == pytest.approx(0.9, abs=0.06)
    assert pd.DataFrame(found).mean()["tumour"] > 0.8


def test_three_skewed_classes():
    model = trained(*laboratory((40, 40, 40), seed=0, effect=1.4))
    values, labels = laboratory((80, 10, 30), seed=1, effect=1.4)
    later, truth = laboratory((80, 80, 80), seed=2, effect=1.4)
    shares = labels.value_counts(normalize=True).to_dict()
    for known in [{}, {"prevalence": shares}, {"labels": labels[::10]}]:
        assert recalls(adapted(model, shifted(values), **known), shifted(later), truth).min() > 0.85


def test_a_model_without_held_out_scores_adapts(model):
    early = deepcopy(model)
    early.decision.held_out_ = early.decision.held_out_labels_ = None
    local = adapted(early, shifted(laboratory((80, 20), seed=1)[0]))
    assert recalls(local, shifted(LATER), TRUTH).mean() > 0.86


def test_gaps_and_a_wild_sample_spoil_nothing(model):
    def gappy(values):
        return (1000 * values).mask(np.random.default_rng(0).random(values.shape) < 0.1)

    values = gappy(laboratory((50, 50), seed=1)[0])
    values.iloc[0] *= 1000
    assert recalls(adapted(model, values), gappy(LATER), TRUTH).mean() > 0.85


def test_it_is_frozen_and_leaves_the_original_alone(model, tmp_path):
    before, values = model.predict({"x": LATER}), 1000 * laboratory((30, 30), seed=1)[0]
    local = adapted(model, values)
    local.save(tmp_path / "local")
    together = local.predict({"x": 1000 * LATER})["p_tumour"][:3]
    for same in oncoflow.load_model(tmp_path / "local"), adapted(model, values[::-1]):
        np.testing.assert_allclose(same.predict({"x": 1000 * LATER[:3]})["p_tumour"], together)
    pd.testing.assert_frame_equal(model.predict({"x": LATER}), before)
    assert not (quietly(local.predict, {"x": LATER})["status"] == "ok").any()


@pytest.mark.parametrize(
    ("rows", "known", "message"),
    [
        (8, {}, "too few"),
        (40, {"prevalence": 30}, "no share"),
        (40, {"labels": {"later0": "tumor"}}, "no class 'tumor'"),
        (40, {"labels": {"nobody": "tumour"}}, "No label belongs"),
        (40, {"labels": ["normal"] * 40}, "by sample id"),
    ],
)
def test_refusals(model, rows, known, message):
    with pytest.raises(oncoflow.InputError, match=message):
        adapted(model, LATER[:rows], **known)


def test_alignment_keeps_a_skewed_site_off_centre():
    rng, centres = np.random.default_rng(0), np.outer([-1, 1], np.ones(30))
    truth = centres[(np.arange(2000) < 200).astype(int)] + rng.normal(size=(2000, 30))
    site = pd.DataFrame(truth * rng.uniform(1, 5, 30) + rng.normal(0, 9, 30))
    aligned = align(site, centres, np.ones(30), np.array([0.9, 0.1])).transform(site)
    assert np.abs(aligned - truth).mean(axis=None) < 0.05


def test_a_site_leans_less_on_markers_that_its_handling_disturbs():
    def theirs(sizes, seed):
        values, labels = laboratory(sizes, seed=seed, effect=1.3)
        values.iloc[:, :3] += np.random.default_rng([7, seed]).normal(0, 3, (len(values), 1))
        return shifted(values), labels

    local = adapted(trained(*laboratory((60, 60), seed=0, effect=1.3)), theirs((100, 100), seed=1)[0])
    later, truth = theirs((500, 500), seed=2)
    (view,) = local.views
    undrawn = replace(local, views=[replace(view, estimator=view.estimator.study)])
    assert recalls(local, later, truth).mean() > recalls(undrawn, later, truth).mean() + 0.01


def test_a_classifier_that_no_line_imitates_is_kept():
    def crossed(count, seed):
        values, labels = laboratory((count, count), seed=seed, effect=0)
        signs = np.resize([-2.5, 2.5], len(values))
        values["f0"] += signs
        values["f1"] += np.where(labels == "tumour", signs, -signs)
        return values.iloc[:, :6], labels

    model = trained(*crossed(80, seed=0), model="svm")
    later, truth = crossed(200, seed=2)
    assert recalls(adapted(model, crossed(50, seed=1)[0] + 3), later + 3, truth).mean() > 0.9


def test_one_outlier_is_no_other_laboratory(model):
    values = laboratory((40, 40), seed=1)[0]
    values.iloc[0, 30] += 400
    assert model.predict({"x": values})["batch_drift"].iloc[0] < 0.2
    assert not adapted(model, values).layers["x"].featurizer.alignments
