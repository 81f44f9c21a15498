"""A decision on risks in another laboratory: fitted to its samples, and judged on them."""

from copy import copy

import numpy as np
import pandas as pd

from oncoflow.errors import InputError, counted
from oncoflow.outcome import AtSite, SiteScores
from oncoflow.outcomes.survival.decision import RiskDecision
from oncoflow.outcomes.survival.estimators import LifeTable
from oncoflow.outcomes.survival.horizons import horizon_text, horizons_of, reached, survival_columns

# How far two hospitals' mean scores usually lie apart through their patients alone, in deviations.
_CASE_MIX = 0.5
_FEWEST_EVENTS = 10
# The training cohort's baseline counts for as much as this many of a site's events.
_PRIOR_EVENTS = 4
_BASELINE_KEPT = (
    "Predicted survival still assumes the study's treatment and baseline hazard. Give the follow-up of some "
    "of these patients to fit it to the site."
)


def at_site(decision: RiskDecision, site: SiteScores) -> AtSite:
    """The features are aligned as if the patients were like training's, and the risks then moved back."""
    moved, kept = copy(decision), _case_mix(site)
    moved.scales_ = {
        layers: scale._replace(centre=scale.centre - float(scale.weights @ kept))
        for layers, scale in decision.scales_.items()
    }
    if site.displacement:
        remarks = [
            f"These patients are taken to have {np.exp(moved.results(site.aligned)['risk'].mean()):.2f} "
            "times the training patients' hazard. The further a laboratory is shifted, the less of such a "
            "difference can be seen in its values."
        ]
    else:
        remarks = ["These samples lie as the training samples did, so the risks are unchanged."]
    if site.targets is None:
        remarks.append(_BASELINE_KEPT)
    else:
        factors = _hazard_factors(moved.results(site.aligned).set_axis(site.targets.index), site.targets)
        moved.scales_ = {
            layers: scale._replace(baseline=np.maximum.accumulate(scale.baseline * factors.to_numpy()))
            for layers, scale in moved.scales_.items()
        }
        each = ", ".join(f"{factor:.2f} at {horizon_text(horizon)}" for horizon, factor in factors.items())
        remarks.append(f"From the site's follow-up, the baseline hazard is multiplied by {each}.")
    return AtSite(moved, np.tile(decision.shares_, (len(site.labels), 1)), remarks)


def _case_mix(site: SiteScores) -> np.ndarray:
    """For each view, the part of what aligning took from its mean score that is put down to the patients.

    A laboratory that moves the features by so many deviations may move a score by as many.
    """
    aligned, unaligned = site.aligned[..., 0], site.unaligned[..., 0]
    removed = np.nanmean(unaligned - aligned, axis=1)
    in_deviations = removed / np.maximum(np.nanstd(aligned, axis=1), 1e-12)
    # A shift beyond what both would explain is the laboratory's.
    variance = np.maximum(_CASE_MIX**2 + site.displacement**2, (in_deviations / 2) ** 2)
    return removed * _CASE_MIX**2 / variance


def _hazard_factors(results: pd.DataFrame, targets: pd.DataFrame) -> pd.Series:
    """By horizon, the observed cumulative hazard over the predicted. One out of reach takes a neighbour's."""
    known = targets.dropna(subset="time")
    time, event = known["time"].to_numpy(), known["event"].to_numpy()
    if event.sum() < _FEWEST_EVENTS or not reached(known):
        raise InputError(
            f"The samples with follow-up have {counted(int(event.sum()), 'event')}, and times up to "
            f"{time.max(initial=0):g}. Fitting the baseline hazard needs {_FEWEST_EVENTS} events, and "
            "patients on both sides of a horizon. Give more of them, or adapt without the sheet."
        )
    factors = pd.Series(np.nan, index=horizons_of(known))
    for horizon, column in zip(reached(known), survival_columns(reached(known)), strict=True):
        predicted = -np.log(results.loc[known.index, column].to_numpy().clip(1e-300, 1 - 1e-12))
        factor = LifeTable.of(time, event, predicted).cumulative_hazard(np.array(horizon))
        events = event[time <= horizon].sum()
        factors[horizon] = factor ** (events / (events + _PRIOR_EVENTS))
    return factors.ffill().bfill()


def counting_failures(results: pd.DataFrame, targets: pd.DataFrame) -> pd.DataFrame:
    """No one risk is wrong against every other, so a sample without one gets the others' average.

    Survival is blanked at the horizons that follow-up does not reach, which are then not judged.
    """
    columns = survival_columns(horizons_of(results))
    average = results[columns].mean().to_dict() | {"risk": np.nan_to_num(results["risk"].mean())}
    unreached = set(columns) - set(survival_columns(reached(targets)))
    return results.fillna(average).assign(**dict.fromkeys(unreached, np.nan))
