"""One general model of survival: a fixed combination of learners that err in different ways."""

from typing import Annotated, Any

import numpy as np

from oncoflow.models.classifier import shares
from oncoflow.models.contract import Model
from oncoflow.models.parameters import NOT_NEGATIVE, grid, with_parameters
from oncoflow.models.survival.cox import Cox, RankCox
from oncoflow.models.survival.likelihood import RiskSets
from oncoflow.models.survival.risk_model import RiskModel
from oncoflow.models.survival.trees import SurvivalForest
from oncoflow.storage import stored

# On a few clinical variables a forest ranks worse than Cox regression. With this many it has half its weight,
# and ranks begin to serve better than values.
_MANY = 100


@stored("survival_ensemble")
@with_parameters
class SurvivalEnsemble(RiskModel):
    """The weighted mean risk of ridge Cox regression, whose weight is 1, and a survival forest.

    The forest's weight nears `forest_weight` as the features grow many.
    """

    penalty: Annotated[float, NOT_NEGATIVE] = 1.0
    forest_weight: Annotated[float, NOT_NEGATIVE] = 0.5
    random_state: Any = None

    def _fit(self, values: np.ndarray, sets: RiskSets, patients: np.ndarray) -> None:
        width = values.shape[1]
        linear = RankCox if width >= _MANY else Cox
        self.learners_ = [linear(penalty=self.penalty), SurvivalForest(random_state=self.random_state)]
        for learner in self.learners_:
            learner._fit(values, sets, patients)
        self.weights_ = shares(np.array([1, self.forest_weight * width / (width + _MANY)]))
        self.feature_importances_ = shares(
            self.weights_ @ [learner.feature_importances_ for learner in self.learners_]
        )

    def _risks(self, values: np.ndarray) -> np.ndarray:
        return self.weights_ @ [learner._risks(values) for learner in self.learners_]


ENSEMBLE = Model(
    build=lambda seed: SurvivalEnsemble(random_state=seed),
    description="a weighted average of a random survival forest and ridge Cox regression, which from "
    f"{_MANY} features on took their smoothed ranks, scaled to one length in each sample",
    search=grid(penalty=[0.3, 1.0, 4.0], forest_weight=[0.2, 0.5, 2.0]),
)
