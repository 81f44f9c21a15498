import numpy as np
import pytest
from sklearn.datasets import make_classification
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.svm import SVC

from oncoflow.models.ensemble import Ensemble
from oncoflow.models.linear.logistic import Logistic
from oncoflow.models.linear.svm import KernelSVM
from oncoflow.models.trees.boosting import Boosting
from oncoflow.models.trees.forest import Forest


@pytest.mark.parametrize("n_features", [10, 300], ids=["tall", "wide"])
@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("C", [0.001, 10.0])
def test_logistic_equals_scikit_learn(n_features, n_classes, C):
    values, codes = make_classification(
        120,
        n_features,
        n_informative=4,
        n_classes=n_classes,
        weights=[0.7, 0.15, 0.15][:n_classes],
        random_state=0,
    )
    theirs = LogisticRegression(C=C, class_weight="balanced", solver="newton-cg", tol=1e-9).fit(
        values[:80], codes[:80]
    )
    ours = Logistic(C=C).fit(values[:80], codes[:80])
    np.testing.assert_allclose(ours.predict_proba(values), theirs.predict_proba(values), atol=1e-3)


@pytest.mark.parametrize("n_features", [10, 300], ids=["tall", "wide"])
@pytest.mark.parametrize("unit", [1e-6, 1e6])
def test_logistic_converges_in_any_units(n_features, unit):
    values, codes = make_classification(60, n_features, random_state=0)
    rescaled = Logistic(C=0.1 / unit**2).fit(values * unit, codes).predict_proba(values * unit)
    np.testing.assert_allclose(rescaled, Logistic().fit(values, codes).predict_proba(values), atol=1e-4)


def test_svm_equals_scikit_learn():
    values, codes = make_classification(120, 20, weights=[0.8], random_state=0)
    values -= values[:80].mean(axis=0)
    theirs = SVC(C=3, class_weight="balanced").fit(values[:80], codes[:80])
    probabilities = KernelSVM(C=3, gamma=1).fit(values[:80], codes[:80]).predict_proba(values)
    margins = np.diff(np.log(probabilities))[:, 0] / 2
    np.testing.assert_allclose(margins, theirs.decision_function(values), atol=5e-3)


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (Forest(n_estimators=100), RandomForestClassifier()),
        (
            Boosting(),
            GradientBoostingClassifier(n_estimators=150, learning_rate=0.08, max_features=0.1, subsample=0.6),
        ),
    ],
)
def test_tree_models_are_as_accurate_as_scikit_learns(ours, theirs):
    values, codes = make_classification(2300, 30, n_informative=8, random_state=0)
    models = (model.set_params(random_state=0).fit(values[:300], codes[:300]) for model in (ours, theirs))
    our_auc, their_auc = (
        roc_auc_score(codes[300:], model.predict_proba(values[300:])[:, 1]) for model in models
    )
    assert our_auc > their_auc - 0.015


@pytest.mark.parametrize("signal", ["linear", "interaction"])
def test_the_ensemble_keeps_up_with_the_learner_that_suits_the_data(signal):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(1200, 10))
    cases = (values.sum(axis=1) if signal == "linear" else 5 * values[:, 0] * values[:, 1]) > rng.normal(
        size=1200
    )
    models = (
        model.fit(values[:200], cases[:200]) for model in (Ensemble(random_state=0), Logistic(), KernelSVM())
    )
    ours, *others = (roc_auc_score(cases[200:], model.predict_proba(values[200:])[:, 1]) for model in models)
    assert ours > max(others) - 0.04


def test_a_large_cohort_is_divided_among_kernel_learners_who_all_see_a_rare_class():
    codes = np.repeat([0, 1, 2], [1700, 1500, 2])
    values = np.random.default_rng(0).normal(size=(len(codes), 3)) + 5 * np.eye(3)[codes]
    model = Ensemble(random_state=0).fit(values, codes)
    assert max(len(learner.machine_.support_vectors_) for learner in model.learners_[2:]) <= 3000
    assert list(model.predict(5 * np.eye(3))) == [0, 1, 2]
