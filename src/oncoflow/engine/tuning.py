"""Optuna's search for one model on one view, inside one outer fold.

The search is seeded and every fit is remembered, so an interrupted search replays to the same result.
"""

import json
from collections.abc import Iterator
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from oncoflow.config.study import View
from oncoflow.engine.fits import Fitter, build_estimator, departures
from oncoflow.statistics.folds import FINAL, Fold

# A trial stops once its loss is this many times the best trial's, on the same inner folds.
_PRUNE_ABOVE = 1.1
# A small grid gives repeats, which cost no fit and do not count as trials.
_DRAWS_PER_TRIAL = 4


class Trial(NamedTuple):
    """A row of trials.csv, less its model, view and fold. `parameters` is JSON.

    A trial is "tied" if its loss is below that of the defaults, but by less than the model's margin.
    """

    trial: int
    state: Literal["complete", "tied", "pruned"]
    loss: float
    parameters: str


def tune(fitter: Fitter, model: str, view: View, fold: Fold) -> tuple[dict[str, Any], list[Trial]]:
    """The parameters with the least loss on the inner folds, and the history of trials."""
    entry, fixed = fitter.study.model(model), fitter.study.model_options.get(model, {})
    wanted = entry.trials if fitter.study.tuning.trials is None else fitter.study.tuning.trials
    if entry.search is None or wanted < 2:
        return fixed, []

    import optuna

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    search = optuna.create_study(
        # One seed for all folds: they open with the same trials, and so share those fits.
        sampler=optuna.samplers.TPESampler(seed=fitter.seed, n_startup_trials=max(4, wanted // 2)),
        pruner=optuna.pruners.ThresholdPruner(upper=_PRUNE_ABOVE),
    )
    defaults = build_estimator(fitter.study, model, fixed, fitter.seed).get_params()
    scores_of = partial(_inner_scores, fitter, model, view, fold)
    tried: dict[str, list[float]] = {}
    history: list[Trial] = []
    best, best_losses = fixed, list[float]()
    while len(history) < wanted and len(search.trials) < wanted * _DRAWS_PER_TRIAL:
        trial = search.ask()
        parameters = (entry.search(trial) if trial.number else {}) | fixed
        changes = repr(departures(parameters, defaults))
        is_new = changes not in tried
        if is_new:
            tried[changes] = _losses(fitter, scores_of(parameters), trial, best_losses)
        losses = tried[changes]
        complete = len(losses) == len(fold.inner)
        if complete:
            search.tell(trial, losses[-1])
        else:
            search.tell(trial, state=optuna.trial.TrialState.PRUNED)
        if not is_new:
            continue
        state: Literal["complete", "tied", "pruned"] = "complete" if complete else "pruned"
        if complete and history and entry.margin and (gain := history[0].loss - losses[-1]) > 0:
            noise = _standard_error(fitter, list(scores_of(fixed)), list(scores_of(parameters)))
            state = "tied" if gain <= entry.margin * noise else state
        history.append(Trial(len(history), state, losses[-1], json.dumps(parameters, default=repr)))
        if state == "complete" and (not best_losses or losses[-1] < best_losses[-1]):
            best, best_losses = parameters, losses
    return best, history


def _inner_scores(
    fitter: Fitter, model: str, view: View, fold: Fold, parameters: dict[str, Any]
) -> Iterator[pd.DataFrame]:
    for train, test in fold.inner_splits():
        # The final fold's inner fits are the outer folds' own.
        scores = fitter.scores(model, parameters, view, train, keep=fold.name == FINAL)
        yield scores[scores.index.isin(test)]


def _losses(fitter: Fitter, scores: Iterator[pd.DataFrame], trial: Any, rival: list[float]) -> list[float]:
    """The loss on the first inner fold, on the first two, and so on, until the trial is pruned."""
    losses, parts = [], []
    for step, part in enumerate(scores):
        parts.append(part)
        losses.append(_loss(fitter, parts))
        if rival:
            trial.report(losses[-1] / rival[step], step)
            if trial.should_prune():
                break
    return losses


def _loss(fitter: Fitter, parts: list[pd.DataFrame]) -> float:
    design = fitter.design.of(parts[0].index.append([part.index for part in parts[1:]]))
    return design.outcome.loss([part.to_numpy() for part in parts], design)


def _standard_error(fitter: Fitter, first: list[pd.DataFrame], second: list[pd.DataFrame]) -> float:
    """Of the difference between two trials' losses, by the jackknife over the inner folds."""
    differences = [
        _loss(fitter, first[:fold] + first[fold + 1 :]) - _loss(fitter, second[:fold] + second[fold + 1 :])
        for fold in range(len(first))
    ]
    return float(np.std(differences) * (len(first) - 1) ** 0.5)
