import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import make_classification
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from oncoflow import BaggedTrees
from oncoflow.models.trees import arrays, kernel
from oncoflow.models.trees.forest import Forest


def grown(values, codes, weights, **settings):
    settings = {"n_candidates": values.shape[1], "max_depth": None, "min_leaf": 1} | settings
    return arrays.grow_classifiers(values, codes, weights[None], np.random.default_rng(0), **settings)[0]


@given(st.integers(1, 300), st.integers(0, 2**32 - 1))
def test_the_sorting_network_sorts_its_rows_and_no_others(size, seed):
    block = np.random.default_rng(seed).integers(2**32, size=(size + 1, 16), dtype=np.uint32)
    expected = np.vstack([np.sort(block[:-1], axis=0), block[-1]])
    kernel._sort_lanes(block, size)
    np.testing.assert_array_equal(block, expected)


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("decimals", [0, 4], ids=["tied values", "distinct values"])
@pytest.mark.parametrize("min_leaf", [1, 7])
def test_every_split_is_as_good_as_scikit_learns_of_that_node(n_classes, decimals, min_leaf):
    values, codes = make_classification(150, 37, n_informative=6, n_classes=n_classes, random_state=0)
    values, weights = values.round(decimals), np.random.default_rng(0).poisson(size=150).astype(float)
    tree = grown(values, codes, weights, min_leaf=min_leaf)
    members = {0: weights > 0}
    for node, (feature, left) in enumerate(tree.links):
        rows = members[node]
        stump = DecisionTreeClassifier(max_depth=1, min_samples_leaf=min_leaf, random_state=0)
        theirs = stump.fit(values[rows], codes[rows], weights[rows]).tree_
        assert (feature == kernel.LEAF) == (theirs.node_count == 1)
        if feature != kernel.LEAF:
            goes_left = values[:, feature] <= tree.thresholds[node]
            members[left], members[left + 1] = rows & goes_left, rows & ~goes_left
            sides = [
                np.bincount(codes[members[child]], weights[members[child]]) for child in (left, left + 1)
            ]
            impurity = sum(side.sum() - side @ side / side.sum() for side in sides)
            assert impurity == pytest.approx(
                theirs.impurity[1:] @ theirs.weighted_n_node_samples[1:], abs=1e-9
            )
    assert len(members) > 10


def test_a_regression_tree_equals_scikit_learns():
    rng = np.random.default_rng(0)
    values, new = rng.normal(size=(2, 400, 20)).astype(np.float32).astype(float)
    target, weights = values[:, 0] * values[:, 1] + rng.normal(size=400), rng.uniform(0.5, 2, 400)
    tree = arrays.TreeBuilder(values).grow(
        target[None], weights, n_candidates=20, max_depth=4, min_leaf=10, seed=0
    )
    theirs = DecisionTreeRegressor(max_depth=4, min_samples_leaf=10).fit(values, target, weights)
    reached = arrays.leaves(arrays.packed([tree]), new)[0]
    np.testing.assert_allclose(tree.outputs[reached, 0], theirs.predict(new))
    np.testing.assert_allclose(arrays.importances([tree], 20), theirs.feature_importances_, atol=1e-12)


@pytest.mark.parametrize("pair", [(1 + 2**-52, 1 + 2**-51), (-1e308, 1e308), (0, 5e-324)])
def test_extreme_neighbours_are_told_apart(pair):
    values, codes = np.array(pair, dtype=float)[:, None], np.arange(2)
    shares = arrays.class_shares(arrays.packed([grown(values, codes, np.ones(2))]), values)
    np.testing.assert_array_equal(shares[0], np.eye(2))


def test_more_samples_than_the_keys_can_rank_exactly():
    values = np.random.default_rng(0).random((70_000, 1))
    tree = grown(values, (values[:, 0] > 0.3).astype(int), np.ones(len(values)), max_depth=1)
    assert tree.thresholds[0] == pytest.approx(0.3, abs=1e-3)


def test_a_split_looks_past_constant_candidates():
    values = np.pad(np.arange(10.0)[:, None], [(0, 0), (40, 0)])
    assert grown(values, np.arange(10) // 5, np.ones(10), n_candidates=1).links[0, 0] == 40


@pytest.mark.parametrize("n_classes", [2, 3])
def test_random_cuts_learn(n_classes):
    values, codes = make_classification(
        400, 8, n_informative=4, n_classes=n_classes, class_sep=2, random_state=0
    )
    forest = Forest(n_estimators=50, splitter="random", random_state=0).fit(values[:300], codes[:300])
    assert forest.score(values[300:], codes[300:]) > 0.85


def test_pairs_see_through_shared_noise_and_credit_their_features():
    rng = np.random.default_rng(0)
    codes, values = np.arange(600) % 2, rng.normal(size=(600, 10))
    values[:, :2] += 8 * rng.normal(size=(600, 1))
    values[:, 0] += 4 * codes
    varied, textbook = (
        BaggedTrees(60, max_features=m, random_state=0).fit(values[:60], codes[:60]) for m in (None, 1.0)
    )
    assert varied.score(values[60:], codes[60:]) > textbook.score(values[60:], codes[60:]) + 0.1
    assert varied.feature_importances_.argmax() == 0
