import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from oncoflow.models.ensemble import Ensemble
from oncoflow.models.linear.logistic import Logistic
from oncoflow.models.relevance import RelevanceRidge, weigh_features

CASES = np.arange(600) % 2


def noise(n_features, seed=0):
    return np.random.default_rng(seed).normal(size=(len(CASES), n_features))


def held_out_auc(model, values):
    return roc_auc_score(CASES[120:], model.fit(values[:120], CASES[:120]).predict_proba(values[120:])[:, 1])


def test_three_markers_among_a_thousand_features_are_found():
    values = noise(1000)
    values[:, :3] += 1.2 * CASES[:, None]
    model = Ensemble(random_state=0)
    assert held_out_auc(model, values) > held_out_auc(Logistic(), values) + 0.15
    assert set(np.argsort(-model.feature_importances_)[:3]) == {0, 1, 2}


@pytest.mark.parametrize("effects", [noise(300, 1)[0] * 0.2, np.full(300, 0.15)], ids=["mixed", "all up"])
def test_many_small_effects_are_not_lost(effects):
    values = noise(300) + CASES[:, None] * effects
    assert held_out_auc(Ensemble(random_state=0), values) > held_out_auc(Logistic(), values) - 0.04


def test_a_marker_that_moves_with_no_other_feature_keeps_its_weight():
    values = noise(1, 1) + 0.5 * noise(200)
    values[:, 0] = noise(1, 2)[:, 0] + 1.5 * CASES
    assert weigh_features(values[:120], CASES[:120])[0].argmax() == 0


def test_the_penalty_rises_as_the_signal_falls():
    effects = CASES[:, None] * noise(50, 1)[0]
    strong, weak, none = (weigh_features(noise(50) + size * effects, CASES)[1].noise for size in (1, 0.2, 0))
    assert strong < weak < none


def test_repeated_samples_of_a_patient_do_not_pass_for_signal():
    values, patients = noise(200)[:60], np.tile(np.arange(60), 3)
    once = RelevanceRidge().fit(values, CASES[:60])
    thrice = RelevanceRidge().fit(values[patients], CASES[patients], patients)
    assert pytest.approx(once.machine_.C, rel=0.05) == thrice.machine_.C


def test_the_only_marker_of_a_rare_class_is_not_clipped_away():
    codes = np.repeat([0, 1, 2], [300, 295, 5])
    values = noise(10) + 4 * np.eye(10)[codes] * np.where(codes == 2, 3, 1)[:, None]
    model = Ensemble(random_state=0).fit(values, codes)
    assert model.limits_[1, 2] > 10
    assert list(model.predict([12 * np.eye(10)[2]])) == [2]
