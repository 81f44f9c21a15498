"""Survival trees, bagged and boosted. A least-squares split of martingale residuals is a log-rank split."""

from typing import Annotated, Any

import numpy as np

from oncoflow.models.classifier import generator
from oncoflow.models.contract import Model
from oncoflow.models.parameters import COUNT, FEATURES, FLAG, SHARE, feature_count, grid, with_parameters
from oncoflow.models.survival.likelihood import RiskSets
from oncoflow.models.survival.risk_model import RiskModel
from oncoflow.models.trees import arrays
from oncoflow.storage import stored

# More samples hardly improve a tree's splits, and sorting them is more than linear.
_MOST_SAMPLES = 1200
# Made-up events, as many seen as expected, that draw a leaf's hazard toward the cohort's.
_FOREST_PRIOR, _BOOSTING_PRIOR = 0.5, 5.0


class _Trees(RiskModel):
    """Each leaf holds the events that were seen in it, and those that were expected."""

    max_features: float | str
    min_samples_leaf: int

    def _grow(
        self,
        builder: arrays.TreeBuilder,
        values: np.ndarray,
        events: tuple[np.ndarray, np.ndarray],
        drawn: np.ndarray,
        **settings: Any,
    ) -> tuple[arrays.Tree, np.ndarray]:
        """A tree on the drawn samples, and the leaf of every sample."""
        tree = builder.grow(
            np.subtract(*events)[None],
            drawn.astype(float),
            n_candidates=feature_count(self.max_features, values.shape[1]),
            min_leaf=min(self.min_samples_leaf, max(drawn.sum() // 4, 1)),
            **settings,
        )
        reached = arrays.leaves(arrays.packed([tree]), values)[0]
        counts = np.column_stack([np.bincount(reached, part, len(tree.links)) for part in events])
        return tree._replace(outputs=counts), reached


def _subsample(patients: np.ndarray, share: float, rng: np.random.Generator) -> np.ndarray:
    """A mask of the samples of this share of the patients."""
    count = patients.max() + 1
    return (rng.permutation(count) < min(share * count, _MOST_SAMPLES))[patients]


@stored("survival_forest")
@with_parameters
class SurvivalForest(_Trees):
    """Trees split by log-rank scores (Hothorn and Lausen, 2003), each on 63% of the patients.

    The risk is the log of seen over expected events, among the samples that share a leaf with this one.
    """

    n_estimators: Annotated[int, COUNT] = 200
    max_features: Annotated[float | str, FEATURES] = "sqrt"
    min_samples_leaf: Annotated[int, COUNT] = 10
    random_cuts: Annotated[bool, FLAG] = False
    random_state: Any = None

    def _fit(self, values: np.ndarray, sets: RiskSets, patients: np.ndarray) -> None:
        rng, builder, trees = generator(self.random_state), arrays.TreeBuilder(values), []
        events = sets.event.astype(float), sets.expected(np.zeros(len(values)))
        for seed in rng.integers(2**63, size=self.n_estimators):
            drawn = _subsample(patients, 0.632, rng)
            tree, reached = self._grow(
                builder, values, events, drawn, max_depth=None, seed=seed, random_cuts=self.random_cuts
            )
            sizes = np.bincount(reached, minlength=len(tree.links)).clip(1)
            trees.append(tree._replace(outputs=(tree.outputs + _FOREST_PRIOR) / sizes[:, None]))
        self.trees_ = arrays.packed(trees)
        self.feature_importances_ = arrays.importances(trees, values.shape[1])

    def _risks(self, values: np.ndarray) -> np.ndarray:
        seen, expected = self.trees_["outputs"][arrays.leaves(self.trees_, values)].sum(axis=0).T
        return np.log(seen / expected)


@stored("survival_boosting")
@with_parameters
class SurvivalBoosting(_Trees):
    """Stochastic gradient boosting of Cox's partial likelihood. Leaves take a penalised Newton step."""

    n_estimators: Annotated[int, COUNT] = 150
    learning_rate: Annotated[float, SHARE] = 0.04
    max_depth: Annotated[int, COUNT] = 2
    max_features: Annotated[float | str, FEATURES] = "sqrt"
    min_samples_leaf: Annotated[int, COUNT] = 10
    subsample: Annotated[float, SHARE] = 0.5
    random_state: Any = None

    def _fit(self, values: np.ndarray, sets: RiskSets, patients: np.ndarray) -> None:
        rng, builder, trees = generator(self.random_state), arrays.TreeBuilder(values), []
        risk = np.zeros(len(values))
        for seed in rng.integers(2**63, size=self.n_estimators):
            events = sets.event.astype(float), sets.expected(risk)
            drawn = _subsample(patients, self.subsample, rng)
            tree, reached = self._grow(builder, values, events, drawn, max_depth=self.max_depth, seed=seed)
            seen, expected = tree.outputs.T
            steps = self.learning_rate * (seen - expected) / (expected + _BOOSTING_PRIOR)
            steps -= steps[reached].mean()
            risk += steps[reached]
            trees.append(tree._replace(outputs=steps[:, None]))
        self.trees_ = arrays.packed(trees)
        self.feature_importances_ = arrays.importances(trees, values.shape[1])

    def _risks(self, values: np.ndarray) -> np.ndarray:
        return self.trees_["outputs"][arrays.leaves(self.trees_, values), 0].sum(axis=0)


FOREST = Model(
    build=lambda seed: SurvivalForest(random_state=seed),
    description="a random survival forest, split by log-rank scores",
    search=grid(min_samples_leaf=[3, 10, 25], random_cuts=[False, True]),
)
BOOSTING = Model(
    build=lambda seed: SurvivalBoosting(random_state=seed),
    description="stochastic gradient boosting of shallow trees on Cox's partial likelihood",
    search=grid(learning_rate=[0.02, 0.04, 0.08], max_depth=range(1, 4), max_features=["sqrt", 0.1]),
)
