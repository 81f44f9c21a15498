"""The learning curve: the winner's whole pipeline again, on fewer of each fold's training patients."""

from dataclasses import replace

import numpy as np
import pandas as pd

from oncoflow.cohort import Design
from oncoflow.engine.fits import Fitter
from oncoflow.engine.nested import Validation, cross_validate, fit_features
from oncoflow.engine.workers import Workers
from oncoflow.statistics.folds import FEWEST_PATIENTS, Fold
from oncoflow.statistics.held_out import TEST_FOLD
from oncoflow.statistics.leaderboard import rank_candidates

_SHARES = (0.3, 0.45, 0.7)


def learning_curve(fitter: Fitter, validation: Validation, workers: Workers) -> pd.DataFrame:
    """Predictions for the same held-out samples, by the mean number of `patients` learned from."""
    if not fitter.study.evaluation.learning_curve:
        return pd.DataFrame()
    design, rows = fitter.design, validation.predictions
    model, feature_set = rank_candidates(rows, design, seed=fitter.seed).winner
    views = tuple(map(str, fitter.study.views_by_feature_set()[feature_set]))
    # A panel always wins, and is validated apart from `models`.
    models = () if fitter.study.panel else (model,)
    study = fitter.study.model_copy(update={"models": models, "feature_sets": {feature_set: views}})
    winner = replace(fitter, study=study)
    outer = [fitted.fold for fitted in validation.folds[:-1]]
    own = (rows["model"] == model) & (rows["feature_set"] == feature_set) & (rows["fold"] != TEST_FOLD)
    curve = {_patients(outer, design): rows[own]}
    for share in _SHARES:
        folds = [_thinned(fold, design, share, [fitter.seed, number]) for number, fold in enumerate(outer)]
        if _patients(folds, design) not in curve:
            fit_features(winner, folds, workers)
            curve[_patients(folds, design)] = cross_validate(winner, folds, workers).predictions
    return pd.concat([rows.assign(patients=size) for size, rows in sorted(curve.items())], ignore_index=True)


def _patients(folds: list[Fold], design: Design) -> int:
    return round(np.mean([design.patients.loc[fold.train].nunique() for fold in folds]))


def _thinned(fold: Fold, design: Design, share: float, seed: list[int]) -> Fold:
    """Whole patients, from every class and inner part alike. A smaller share keeps some of a larger one's."""
    own, rng = design.of(fold.train), np.random.default_rng(seed)
    parts = pd.concat([pd.Series(number, index=part) for number, part in enumerate(fold.inner)])
    patients = pd.DataFrame({"patient": own.patients, "label": own.labels, "part": parts})
    patients = patients.drop_duplicates("patient").sample(frac=1, random_state=rng)
    turns = patients.groupby(["label", "part"], observed=True).cumcount().to_numpy()
    kept: list[str] = []
    for _, members in patients.iloc[np.argsort(turns, kind="stable")].groupby("label", observed=True):
        kept += list(members["patient"].head(max(round(share * len(members)), FEWEST_PATIENTS)))
    train = fold.train[own.patients.isin(kept)]
    return replace(
        fold, train=train, inner=[part for whole in fold.inner if len(part := whole.intersection(train))]
    )
