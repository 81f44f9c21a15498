"""One general model: a combination of learners that err in different ways."""

from typing import Annotated, Any

import numpy as np
from scipy.special import softmax

from oncoflow.models.classifier import Classifier, generator, outlier_limits, shares
from oncoflow.models.contract import Model
from oncoflow.models.linear.logistic import Logistic
from oncoflow.models.parameters import POSITIVE, grid, with_parameters
from oncoflow.models.relevance import RelevanceRidge
from oncoflow.models.trees.forest import Forest
from oncoflow.storage import stored

# Kernel learners take cubic time, so a larger cohort is divided among several of each.
_MOST_FOR_A_KERNEL = 3000
_KERNEL_WEIGHT = 2.5
# A kernel learner holds its training samples, so one that hardly counts is not kept.
_LEAST_SHARE = 0.01
# The prior log odds that profiles serve better. The likelihood is tempered, since its model is rough.
_ODDS_OF_PROFILES, _TRUST_IN_EVIDENCE = 0.4, 0.3
# Among fewer features, a sample's overall level cannot be told from its markers.
_FEWEST_FOR_A_PROFILE = 20
# Sets logistic regression's C, so that the prior variance of each log odds does not grow with the features.
_LOG_ODDS_VARIANCE = 15


@stored("ensemble")
@with_parameters
class Ensemble(Classifier):
    """The weighted mean probability of four learners, on scaled features whose outliers are clipped.

    Two are kernel ridge regressions that adapt to the strength and the sparsity of the signal: one on the
    features, and one on each sample's profile. They share a weight of 2.5 by their marginal likelihoods.
    Logistic regression has `linear_weight`, and a random forest `forest_weight`.
    """

    linear_weight: Annotated[float, POSITIVE] = 0.5
    forest_weight: Annotated[float, POSITIVE] = 0.4
    random_state: Any = None

    def _fit(self, values: np.ndarray, codes: np.ndarray, patients: np.ndarray) -> None:
        rng, n_features = generator(self.random_state), values.shape[1]
        self.limits_ = _limits(values, codes)
        values = values.clip(*self.limits_)
        forest = Forest(n_estimators=100, max_samples=1000, random_state=int(rng.integers(2**31)))
        self.learners_: list[Classifier] = [
            Logistic(C=_LOG_ODDS_VARIANCE * int(codes.max()) / n_features).fit(values, codes, patients),
            forest.fit(values, codes, patients),
        ]
        weights, parts = [self.linear_weight, self.forest_weight], _parts(codes, rng)
        for rows in parts:
            ridges = [
                RelevanceRidge(profiles=profiles).fit(values[rows], codes[rows], patients[rows])
                for profiles in ([False, True] if n_features >= _FEWEST_FOR_A_PROFILE else [False])
            ]
            odds = [
                _TRUST_IN_EVIDENCE * ridge.evidence_ + _ODDS_OF_PROFILES * ridge.profiles for ridge in ridges
            ]
            for ridge, share in zip(ridges, softmax(odds), strict=True):
                if share > _LEAST_SHARE:
                    self.learners_.append(ridge)
                    weights.append(share * _KERNEL_WEIGHT / len(parts))
        self.weights_ = shares(np.array(weights))
        self.feature_importances_ = shares(
            self.weights_ @ [learner.feature_importances_ for learner in self.learners_]
        )

    def _probabilities(self, values: np.ndarray) -> np.ndarray:
        values = values.clip(*self.limits_)
        return np.average(
            [learner.predict_proba(values) for learner in self.learners_], axis=0, weights=self.weights_
        )


def _limits(values: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Outliers' limits, widened to every class's median: the marker of a rare class lies far out."""
    low, high = outlier_limits(values)
    medians = np.array([np.median(values[codes == code], axis=0) for code in range(codes.max() + 1)])
    return np.array([np.minimum(low, medians.min(axis=0)), np.maximum(high, medians.max(axis=0))])


def _parts(codes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Parts x samples: masks that divide each class evenly. A small class is whole in every part."""
    n_parts = -(-len(codes) // _MOST_FOR_A_KERNEL)
    turns = np.lexsort([rng.random(len(codes)), codes]).argsort() % n_parts
    return (turns == np.arange(n_parts)[:, None]) | (np.bincount(codes)[codes] < 20 * n_parts)


ENSEMBLE = Model(
    build=lambda seed: Ensemble(random_state=seed),
    description="a weighted average of logistic regression, a random forest and two kernel ridge "
    "regressions whose penalty and feature weights were estimated by empirical Bayes",
    search=grid(linear_weight=[0.1, 0.5, 3.0], forest_weight=[0.1, 0.4, 3.0]),
)
