import io

import numpy as np
import pandas as pd
import pytest
from sklearn.naive_bayes import GaussianNB
from sklearn.utils.estimator_checks import parametrize_with_checks

from oncoflow import ClassifierTree, InputError, IsomirCNN
from oncoflow.cohort import Design
from oncoflow.models.cnn.classifier import CNN, CNN_TREE
from oncoflow.models.cnn.hierarchy_panels import node_accuracies
from oncoflow.models.contract import ModelFindings


@pytest.fixture(scope="module")
def nested():
    """a and c are alike, b and d are alike, and the two pairs lie far apart."""
    labels = np.repeat(list("abcd"), [40, 30, 8, 20])
    values = np.random.default_rng(0).normal(size=(len(labels), 8))
    for column, (members, shift) in enumerate([("ac", 6), ("a", 2.5), ("b", 2.5)]):
        values[np.isin(labels, list(members)), 2 * column] += shift
    return pd.DataFrame(values, columns=[f"m{row}|{kind}" for row in range(4) for kind in "xy"]), labels


def test_probabilities_are_multiplied_down_the_given_tree(nested):
    features, labels = nested
    tree = ClassifierTree(GaussianNB(), tree=["d", ["a", ["c", "b"]]]).fit(features, labels)

    def towards(side, among):
        here = np.isin(labels, list(among))
        return (
            GaussianNB().fit(features[here], np.isin(labels[here], list(side))).predict_proba(features)[:, 1]
        )

    probabilities = tree.predict_proba(features)
    np.testing.assert_allclose(
        probabilities[:, 1], towards("abc", "abcd") * towards("bc", "abc") * towards("b", "bc")
    )
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)


def test_nodes_calibrated_together_mend_a_split_that_no_line_can_make():
    rng, labels = np.random.default_rng(0), np.arange(900) % 3
    values = rng.normal(size=(900, 2)) + np.array([[0, 0], [5, 0], [15, 0]])[labels]
    apart, together = (
        ClassifierTree(tree=[[0, 2], 1], joint=joint).fit(values[:400], labels[:400]) for joint in (0, 0.5)
    )
    assert apart.score(values[400:], labels[400:]) < 0.8
    assert together.score(values[400:], labels[400:]) > 0.95


def test_the_learned_tree_joins_like_classes(nested):
    assert sorted(ClassifierTree().fit(*nested).tree_) == [["a", "c"], ["b", "d"]]


@pytest.mark.parametrize(
    ("tree", "message"),
    [
        ([["a", "b"], "c"], "lacks 'd'"),
        ([["a", "b"], ["c", "D"]], "Did you mean 'd'"),
        ([["a", "b"], ["c", ["d", "a"]]], "'a' more than once"),
        (["a", ["b", "c", "d"]], "3 branches"),
        ([["a", "b"], ["c", ["d", "e"]]], "'e', which the labels do not hold"),
        ("a, b", "nested pairs"),
    ],
)
def test_a_wrong_tree_is_refused(nested, tree, message):
    with pytest.raises(InputError, match=message):
        ClassifierTree(tree=tree).fit(*nested)


def test_a_class_that_a_fold_lacks_can_be_skipped(nested):
    tree = ClassifierTree(tree=[["a", ["e", "f"]], ["c", ["d", "b"]]], absent="skip").fit(*nested)
    assert tree.tree_ == ["a", ["c", ["d", "b"]]]


def test_node_accuracy_counts_only_a_nodes_own_samples(nested):
    tree = ClassifierTree(tree=[["a", "c"], ["b", "d"]]).fit(*nested)
    rows = [[0.3, 0.4, 0.29, 0.01], [0.1, 0.6, 0.2, 0.1], [0, 0.9, 0, 0.1], [0, 0, 0, 1]]
    predictions = pd.DataFrame(rows, columns=["p_a", "p_b", "p_c", "p_d"])
    nodes = node_accuracies(tree, predictions.assign(sample=range(4), label=list("aabb"), fold="0"))
    assert nodes[["samples", "accuracy"]].to_numpy().tolist() == [[4, 0.75], [2, 0.5], [2, 0.5]]


@pytest.mark.parametrize(
    ("model", "column", "decision"), [(CNN, "decision", "a vs rest"), (CNN_TREE, "tree_decision", "a vs c")]
)
def test_panels_and_marker_columns_name_the_planted_cell(nested, model, column, decision):
    features, labels = nested
    estimator = model.build(0).fit(features, labels)
    assert model.marker_columns(estimator).loc["m1|x", column] == decision
    design = Design(pd.Series(pd.Categorical(labels)), features.index.to_series(), features[[]])
    predictions = pd.DataFrame(estimator.predict_proba(features), columns=["p_a", "p_b", "p_c", "p_d"])
    predictions = predictions.assign(sample=features.index, label=labels, fold="0")
    panels = model.panels(ModelFindings(estimator, features, design, predictions))
    leading = panels[-1].content.set_index(["decision", "marker"]).loc[decision, "m1"]
    assert list(leading[["leading type", "level"]]) == ["x", "higher"]
    for panel in panels:
        if not isinstance(panel.content, pd.DataFrame):
            panel.content.savefig(io.BytesIO(), format="svg")


@parametrize_with_checks([IsomirCNN(max_epochs=15), ClassifierTree(joint=0.5)])
def test_scikit_learns_checks(estimator, check):
    check(estimator)
