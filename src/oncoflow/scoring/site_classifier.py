"""A classifier of two classes, drawn towards the discriminant of a site's own samples.

Some of what a model learned is peculiar to its laboratory: markers that the site measures badly, and
correlations that differ there. The site's samples show both, even when their classes are only guessed.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.extmath import randomized_svd

from oncoflow.models.classifier import graded_softmax
from oncoflow.scoring.pipeline import FittedView
from oncoflow.scoring.profile import Profile
from oncoflow.storage import stored

# The discriminant's share of a score, where it ranks the site's samples just as the classifier does.
_MOST_SHARE = 0.9
# The ridge, as a share of the total variance. Beside it, only the first few axes of variation count.
_RIDGE, _AXES = 0.2, 20
# In deviations: a wild value sways the discriminant no more than this one.
_CLIP = 3.0
_FEWEST_PER_CLASS = 2
# How much of a sample's overall level is put down to its handling.
_HANDLING = 0.5


@stored("site_classifier")
@dataclass(frozen=True)
class SiteClassifier:
    """Its log odds are those of the frozen `study` estimator times `kept`, plus a linear score."""

    study: Any
    kept: float
    slopes: np.ndarray
    intercept: float

    classes_ = property(lambda self: self.study.classes_)

    def predict_proba(self, features: pd.DataFrame) -> np.ndarray:
        linear = features.to_numpy().clip(-_CLIP, _CLIP) @ self.slopes + self.intercept
        return graded_softmax((self.kept * _log_odds(self.study, features) + linear)[:, None])


def drawn_to_site(view: FittedView, features: pd.DataFrame, memberships: np.ndarray) -> Any:
    """The view's estimator for these aligned features, whose log odds keep their mean and spread there.

    `memberships` are samples x classes. The discriminant counts only as far as it can imitate the estimator.
    """
    estimator = view.estimator
    if memberships.shape[1] != 2 or memberships.sum(axis=0).min() < _FEWEST_PER_CLASS:
        return estimator
    values, odds = features.to_numpy().clip(-_CLIP, _CLIP), _log_odds(estimator, features)
    if not odds.std() > 1e-9:
        return estimator
    taught, learned = _discriminants(view.profile, values - values.mean(axis=0), memberships[:, 1])
    slopes = taught + learned
    if not (values @ taught).std() > 0:
        return estimator
    agreement = np.corrcoef(odds, values @ taught)[0, 1]
    share = _MOST_SHARE * agreement**2
    # The estimator may list the classes in either order.
    slopes *= np.sign(agreement) * share * odds.std() / (values @ slopes).std()
    blend = (1 - share) * odds + values @ slopes
    factor = odds.std() / blend.std()
    intercept = odds.mean() - factor * blend.mean()
    return SiteClassifier(estimator, float(factor * (1 - share)), factor * slopes, float(intercept))


def _discriminants(profile: Profile, centred: np.ndarray, is_second: np.ndarray) -> np.ndarray:
    """Ridge discriminants under the site's covariance: for training's class difference, and for its own.

    Each feature is weighted by the share of its variance that lay between the training classes.
    """
    measured = centred.any(axis=0)

    def levelled(rows: np.ndarray) -> np.ndarray:
        return (rows - _HANDLING * rows.mean(axis=-1, keepdims=True, where=measured)) * measured

    taught, centred = levelled(profile.centres_[1] - profile.centres_[0]), levelled(centred)
    weights = taught**2 / (taught**2 + 4 * profile.spread_**2)
    points, differences = centred * weights, np.array([taught, is_second @ centred]) * weights
    differences /= np.maximum(np.linalg.norm(differences, axis=1, keepdims=True), 1e-12)
    _, lengths, axes = randomized_svd(points, _AXES, n_iter=2, random_state=0)
    damping = lengths**2 / (lengths**2 + _RIDGE * (points**2).sum() + 1e-12)
    return levelled((differences - differences @ axes.T * damping @ axes) * weights)


def _log_odds(estimator: Any, features: pd.DataFrame) -> np.ndarray:
    return np.diff(np.log(np.maximum(estimator.predict_proba(features), 1e-15)))[:, 0]
