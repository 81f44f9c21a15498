"""Classification trees: alone, bagged, and bagged with members chosen by swarms."""

from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np

from oncoflow.models import pairs, tree_arrays
from oncoflow.models.bagging import Bag, log_uniform
from oncoflow.models.classifier import Classifier, balancing_weights, class_separation, generator
from oncoflow.models.contract import Model
from oncoflow.models.parameters import COUNT, FEATURES, FLAG, UNSET, Rule, feature_count
from oncoflow.models.swarm import SwarmBag, search_swarm
from oncoflow.models.swarm_panels import swarm_panels
from oncoflow.storage import stored

if TYPE_CHECKING:
    from optuna import Trial


@stored("tree")
class SingleTree(Classifier):
    """One class-balanced Gini tree. A leaf's probabilities are smoothed by Laplace's rule."""

    _rules: ClassVar[dict[str, Rule]] = {"max_depth": COUNT | UNSET, "min_samples_leaf": COUNT}

    def __init__(
        self, *, max_depth: int | None = None, min_samples_leaf: int = 5, random_state: Any = None
    ) -> None:
        self.max_depth = max_depth
        self.min_samples_leaf = min_samples_leaf
        self.random_state = random_state

    def _fit(self, values: np.ndarray, codes: np.ndarray, patients: np.ndarray) -> None:
        weights = balancing_weights(codes)
        trees = tree_arrays.grow_classifiers(
            values,
            codes,
            weights[None],
            generator(self.random_state),
            n_candidates=values.shape[1],
            max_depth=self.max_depth,
            min_leaf=min(self.min_samples_leaf, np.bincount(codes).min()),
        )
        self.tree_ = tree_arrays.packed(trees)
        tallies = np.ones((len(trees[0].links), len(self.classes_)))
        np.add.at(tallies, (tree_arrays.leaves(self.tree_, values)[0], codes), weights)
        self.tree_["outputs"] = tallies / tallies.sum(axis=1, keepdims=True)
        self.feature_importances_ = tree_arrays.importances(trees, values.shape[1])

    def _probabilities(self, values: np.ndarray) -> np.ndarray:
        return tree_arrays.class_shares(self.tree_, values)[0]


class _Members(NamedTuple):
    trees: list[tree_arrays.Tree]
    columns: np.ndarray
    codes: np.ndarray


@stored("bagged_trees")
class BaggedTrees(Bag):
    """Gini trees on bootstraps of patients, deciding by plurality vote.

    Parameters
    ----------
    max_features
        How many features a split tries: a count, a share (1.0 is all) or "sqrt". Any of these gives the
        textbook bag, whose members are alike. None gives a varied pool: members may also split on the sum or
        difference of two features, each tries its own number of candidates, and some are shallow.
    max_depth
        A limit for every member.
    balanced
        Give every class the same total weight.
    n_jobs
        Threads; they do not change the result.
    """

    _rules: ClassVar[dict[str, Rule]] = {
        "n_estimators": COUNT,
        "max_features": FEATURES | UNSET,
        "max_depth": COUNT | UNSET,
        "min_samples_leaf": COUNT,
        "balanced": FLAG,
    }

    def __init__(
        self,
        n_estimators: int = 600,
        *,
        max_features: float | str | None = None,
        max_depth: int | None = None,
        min_samples_leaf: int = 1,
        balanced: bool = True,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.max_features = max_features
        self.max_depth = max_depth
        self.min_samples_leaf = min_samples_leaf
        self.balanced = balanced
        self.random_state = random_state
        self.n_jobs = n_jobs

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
        trees = tree_arrays.grow_classifiers(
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

    def _training_opinions(self, pool: _Members) -> np.ndarray:
        return tree_arrays.class_shares(tree_arrays.packed(pool.trees), pool.columns)

    def _keep(self, pool: _Members, members: np.ndarray) -> None:
        trees = [pool.trees[member] for member in members]
        self.trees_ = tree_arrays.packed(trees)
        self.feature_importances_ = tree_arrays.importances(trees, pool.columns.shape[1])
        if self.pairs_ is not None:
            strengths = class_separation(pool.columns[:, : self.n_features_in_], pool.codes)
            self.feature_importances_ = pairs.credited(self.feature_importances_, self.pairs_, strengths)

    def _opinions(self, values: np.ndarray) -> np.ndarray:
        return tree_arrays.class_shares(self.trees_, self._columns(values))

    def _columns(self, values: np.ndarray) -> np.ndarray:
        return values if self.pairs_ is None else pairs.extended(values, self.pairs_)


@stored("psobag_trees")
class PSOBagTrees(SwarmBag, BaggedTrees):
    """The pool of `BaggedTrees` with the same seed, of which swarms keep the share `keep`.

    `diversity` weighs the members' disagreement against their accuracy. `selected_` marks those kept.
    """

    _rules: ClassVar[dict[str, Rule]] = BaggedTrees._rules | SwarmBag._rules

    def __init__(
        self,
        n_estimators: int = 600,
        *,
        max_features: float | str | None = None,
        max_depth: int | None = None,
        min_samples_leaf: int = 1,
        balanced: bool = True,
        keep: float = 0.4,
        diversity: float = 4.0,
        n_swarms: int = 5,
        n_particles: int = 16,
        n_iterations: int = 40,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        super().__init__(
            n_estimators,
            max_features=max_features,
            max_depth=max_depth,
            min_samples_leaf=min_samples_leaf,
            balanced=balanced,
            random_state=random_state,
            n_jobs=n_jobs,
        )
        self.keep = keep
        self.diversity = diversity
        self.n_swarms = n_swarms
        self.n_particles = n_particles
        self.n_iterations = n_iterations


def _search_tree(trial: "Trial") -> dict[str, Any]:
    return {
        "max_depth": trial.suggest_categorical("max_depth", [None, 2, 4]),
        "min_samples_leaf": trial.suggest_categorical("min_samples_leaf", [1, 3, 5, 10]),
    }


def _search_pool(trial: "Trial") -> dict[str, Any]:
    return _search_tree(trial) | {"max_features": trial.suggest_categorical("max_features", [None, "sqrt"])}


CT = Model(
    build=lambda seed: SingleTree(random_state=seed),
    description="a class-balanced classification tree (CT)",
    search=_search_tree,
    trials=6,
)
BAG_CT = Model(
    build=lambda seed: BaggedTrees(random_state=seed),
    description="a plurality vote of trees on bootstraps of patients (the swarm's pool, unselected)",
    search=_search_pool,
    tuned_as="psobag_ct",
)
PSOBAG_CT = Model(
    build=lambda seed: PSOBagTrees(random_state=seed),
    description="a plurality vote of bagged classification trees, chosen by binary particle swarms for their "
    "out-of-bag accuracy and diversity",
    search=lambda trial: _search_pool(trial) | search_swarm(trial),
    panels=swarm_panels,
)
