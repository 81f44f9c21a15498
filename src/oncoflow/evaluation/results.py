"""What a finished study hands to its report."""

from dataclasses import dataclass

import pandas as pd

from oncoflow.assays.contract import LayerFindings
from oncoflow.cohort import Cohort
from oncoflow.models.contract import ModelFindings
from oncoflow.study import Study, View


@dataclass(frozen=True)
class StudyResults:
    """Everything that training produced.

    predictions
        `sample, model, feature_set, repeat, fold, label, predicted` and `p_CLASS`. `repeat` counts
        from 0; `fold` is text: "0", "1", ... or "test". A sample has no row for a feature set of
        which it has no layer.
    trials
        `model, view, repeat, fold, trial, state, loss, parameters`. The registered model's `fold` is
        "final"; `state` is "complete" or "pruned"; `parameters` is JSON.
    markers
        markers.csv, best first.
    layers
        The findings of each layer in use, with the tables that its assay made of them.
    models
        The final fit of each model on each view.
    thresholds
        With two classes, the final threshold of each (model, feature set).
    fallbacks
        For each view, the number of outer folds that had no significant marker.
    permuted_aucs
        The best AUC of the whole leaderboard, for each refit on permuted labels.
    binary_tasks
        `task, model, feature_set, samples, auc, accuracy, balanced_accuracy` for each pair of classes;
        empty unless the study asks for them.
    provenance
        Data hash, code version, seed and package versions.
    """

    name: str
    study: Study
    seed: int
    cohort: Cohort
    predictions: pd.DataFrame
    trials: pd.DataFrame
    markers: pd.DataFrame
    layers: list[tuple[LayerFindings, dict[str, pd.DataFrame]]]
    models: dict[tuple[str, View], ModelFindings]
    thresholds: dict[tuple[str, str], float]
    fallbacks: dict[View, int]
    permuted_aucs: list[float]
    binary_tasks: pd.DataFrame
    provenance: dict[str, str]
