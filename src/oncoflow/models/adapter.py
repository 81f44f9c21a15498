"""Any scikit-learn classifier, survival model or pipeline as a model of the catalogue."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from oncoflow.errors import InputError
from oncoflow.foreign import Foreign
from oncoflow.models.classifier import graded_softmax, shares
from oncoflow.models.contract import Model
from oncoflow.storage import stored

if TYPE_CHECKING:
    from optuna import Trial


@stored("adapted_classifier")
@dataclass(frozen=True)
class AdaptedClassifier:
    """A fitted classifier from outside. It has learned class numbers, since some libraries take no names."""

    foreign: Foreign
    classes_: np.ndarray

    @property
    def feature_importances_(self) -> np.ndarray | None:
        estimator = self.foreign.estimator
        if hasattr(estimator, "feature_importances_"):
            return shares(np.asarray(estimator.feature_importances_, dtype=float))
        return shares(np.abs(estimator.coef_).sum(axis=0)) if hasattr(estimator, "coef_") else None

    def predict_proba(self, features: pd.DataFrame) -> np.ndarray:
        estimator = self.foreign.estimator
        given = _as_input(estimator, features)
        if hasattr(estimator, "predict_proba"):
            return np.asarray(estimator.predict_proba(given), dtype=float)
        return graded_softmax(estimator.decision_function(given).reshape(len(features), -1))


@stored("adapted_risk_model")
@dataclass(frozen=True)
class AdaptedRiskModel:
    """A fitted survival model from outside. Its risks are standardised, so that folds can be pooled."""

    foreign: Foreign
    centre: float
    spread: float

    def predict(self, features: pd.DataFrame) -> np.ndarray:
        estimator = self.foreign.estimator
        return (np.ravel(estimator.predict(_as_input(estimator, features))) - self.centre) / self.spread


def adapted(
    estimator: Any, *, search: Callable[[Trial], dict[str, Any]] | None = None, trials: int = 0
) -> Model:
    """A catalogue entry for an unfitted classifier, which is cloned for every fit."""
    name = type(estimator).__name__
    ranks = _classifies(estimator) or hasattr(estimator, "predict_survival_function")
    if not (ranks and hasattr(estimator, "fit") and hasattr(estimator, "get_params")):
        raise InputError(
            f"{name} is no scikit-learn classifier: it needs fit, get_params, and predict_proba or "
            "decision_function. A survival model needs predict and predict_survival_function instead."
        )

    def build(seed: int) -> Any:
        unseeded = [
            key
            for key, value in estimator.get_params().items()
            if key.endswith("random_state") and value is None
        ]
        return clone(estimator).set_params(**dict.fromkeys(unseeded, seed))

    steps = (
        [type(step).__name__ for _, step in estimator.steps] if isinstance(estimator, Pipeline) else [name]
    )
    return Model(build, description=" followed by ".join(steps), search=search, trials=trials, fit=_fit)


def _fit(
    estimator: Any, features: pd.DataFrame, labels: np.ndarray, patients: np.ndarray
) -> AdaptedClassifier | AdaptedRiskModel:
    is_survival = labels.dtype.names is not None
    if is_survival == _classifies(estimator):
        wanted = "a survival model" if is_survival else "a classifier"
        raise InputError(f"{type(estimator).__name__} does not suit this study's outcome. Give {wanted}.")
    classes, codes = (labels, labels) if is_survival else np.unique(labels, return_inverse=True)
    grouped = {"groups": patients} if has_fit_parameter(estimator, "groups") else {}
    try:
        estimator.fit(_as_input(estimator, features), codes, **grouped)
    except (TypeError, ValueError) as error:
        raise InputError(f"{type(estimator).__name__} could not be fitted: {error}") from error
    if is_survival:
        risks = estimator.predict(_as_input(estimator, features))
        return AdaptedRiskModel(Foreign(estimator), float(np.mean(risks)), float(np.std(risks)) or 1.0)
    return AdaptedClassifier(Foreign(estimator), classes)


def _classifies(estimator: Any) -> bool:
    return hasattr(estimator, "predict_proba") or hasattr(estimator, "decision_function")


def _as_input(estimator: Any, features: pd.DataFrame) -> Any:
    """A pipeline may pick columns by name. Boosting libraries refuse many names of metabolites."""
    return features if isinstance(estimator, Pipeline) else features.to_numpy()
