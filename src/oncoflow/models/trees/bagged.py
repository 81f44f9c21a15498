"""Classification trees: alone, bagged, and bagged with members chosen by swarms."""

from dataclasses import field
from typing import Annotated, Any, NamedTuple

import numpy as np

from oncoflow.models.bagging.bag import Bag, log_uniform
from oncoflow.models.bagging.panels import swarm_panels
from oncoflow.models.bagging.swarm import SWARM_STEPS, SwarmBag
from oncoflow.models.classifier import Classifier, balancing_weights, class_separation, generator
from oncoflow.models.contract import Model
from oncoflow.models.parameters import (
    COUNT,
    FEATURES,
    FLAG,
    NOT_NEGATIVE,
    SHARE,
    UNSET,
    feature_count,
    grid,
    with_parameters,
)
from oncoflow.models.trees import arrays, pairs
from oncoflow.storage import stored


@stored("tree")
@with_parameters
class SingleTree(Classifier):
    """One class-balanced Gini tree. A leaf's probabilities are smoothed by Laplace's rule."""

    max_depth: Annotated[int | None, COUNT | UNSET] = None
    min_samples_leaf: Annotated[int, COUNT] = 5
    random_state: Any = None

    def _fit(self, values: np.ndarray, codes: np.ndarray, patients: np.ndarray) -> None:
        weights = balancing_weights(codes)
        trees = arrays.grow_classifiers(
            values,
            codes,
            weights[None],
            generator(self.random_state),
            n_candidates=values.shape[1],
            max_depth=self.max_depth,
            min_leaf=min(self.min_samples_leaf, np.bincount(codes).min()),
        )
        self.tree_ = arrays.packed(trees)
        tallies = np.ones((len(trees[0].links), len(self.classes_)))
        np.add.at(tallies, (arrays.leaves(self.tree_, values)[0], codes), weights)
        self.tree_["outputs"] = tallies / tallies.sum(axis=1, keepdims=True)
        self.feature_importances_ = arrays.importances(trees, values.shape[1])

    def _probabilities(self, values: np.ndarray) -> np.ndarray:
        return arrays.class_shares(self.tree_, values)[0]


class _Members(NamedTuple):
    trees: list[arrays.Tree]
    columns: np.ndarray
    codes: np.ndarray


@stored("bagged_trees")
@with_parameters
class BaggedTrees(Bag):
    """Gini trees on bootstraps of patients, deciding by plurality vote.

    Parameters
    ----------
    n_estimators, random_state
        The number of members, and the seed of their draws.
    max_features
        How many features a split tries: a count, a share (1.0 is all) or "sqrt". Any of these gives the
        textbook bag, whose members are alike. None gives a varied pool: members may also split on the sum or
        difference of two features, each tries its own number of candidates, and some are shallow.
    max_depth, min_samples_leaf
        Limits for every member.
    balanced
        Give every class the same total weight.
    n_jobs
        Threads; they do not change the result.

    Attributes
    ----------
    feature_importances_
        Each feature's share of the fall in impurity, in the members that vote.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True)
    >>> model = BaggedTrees(40, random_state=0).fit(X[::2], y[::2])
    >>> model.score(X[1::2], y[1::2]) > 0.9
    True
    """

    n_estimators: Annotated[int, COUNT] = field(default=600, kw_only=False)
    max_features: Annotated[float | str | None, FEATURES | UNSET] = None
    max_depth: Annotated[int | None, COUNT | UNSET] = None
    min_samples_leaf: Annotated[int, COUNT] = 1
    balanced: Annotated[bool, FLAG] = True
    random_state: Any = None
    n_jobs: int | None = None

    def _grow(
        self, values: np.ndarray, codes: np.ndarray, counts: np.ndarray, rng: np.random.Generator
    ) -> _Members:
        self.pairs_ = pairs.draw(values, rng) if self.max_features is None else None
        columns = self._columns(values)
        n_candidates: Any
        depths: Any = self.max_depth
        if self.max_features is None:
            root = columns.shape[1] ** 0.5
            n_candidates = log_uniform(root / 2, root * 2, len(counts), rng)
            # A quarter are just deep enough for a leaf of each class, and a quarter one level deeper.
            least = (len(self.classes_) - 1).bit_length()
            depths = depths or np.resize([least, least + 1, None, None], len(counts))
        else:
            n_candidates = feature_count(self.max_features, values.shape[1])
        trees = arrays.grow_classifiers(
            columns,
            codes,
            counts * (balancing_weights(codes) if self.balanced else 1.0),
            rng,
            n_candidates=n_candidates,
            max_depth=depths,
            min_leaf=self.min_samples_leaf,
            n_jobs=self.n_jobs,
        )
        return _Members(trees, columns, codes)

    def _pool_probabilities(self, pool: _Members) -> np.ndarray:
        return arrays.class_shares(arrays.packed(pool.trees), pool.columns)

    def _keep(self, pool: _Members, members: np.ndarray) -> None:
        trees = [pool.trees[member] for member in members]
        self.trees_ = arrays.packed(trees)
        self.feature_importances_ = arrays.importances(trees, pool.columns.shape[1])
        if self.pairs_ is not None:
            strengths = class_separation(pool.columns[:, : self.n_features_in_], pool.codes)
            self.feature_importances_ = pairs.credited(self.feature_importances_, self.pairs_, strengths)

    def _member_probabilities(self, values: np.ndarray) -> np.ndarray:
        return arrays.class_shares(self.trees_, self._columns(values))

    def _columns(self, values: np.ndarray) -> np.ndarray:
        return values if self.pairs_ is None else pairs.extended(values, self.pairs_)


@stored("psobag_trees")
@with_parameters
class PSOBagTrees(SwarmBag, BaggedTrees):
    """The pool of `BaggedTrees` with the same seed, of which binary particle swarms keep the best subset.

    Parameters
    ----------
    n_estimators, max_features, max_depth, min_samples_leaf, balanced, random_state, n_jobs
        As in `BaggedTrees`.
    keep, diversity
        The share of the pool that is kept, and the weight of its disagreement against its accuracy.
    n_swarms, n_particles, n_iterations
        How many swarms search, each with its own weights of patients, how large they are, and how long for.

    Attributes
    ----------
    selected_
        A boolean mask of the pool.
    convergence_
        Swarms x iterations: the best fitness so far, as a gain over the whole pool.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True)
    >>> model = PSOBagTrees(40, keep=0.5, random_state=0).fit(X[::2], y[::2])
    >>> model.score(X[1::2], y[1::2]) > 0.9, int(model.selected_.sum())
    (True, 20)
    """

    keep: Annotated[float, SHARE] = 0.4
    diversity: Annotated[float, NOT_NEGATIVE] = 4.0


_TREE_STEPS: dict[str, list[Any]] = {"max_depth": [None, 2, 4], "min_samples_leaf": [1, 3, 5, 10]}
_POOL_STEPS = _TREE_STEPS | {"max_features": [None, "sqrt"]}

CT = Model(
    build=lambda seed: SingleTree(random_state=seed),
    description="a class-balanced classification tree (CT)",
    search=grid(**_TREE_STEPS),
    trials=6,
)
BAG_CT = Model(
    build=lambda seed: BaggedTrees(random_state=seed),
    description="a plurality vote of trees on bootstraps of patients (the swarm's pool, unselected)",
    search=grid(**_POOL_STEPS),
    tuned_as="psobag_ct",
)
PSOBAG_CT = Model(
    build=lambda seed: PSOBagTrees(random_state=seed),
    description="a plurality vote of bagged classification trees, chosen by binary particle swarms for their "
    "out-of-bag accuracy and diversity",
    search=grid(**_POOL_STEPS, **SWARM_STEPS),
    panels=swarm_panels,
)
