"""What the pipeline asks of a model."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd
    from optuna import Trial

    from oncoflow.cohort import Design
    from oncoflow.panels import Panel


@dataclass(frozen=True)
class ModelFindings:
    """A model fitted on all training samples of one view, and its out-of-fold predictions.

    `predictions` has the columns of predictions.csv.
    """

    estimator: Any
    features: pd.DataFrame
    design: Design
    predictions: pd.DataFrame


def _fit_with_groups(estimator: Any, features: pd.DataFrame, labels: np.ndarray, patients: np.ndarray) -> Any:
    return estimator.fit(features, labels, groups=patients)


@dataclass(frozen=True)
class Model:
    """A catalogue entry.

    The estimator is fitted as `fit(features, labels, groups=patients)`, on a scaled DataFrame and
    class names, and is asked for `predict_proba`, whose logarithm is then calibrated. It balances the
    classes itself, is `@stored`, and should have `feature_importances_`.

    build
        An unfitted estimator with the model's defaults, given a seed. Tuned values and the user's
        `model_options` are applied with `set_params`.
    description
        A phrase for the methods paragraph.
    search
        Draws parameters for `set_params` from an Optuna trial, under their own names. A grid of steps
        lets folds share their fits. The defaults are always tried first.
    trials
        How many trials to run unless the study says otherwise.
    margin
        A trial displaces the defaults only if its loss is lower by this many standard errors. It suits a
        model that adapts by itself, whose trials differ mostly by chance.
    tuned_as
        Take the parameters tuned for this other model, as far as they apply.
    panels
        The model's own plots.
    marker_columns
        Further columns for markers.csv, indexed by feature, from a fitted estimator.
    fit
        Gives the fitted estimator, from the unfitted one, the features, the labels and the patients.
    """

    build: Callable[[int], Any]
    description: str
    search: Callable[[Trial], dict[str, Any]] | None = None
    trials: int = 0
    margin: float = 0.0
    tuned_as: str | None = None
    panels: Callable[[ModelFindings], list[Panel]] | None = None
    marker_columns: Callable[[Any], pd.DataFrame] | None = None
    fit: Callable[[Any, pd.DataFrame, np.ndarray, np.ndarray], Any] = _fit_with_groups
