"""Classification trees: alone, bagged, and bagged with members chosen by swarms."""

from dataclasses import field
from typing import Annotated, Any, NamedTuple

import numpy as np

from oncoflow.models.bagging.bag import Bag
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
    one_of,
    with_parameters,
)
from oncoflow.models.trees import arrays, combinations, kernel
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
        textbook bag, whose members are alike. None gives a varied pool, whose members try random cuts of
        features and of combinations of features.
    oblique
        The share of a varied pool that splits on discriminants of 24 features, fitted on the member's own
        bootstrap. The rest split on features, and on sums or differences of two.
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
    oblique: Annotated[float, SHARE | one_of(0)] = 0.75
    max_depth: Annotated[int | None, COUNT | UNSET] = None
    min_samples_leaf: Annotated[int, COUNT] = 1
    balanced: Annotated[bool, FLAG] = True
    random_state: Any = None
    n_jobs: int | None = None

    def _grow(
        self, values: np.ndarray, codes: np.ndarray, counts: np.ndarray, rng: np.random.Generator
    ) -> _Members:
        is_varied = self.max_features is None
        n_oblique = round(self.oblique * len(counts)) if is_varied else 0
        self.pairs_ = combinations.pairs(values, rng) if is_varied else None
        self.discriminants_ = (
            combinations.discriminants(values, codes, counts[:n_oblique], rng) if n_oblique else None
        )
        columns = self._columns(values)
        weights = counts * (balancing_weights(codes) if self.balanced else 1.0)

        def grown(members: slice, first: int, width: int) -> list[arrays.Tree]:
            """These members' trees on `width` columns from the `first`."""
            trees = arrays.grow_classifiers(
                columns[:, first : first + width],
                codes,
                weights[members],
                rng,
                n_candidates=feature_count(self.max_features or "sqrt", width),
                max_depth=self.max_depth,
                min_leaf=self.min_samples_leaf,
                random_cuts=is_varied,
                n_jobs=self.n_jobs if len(weights[members]) > 1 else None,
            )
            for tree in trees:
                tree.links[tree.links[:, 0] != kernel.LEAF, 0] += first
            return trees

        each = combinations.discriminants_per_member(len(self.classes_))
        shared = columns.shape[1] - n_oblique * each
        trees = [
            grown(slice(member, member + 1), shared + member * each, each)[0] for member in range(n_oblique)
        ]
        return _Members(trees + grown(slice(n_oblique, None), 0, shared), columns, codes)

    def _pool_probabilities(self, pool: _Members) -> np.ndarray:
        return arrays.class_shares(arrays.packed(pool.trees), pool.columns)

    def _keep(self, pool: _Members, members: np.ndarray) -> None:
        trees = [pool.trees[member] for member in members]
        self.trees_ = arrays.packed(trees)
        strengths = class_separation(pool.columns[:, : self.n_features_in_], pool.codes)
        of_columns = arrays.importances(trees, pool.columns.shape[1])
        self.feature_importances_ = combinations.credited(of_columns, self._recipes(), strengths)

    def _member_probabilities(self, values: np.ndarray) -> np.ndarray:
        return arrays.class_shares(self.trees_, self._columns(values))

    def _columns(self, values: np.ndarray) -> np.ndarray:
        return np.hstack([values, *(combinations.columns(values, recipe) for recipe in self._recipes())])

    def _recipes(self) -> list[combinations.Recipe]:
        return [recipe for recipe in (self.pairs_, self.discriminants_) if recipe is not None]


@stored("psobag_trees")
@with_parameters
class PSOBagTrees(SwarmBag, BaggedTrees):
    """The pool of `BaggedTrees` with the same seed, of which binary particle swarms keep the best subset.

    Parameters
    ----------
    n_estimators, max_features, oblique, max_depth, min_samples_leaf, balanced, random_state, n_jobs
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

    keep: Annotated[float, SHARE] = 0.5
    diversity: Annotated[float, NOT_NEGATIVE] = 2.0


_TREE_STEPS: dict[str, list[Any]] = {"max_depth": [None, 2, 4], "min_samples_leaf": [1, 3, 5, 10]}
_POOL_STEPS: dict[str, list[Any]] = {"oblique": [0.0, 0.75, 1.0]}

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
    trials=3,
    margin=2.0,
    panels=swarm_panels,
)
