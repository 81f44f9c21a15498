from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import make_classification
from sklearn.metrics import roc_auc_score

from oncoflow import PLSDA, BaggedPLSDA, BaggedTrees, InputError, PSOBagPLSDA, PSOBagTrees
from oncoflow.cohort import Design
from oncoflow.models.bagging.bag import vote
from oncoflow.models.bagging.swarm import Fitness, binary_pso
from oncoflow.models.catalogue import model_named
from oncoflow.models.contract import ModelFindings
from oncoflow.models.resampling import bootstrap_counts

seeds = st.integers(0, 2**32 - 1)


@given(seeds)
def test_bootstraps_keep_patients_whole_and_hold_every_class(seed):
    rng = np.random.default_rng(seed)
    codes = np.append(rng.integers(2, size=30), [0, 1, 2])
    patients = pd.factorize(rng.integers(20, size=33))[0]
    counts = pd.DataFrame(bootstrap_counts(codes, patients, 25, rng).T)
    assert (counts.groupby(patients).nunique() == 1).all(axis=None)
    assert (counts.groupby(patients).first().sum() == patients.max() + 1).all()
    assert (counts.groupby(codes).sum() > 0).all(axis=None)


@given(seeds, st.integers(1, 8), st.integers(2, 5))
def test_probabilities_never_overturn_a_plurality(seed, n_members, n_classes):
    probabilities = np.random.default_rng(seed).dirichlet([0.3] * n_classes, size=(n_members, 50))
    votes = np.eye(n_classes)[probabilities.argmax(axis=2)].sum(axis=0)
    np.testing.assert_array_equal(votes[np.arange(50), vote(probabilities).argmax(axis=1)], votes.max(axis=1))


def test_unanimous_samples_are_ranked_by_confidence():
    sure, unsure = vote(np.array([[[0.01, 0.99], [0.4, 0.6]]] * 3))[:, 1]
    assert sure > unsure > 0.75


@pytest.mark.parametrize("name", ["bag_ct", "bag_plsda"])
def test_the_bag_is_the_swarms_pool_unselected(name):
    values, codes = make_classification(60, 15, random_state=0)
    bag, selected = (model_named(each).build(3).fit(values, codes) for each in (name, f"pso{name}"))
    assert model_named(name).tuned_as == f"pso{name}"
    assert selected.selected_.dtype == bool
    assert 0 < selected.selected_.sum() <= bag.n_estimators / 2
    np.testing.assert_allclose(
        selected._member_probabilities(values),
        bag._member_probabilities(values)[selected.selected_],
        atol=1e-12,
    )


@pytest.mark.parametrize("bag", [PSOBagTrees, PSOBagPLSDA])
def test_threads_change_nothing(bag):
    values, codes = make_classification(80, 30, random_state=0)
    one, three = (bag(60, random_state=0, n_jobs=n_jobs).fit(values, codes) for n_jobs in (1, 3))
    np.testing.assert_allclose(one.predict_proba(values), three.predict_proba(values), atol=1e-12)


@pytest.mark.parametrize(
    "build", [PLSDA, *(lambda bag=bag: bag(80, random_state=0) for bag in (PSOBagPLSDA, PSOBagTrees))]
)
def test_units_do_not_matter(build):
    values, codes = make_classification(200, 12, random_state=0)
    raw = (values + 100) * np.geomspace(1e-6, 1e6, 12)
    plain, rescaled = (
        build().fit(each[:100], codes[:100]).predict_proba(each[100:]) for each in (values, raw)
    )
    np.testing.assert_allclose(rescaled, plain, atol=1e-6)


@pytest.mark.parametrize("bag", [PSOBagTrees, PSOBagPLSDA])
def test_default_swarms_improve_on_their_starting_point(bag):
    start, *_, end = (
        bag(random_state=0).fit(*make_classification(80, 30, random_state=0)).convergence_.mean(axis=0)
    )
    assert end > 1.03 * start > 0


def test_out_of_bag_means_out_of_patient():
    rng = np.random.default_rng(0)
    patients = np.repeat(np.arange(30), 4)
    values, codes = rng.normal(size=(30, 40))[patients], patients % 2
    leaky, honest = (
        PSOBagTrees(100, random_state=0).fit(values, codes, groups) for groups in (None, patients)
    )
    assert leaky.member_accuracy_.mean() > 0.9
    assert honest.member_accuracy_.mean() < 0.78


@pytest.mark.parametrize("bag", [PSOBagTrees, PSOBagPLSDA])
def test_no_member_learns_from_the_labels_outside_its_bootstrap(bag):
    rng = np.random.default_rng(0)
    values, codes = rng.normal(size=(40, 300)), np.arange(40) % 2
    counts = np.ones((16, 40), dtype=int) * (np.arange(40) >= 10)
    relabelled = np.where(np.arange(40) < 10, 1 - codes, codes)
    model = bag(16, random_state=0).fit(values, codes)
    first, second = (
        model._pool_probabilities(model._grow(values, each, counts, np.random.default_rng(0)))
        for each in (codes, relabelled)
    )
    np.testing.assert_allclose(first, second, atol=1e-9)


def test_discriminants_let_trees_add_up_small_effects_under_correlated_noise():
    rng, codes = np.random.default_rng(0), np.arange(1080) % 2
    values = rng.normal(size=(1080, 40)) + rng.normal(size=(1080, 5)) @ rng.normal(size=(5, 40))
    values += 0.5 * codes[:, None] * rng.choice([-1, 1], 40)
    upright, oblique = (
        BaggedTrees(100, oblique=share, random_state=0)
        .fit(values[:80], codes[:80])
        .score(values[80:], codes[80:])
        for share in (0, 1)
    )
    assert oblique > upright + 0.05


def test_focus_finds_a_few_markers_among_many_and_vip_keeps_a_mean_square_of_one():
    rng = np.random.default_rng(0)
    codes, values = np.arange(1080) % 2, rng.normal(size=(1080, 1000))
    values[:, :3] += 1.5 * codes[:, None]
    even, focused = (
        BaggedPLSDA(40, max_features=1.0, focus=focus, random_state=0).fit(values[:80], codes[:80])
        for focus in (0, 1)
    )
    assert focused.score(values[80:], codes[80:]) > even.score(values[80:], codes[80:]) + 0.1
    assert np.mean(focused.vip_**2) == pytest.approx(1)


def test_selection_pays_where_few_features_matter():
    rng = np.random.default_rng(0)
    codes, values = np.arange(1100) % 2, rng.normal(size=(1100, 300))
    values[:, :3] += 1.2 * codes[:, None]
    bags = (
        bag(max_features=0.05, random_state=0).fit(values[:100], codes[:100])
        for bag in (BaggedPLSDA, PSOBagPLSDA)
    )
    whole, selected = (roc_auc_score(codes[100:], bag.predict_proba(values[100:])[:, 1]) for bag in bags)
    assert selected > whole + 0.03


@pytest.mark.parametrize("n_classes", [2, 3])
def test_fitness_at_a_diversity_of_one_is_the_gain_in_brier_score(n_classes):
    rng = np.random.default_rng(0)
    codes, probabilities = np.arange(30) % n_classes, rng.dirichlet([1] * n_classes, size=(12, 30))
    subsets = rng.random((1, 5, 12)) < 0.5
    fitness = Fitness(probabilities, codes, np.ones((12, 30), bool), np.ones((1, 30)), size=1, diversity=1)

    def brier(members):
        return np.mean((probabilities[members].mean(axis=0) - np.eye(n_classes)[codes]) ** 2)

    np.testing.assert_allclose(
        fitness(subsets)[0], [brier(slice(None)) - brier(s) for s in subsets[0]], atol=1e-5
    )


def test_swarms_find_the_optimum_of_a_small_problem():
    couplings = np.random.default_rng(0).normal(size=(12, 12))

    def fitness(subsets):
        return np.vecdot(subsets @ couplings, subsets)

    bests, history = binary_pso(
        fitness, np.zeros((4, 12)), np.random.default_rng(0), n_particles=16, n_iterations=25
    )
    assert (np.diff(history) >= 0).all()
    np.testing.assert_allclose(history[:, -1], fitness(bests).max(axis=1))
    assert np.median(history[:, -1]) == pytest.approx(
        fitness(np.array(list(product([0, 1], repeat=12)))).max()
    )


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (PSOBagTrees(keep=50), "PSOBagTrees: keep is 50. It must be a share"),
        (BaggedTrees(max_features="all"), "max_features is 'all'"),
        (BaggedPLSDA(0), "n_estimators is 0"),
        (PLSDA(2.5), "n_components is 2.5"),
    ],
)
def test_a_bad_parameter_is_named(model, message):
    with pytest.raises(InputError, match=message):
        model.fit(*make_classification(random_state=0))


@pytest.mark.parametrize(
    ("name", "n_features"), [("plsda", 1), ("plsda", 9), ("psobag_plsda", 9), ("psobag_ct", 9)]
)
def test_panels_describe_the_fit(name, n_features):
    samples = pd.Index([f"s{row}" for row in range(45)])
    features = pd.DataFrame(np.random.default_rng(0).normal(size=(45, n_features)), samples).add_prefix("f")
    labels = pd.Series(pd.Categorical(["a", "_b", "c"] * 15, ["c", "absent", "a", "_b"]), samples)
    design = Design(labels, samples.to_series(), pd.DataFrame(index=samples))
    predictions = pd.DataFrame(1 / 3, samples, ["p_a", "p__b", "p_c"]).assign(
        sample=samples, label=labels, feature_set="x"
    )
    model = model_named(name).build(0).fit(features, labels.astype(str))
    first, second = model_named(name).panels(ModelFindings(model, features, design, predictions))
    if name == "plsda":
        assert [text.get_text() for text in first.content.axes[1].get_legend().texts] == ["c", "a", "_b"]
        assert second.content["Q2"].item() == pytest.approx(0)
    else:
        assert len(first.content.axes[0].lines) == model.n_swarms + 1
        assert len(second.content.axes[0].collections[1].get_offsets()) == model.selected_.sum()
