"""Optuna's search for one model on one view, inside one outer fold.

The search is seeded and every fit is remembered, so an interrupted search replays to the same result.
"""

import json
from typing import Any

import pandas as pd

from oncoflow.evaluation.calibration import Calibrator
from oncoflow.evaluation.fits import Fitter, build_estimator
from oncoflow.evaluation.folds import Fold
from oncoflow.models.catalogue import model_named
from oncoflow.study import View

# A trial stops once its loss is this many times the best trial's, on the same inner folds.
_PRUNE_ABOVE = 1.1
# A small grid gives repeats, which cost no fit and do not count as trials.
_DRAWS_PER_TRIAL = 4


def tune(fitter: Fitter, model: str, view: View, fold: Fold) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    """The parameters with the least calibrated log loss on the inner folds, and the history of trials."""
    entry, fixed = model_named(model), fitter.study.model_options.get(model, {})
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
    defaults = build_estimator(model, fixed, fitter.seed).get_params()
    tried: dict[str, list[float]] = {}
    history: list[dict[str, Any]] = []
    best, best_losses = fixed, list[float]()
    while len(history) < wanted and len(search.trials) < wanted * _DRAWS_PER_TRIAL:
        trial = search.ask()
        parameters = (entry.search(trial) if trial.number else {}) | fixed
        changes = json.dumps({key: value for key, value in parameters.items() if value != defaults[key]})
        is_new = changes not in tried
        if is_new:
            tried[changes] = _losses(
                fitter, model, parameters, view=view, fold=fold, trial=trial, rival=best_losses
            )
        losses = tried[changes]
        complete = len(losses) == len(fold.inner)
        if complete:
            search.tell(trial, losses[-1])
        else:
            search.tell(trial, state=optuna.trial.TrialState.PRUNED)
        if is_new:
            state = "complete" if complete else "pruned"
            history.append(
                {
                    "trial": len(history),
                    "state": state,
                    "loss": losses[-1],
                    "parameters": json.dumps(parameters),
                }
            )
        if complete and (not best_losses or losses[-1] < best_losses[-1]):
            best, best_losses = parameters, losses
    return best, history


def _losses(
    fitter: Fitter,
    model: str,
    parameters: dict[str, Any],
    *,
    view: View,
    fold: Fold,
    trial: Any,
    rival: list[float],
) -> list[float]:
    """The loss on the first inner fold, on the first two, and so on, until the trial is pruned."""
    losses, parts = [], []
    for step, (train, test) in enumerate(fold.inner_splits()):
        scores = fitter.fit(model, parameters, view, train)["scores"]
        parts.append(scores[scores.index.isin(test)])
        pooled = pd.concat(parts)
        labels = fitter.design.labels.cat.codes.loc[pooled.index].to_numpy()
        losses.append(Calibrator().fit(pooled.to_numpy(), labels).loss_)
        if rival:
            trial.report(losses[-1] / rival[step], step)
            if trial.should_prune():
                break
    return losses
