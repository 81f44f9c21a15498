"""A tree of binary classifiers, over any base model."""

from collections import Counter
from dataclasses import field
from itertools import combinations
from typing import Annotated, Any

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import linkage
from sklearn.base import clone
from sklearn.utils.validation import has_fit_parameter

from oncoflow.errors import InputError, some, suggestion
from oncoflow.models.classifier import Classifier, generator, graded_softmax, shares
from oncoflow.models.linear.logistic import Logistic
from oncoflow.models.parameters import (
    SHARE,
    one_of,
    with_parameters,
)
from oncoflow.storage import stored

_LEAST_PROBABILITY = 1e-15
_EXAMPLE = "Write nested pairs, such as [normal, [KICH, [KIRC, KIRP]]]."


@stored("classifier_tree")
@with_parameters
class ClassifierTree(Classifier):
    """Each node tells two groups of classes apart. A class's probability is the product along its path.

    Parameters
    ----------
    estimator
        The model of every node: any classifier with `predict_proba`. None is logistic regression.
    tree
        Nested pairs of class names, such as `["normal", ["KICH", ["KIRC", "KIRP"]]]`. None learns the
        tree, by joining first the classes that are hardest to tell apart.
    joint
        The share of the answer, in log probabilities, that comes from calibrating the nodes together: a
        logistic regression on the logits of all of them, by which a lower node can undo an error above it.
    absent
        What to do if `tree` names a class that the labels lack, as those of one fold may: "error", or
        "skip" its node.
    random_state
        Seeds the nodes' models. None leaves their own seed.

    Attributes
    ----------
    tree_
        The tree that was used, as nested pairs of class names.
    nodes_, estimators_
        From the root down, each node's two groups as positions in `classes_`, and its model, which
        takes the first group as class 0.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> model = ClassifierTree().fit(X[::2], y[::2])
    >>> model.score(X[1::2], y[1::2]) > 0.9, model.tree_
    (True, [0, [1, 2]])
    """

    estimator: Any = field(default=None, kw_only=False)
    tree: Any = None
    joint: Annotated[float, SHARE | one_of(0)] = 0.0
    absent: Annotated[str, one_of("error", "skip")] = "error"
    random_state: Any = None

    def _fit(self, values: np.ndarray, codes: np.ndarray, patients: np.ndarray) -> None:
        base = Logistic() if self.estimator is None else self.estimator
        if not hasattr(base, "predict_proba"):
            raise InputError(
                f"ClassifierTree: estimator is {base!r}. It must be a classifier with predict_proba."
            )
        tree = _learned_tree(values, codes) if self.tree is None else self._given_tree()
        self.tree_, self.nodes_, self.estimators_ = _named(tree, self.classes_.tolist()), _nodes(tree), []
        rng = None if self.random_state is None else generator(self.random_state)
        for first, second in self.nodes_:
            model, here = clone(base), np.isin(codes, first + second)
            if rng is not None and "random_state" in model.get_params():
                model.set_params(random_state=int(rng.integers(2**31)))
            groups = {"groups": patients[here]} if has_fit_parameter(model, "groups") else {}
            sides = np.isin(codes[here], second).astype(int)
            self.estimators_.append(model.fit(self._with_names(values[here]), sides, **groups))
        if self.joint:
            logits = _logits(self._branches(values))
            self.logit_spreads_ = logits.std(axis=0) + 1e-6
            self.calibration_ = Logistic(C=1.0).fit(logits / self.logit_spreads_, codes)
        if all(hasattr(model, "feature_importances_") for model in self.estimators_):
            importances = [model.feature_importances_ for model in self.estimators_]
            self.feature_importances_ = shares(np.sum(importances, axis=0))

    def _probabilities(self, values: np.ndarray) -> np.ndarray:
        probabilities, branches = np.ones((len(values), len(self.classes_))), self._branches(values)
        for (first, second), sides in zip(self.nodes_, branches, strict=True):
            probabilities[:, first] *= sides[:, :1]
            probabilities[:, second] *= sides[:, 1:]
        if not self.joint:
            return probabilities
        together = self.calibration_.predict_proba(_logits(branches) / self.logit_spreads_)
        along_paths = np.log(np.maximum(probabilities, _LEAST_PROBABILITY))
        return graded_softmax(self.joint * np.log(together) + (1 - self.joint) * along_paths)

    def _branches(self, values: np.ndarray) -> np.ndarray:
        """Nodes x samples x the two sides."""
        features = self._with_names(values)
        return np.array([model.predict_proba(features) for model in self.estimators_])

    def _with_names(self, values: np.ndarray) -> Any:
        names = getattr(self, "feature_names_in_", None)
        return values if names is None else pd.DataFrame(values, columns=names)

    def _given_tree(self) -> Any:
        """The user's tree over class positions, without the classes that the labels lack."""
        positions = {str(name): position for position, name in enumerate(self.classes_)}
        named: list[str] = []

        def placed(node: Any) -> Any:
            if not isinstance(node, list | tuple):
                named.append(str(node))
                return positions.get(str(node))
            if len(node) != 2:
                raise InputError(f"In the tree, {node!r} has {len(node)} branches, not two. {_EXAMPLE}")
            first, second = placed(node[0]), placed(node[1])
            return second if first is None else first if second is None else [first, second]

        if not isinstance(self.tree, list | tuple):
            raise InputError(f"The tree is {self.tree!r}. {_EXAMPLE}")
        tree = placed(self.tree)
        missing = [name for name in positions if name not in named]
        unknown = [name for name in named if name not in positions]
        if repeated := [name for name, times in Counter(named).items() if times > 1]:
            raise InputError(f"The tree names {some(repeated)} more than once. Name each class once.")
        if unknown and (missing or self.absent == "error"):
            lacks = f", and lacks {some(missing)}" if missing else ""
            raise InputError(
                f"The tree names {some(unknown)}, which the labels do not hold{lacks}. "
                + suggestion(unknown[0], missing or positions)
            )
        if missing:
            raise InputError(f"The tree lacks {some(missing)}. Name each class once.")
        return tree


def _logits(branches: np.ndarray) -> np.ndarray:
    """Samples x nodes."""
    logs = np.log(np.maximum(branches, _LEAST_PROBABILITY))
    return (logs[..., 1] - logs[..., 0]).T


def _learned_tree(values: np.ndarray, codes: np.ndarray) -> Any:
    """Average linkage on how far each pair of classes lies apart, along the line through their means."""
    sizes, samples = np.bincount(codes), np.arange(len(codes))
    standard = (values - values.mean(axis=0)) / np.where(np.ptp(values, axis=0), values.std(axis=0), 1)
    products = standard @ (standard.T @ np.eye(len(sizes))[codes])
    # A sample is left out of its own class's mean, or a small class would look far from every other.
    products[samples, codes] -= (standard**2).sum(axis=1)
    products /= np.maximum(sizes - np.eye(len(sizes))[codes], 1)
    distances = []
    for first, second in combinations(range(len(sizes)), 2):
        along = products[:, first] - products[:, second]
        one, other = along[codes == first], along[codes == second]
        distances.append(max(one.mean() - other.mean(), 0) / (np.sqrt(one.var() + other.var()) + 1e-12))
    branches: list[Any] = list(range(len(sizes)))
    for left, right, *_ in linkage(np.array(distances), "average"):
        branches.append([branches[int(left)], branches[int(right)]])
    return branches[-1]


def _leaves(tree: Any) -> list[int]:
    return _leaves(tree[0]) + _leaves(tree[1]) if isinstance(tree, list) else [tree]


def _nodes(tree: Any) -> list[tuple[list[int], list[int]]]:
    if not isinstance(tree, list):
        return []
    return [(_leaves(tree[0]), _leaves(tree[1])), *_nodes(tree[0]), *_nodes(tree[1])]


def _named(tree: Any, classes: list[Any]) -> Any:
    return [_named(branch, classes) for branch in tree] if isinstance(tree, list) else classes[tree]
