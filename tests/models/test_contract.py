"""What the engine relies on, for every entry of the catalogue."""

from functools import cache

import numpy as np
import optuna
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.metrics import balanced_accuracy_score

from oncoflow import InputError
from oncoflow.models.catalogue import MODELS, model_named
from oncoflow.storage import load, save

pytestmark = pytest.mark.parametrize("name", MODELS)

CLASSES = np.array(["normal", "<b>", "tumour"])


def cohort(sizes, *, seed=0, n_features=12, shift=3.0):
    """Class k is raised in feature k. Each patient has two samples."""
    codes = np.repeat(np.arange(len(sizes)), sizes)
    values = np.random.default_rng(seed).normal(size=(len(codes), n_features))
    values += shift * (codes[:, None] == np.arange(n_features))
    patients = np.array([f"patient {row // 2}" for row in range(len(codes))], dtype=object)
    return pd.DataFrame(values).add_prefix("feature "), CLASSES[codes].astype(object), patients


def fit(name, features, labels, patients, **parameters):
    return model_named(name).build(7).set_params(**parameters).fit(features, labels, groups=patients)


@cache
def fitted(name, n_classes):
    return fit(name, *cohort([24] * n_classes))


def assert_graded(probabilities):
    assert ((probabilities > 0) & (probabilities < 1)).all()
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)


@pytest.fixture(params=[2, 3], ids=["two classes", "three classes"])
def n_classes(request):
    return request.param


def test_it_learns_and_predicts_its_most_probable_class(name, n_classes):
    model, (features, labels, _) = fitted(name, n_classes), cohort([50] * n_classes, seed=1)
    probabilities = model.predict_proba(features)
    assert list(model.classes_) == sorted(CLASSES[:n_classes])
    assert list(model.predict(features)) == list(model.classes_[probabilities.argmax(axis=1)])
    assert model.score(features, labels) > 0.8
    assert_graded(probabilities)


def test_far_samples_are_not_certain(name, n_classes):
    assert_graded(fitted(name, n_classes).predict_proba(1e4 * cohort([4, 4], seed=1)[0]))


def test_importances_point_at_the_signal(name, n_classes):
    importances = fitted(name, n_classes).feature_importances_
    assert importances.shape == (12,)
    assert importances.min() >= 0
    assert importances.argmax() < n_classes


def test_a_clone_with_the_same_seed_agrees_and_leaves_its_input_alone(name):
    features, labels, patients = cohort([24, 24])
    values = features.to_numpy()
    values.flags.writeable = False
    again = clone(fitted(name, 2)).fit(
        pd.DataFrame(values, columns=features.columns), labels, groups=patients
    )
    np.testing.assert_array_equal(again.predict_proba(features), fitted(name, 2).predict_proba(features))


def test_saving_changes_nothing(name, n_classes, tmp_path):
    model, features = fitted(name, n_classes), cohort([5, 5], seed=1)[0]
    save(model, tmp_path / "model")
    restored = load(tmp_path / "model")
    np.testing.assert_array_equal(restored.predict_proba(features), model.predict_proba(features))
    assert list(restored.predict(features)) == list(model.predict(features))


def test_columns_are_matched_by_name(name):
    model, features = fitted(name, 2), cohort([5, 5], seed=1)[0]
    np.testing.assert_array_equal(model.predict_proba(features.iloc[:, ::-1]), model.predict_proba(features))
    with pytest.raises(InputError, match="'feature 3'"):
        model.predict_proba(features.drop(columns="feature 3"))


def test_a_sample_scores_the_same_alone_as_in_a_batch(name, n_classes):
    model, features = fitted(name, n_classes), cohort([3, 3], seed=1)[0]
    alone = np.vstack([model.predict_proba(features.iloc[[row]]) for row in range(len(features))])
    np.testing.assert_allclose(alone, model.predict_proba(features), rtol=0, atol=1e-9)


def test_a_rare_class_is_not_ignored(name):
    model, (features, labels, _) = fit(name, *cohort([120, 12])), cohort([100, 100], seed=1)
    assert balanced_accuracy_score(labels, model.predict(features)) > 0.8


@pytest.mark.parametrize("sizes", [[2, 2], [20, 1, 2]], ids=str)
def test_tiny_classes(name, sizes):
    features, labels, patients = cohort(sizes)
    assert_graded(fit(name, features, labels, patients).predict_proba(features))


def test_one_feature(name):
    features, labels, patients = cohort([20, 20], n_features=1, shift=5)
    assert fit(name, features, labels, patients).score(features, labels) > 0.9


def test_constant_features_carry_no_weight(name):
    features, labels, patients = cohort([20, 20])
    model = fit(name, features.assign(zero=0.0, tenth=0.1), labels, patients)
    np.testing.assert_allclose(model.feature_importances_[-2:], 0, atol=1e-6)


def test_only_constant_features_give_no_ranking(name):
    features, labels, patients = cohort([10, 10])
    probabilities = fit(name, 0 * features, labels, patients).predict_proba(0 * features)
    assert_graded(probabilities)
    np.testing.assert_allclose(probabilities, 0.5, atol=0.1)
    assert np.ptp(probabilities[:, 0]) < 1e-9


def test_a_single_class_is_named(name):
    with pytest.raises(InputError, match="one class, 'normal'"):
        fit(name, *cohort([10]))


def test_the_search_draws_parameters_that_fit(name):
    entry = model_named(name)
    if entry.search is None:
        assert entry.trials == 0
        return
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    trial = optuna.create_study(sampler=optuna.samplers.RandomSampler(0)).ask()
    features, labels, patients = cohort([12, 12])
    assert_graded(fit(name, features, labels, patients, **entry.search(trial)).predict_proba(features))
