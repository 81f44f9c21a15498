"""The gates that notice damaged follow-up, and let it grow longer."""

import numpy as np
import pandas as pd
from scipy import stats

from oncoflow.cohort import Design
from oncoflow.errors import counted, some
from oncoflow.outcomes.survival.estimators import LifeTable
from oncoflow.outcomes.survival.horizons import horizon_text, horizons_of, survival_columns
from oncoflow.outcomes.survival.metrics import concordance
from oncoflow.scoring.gates import MOST_CHANGED, MOST_LOST, SURPRISE, Gate, OutcomeGates

# A time that moves by this share of itself and of the median was only rounded otherwise.
_ROUNDING = 0.02
# Follow-up that adds twice all the time there was, with a twentieth of the usual events, is another unit.
_LONG_GAIN, _LEAST_RATE = 2, 0.05
# The factor by which new patients' hazard may differ from the champion's, chance aside.
_OTHER_HAZARD = 1.5
_NEGLIGIBLE_FALL = 0.05
_FEWEST_EVENTS = 10


class SurvivalGates(OutcomeGates):
    def recast(self, results: pd.DataFrame, record: pd.DataFrame, columns: pd.Index) -> pd.DataFrame:
        """Survival at a horizon that it lacks: from the nearest one, along its record's baseline hazard."""
        time, event, risk = _arrays(record)
        baseline = LifeTable.of(time, event, np.exp(risk)).cumulative_hazard
        own, results = np.array(horizons_of(results)), results.reindex(columns=columns.union(results.columns))
        for horizon in set(horizons_of(results)) - set(own):
            nearest = own[np.abs(own - horizon).argmin()]
            wanted, given = survival_columns([horizon, nearest])
            results[wanted] = results[given] ** (baseline(np.array(horizon)) / baseline(nearest))
        return results[columns]

    def known(self, then: pd.DataFrame, now: pd.DataFrame, slack: float) -> list[Gate]:
        both = then.index.intersection(now.index)
        return [_follow_up(then.loc[both], now.loc[both], slack), _horizons(then, now)]

    def shortfall(self, then: pd.DataFrame, now: pd.DataFrame, slack: float) -> str | None:
        count, left = then["event"].sum(), now["event"].sum()
        if left < (1 - slack * MOST_LOST) * count:
            return f"{counted(left, 'training sample')} had an event, against the champion's {count}."
        return None

    def as_promised(
        self, then: pd.DataFrame, scores: pd.DataFrame, design: Design, *, known: bool, slack: float
    ) -> Gate:
        patients = scores[["risk"]].join(design.targets).groupby(design.patients).mean()
        who = counted(len(patients), f"{'known' if known else 'new'} patient")
        # Reversed events may add up to the right number, but too few of them come early.
        ends = [then["time"].quantile(0.9), then["time"][then["event"] == 1].median()]
        # Known patients' events were set against their own past, which is surer.
        gates = [] if known else [_events(then, patients, who, end, slack) for end in ends]
        gates.append(_order(then, patients, who, slack))
        return min(gates, key=lambda gate: gate.passed)

    def lack(self, design: Design) -> str | None:
        events = design.patients[design.targets["event"] == 1].nunique()
        return f"{_FEWEST_EVENTS} patients with an event" if events < _FEWEST_EVENTS else None


def _follow_up(then: pd.DataFrame, now: pd.DataFrame, slack: float) -> Gate:
    """A censored patient may be followed for longer, with or without an event. All else rewrites the past."""
    gain, had_event = now["time"] - then["time"], then["event"] == 1
    kept = (now["event"] == then["event"]) & (
        gain.abs() <= _ROUNDING * (then["time"] + then["time"].median())
    )
    longer = ~kept & ~had_event & (gain > 0)
    rewritten, events = ~kept & ~longer, now["event"][longer].sum()
    finding = (
        f"of {len(then)} known samples, {longer.sum()} were followed for longer, with "
        f"{counted(events, 'further event')}, and {rewritten.sum()} changed their time or event otherwise"
    )
    finding += f" ({some(then.index[rewritten])})." if rewritten.any() else "."
    if (
        rewritten.sum() > slack * np.sqrt(len(then)) / 2
        or rewritten[had_event].sum() > slack * MOST_CHANGED * had_event.sum()
    ):
        return Gate(
            False, f"{finding} Check the coding of events, the unit of time and the order of the rows."
        )
    growth = gain[longer].sum() / then["time"].sum() if longer.any() else 0
    if growth > slack * _LONG_GAIN and events < _LEAST_RATE * growth * had_event.sum():
        return Gate(
            False, f"{finding} Their time grew {1 + growth:.1f}-fold. Are the censored times in another unit?"
        )
    return Gate(True, finding)


def _horizons(then: pd.DataFrame, now: pd.DataFrame) -> Gate:
    """Unnamed horizons move as a cohort grows, which is no fault of the data or the model."""
    theirs, ours = horizons_of(then), horizons_of(now)
    if lost := [horizon for horizon in theirs if horizon not in ours]:
        return Gate(
            True,
            f"the challenger was compared at the champion's horizons, but its own results will lack "
            f"{some(survival_columns(lost))}. If programs read that, keep it with "
            f"samples.horizons: [{', '.join(map(horizon_text, theirs))}].",
        )
    return Gate(True, "the challenger predicts survival at each of the champion's horizons.")


def _events(then: pd.DataFrame, patients: pd.DataFrame, who: str, end: float, slack: float) -> Gate:
    """Observed against expected events up to `end`, a time that the champion's cohort can speak for."""
    time, event, risk = _arrays(then)
    table = LifeTable.of(time, event, np.exp(risk))
    time, event, risk = _arrays(patients)
    seen, expected = (event & (time <= end)).sum(), table.cumulative_hazard(time.clip(max=end)) @ np.exp(risk)
    factor = _OTHER_HAZARD**slack
    # Before the cohort's first event nothing is expected, yet one early death is no surprise.
    p_value = min(
        stats.poisson.cdf(seen, expected / factor), stats.poisson.sf(seen - 1, expected * factor + 0.5)
    )
    finding = f"the {who} had {counted(seen, 'event')} by time {end:.4g}, where {expected:.1f} were expected."
    if 2 * p_value < SURPRISE**slack:
        return Gate(False, f"{finding} Check the coding of their events and the unit of their times.")
    return Gate(True, finding)


def _order(then: pd.DataFrame, patients: pd.DataFrame, who: str, slack: float) -> Gate:
    promised = concordance(*_arrays(then), pd.factorize(then["fold"])[0]).value
    found = concordance(*_arrays(patients)).value
    if np.isnan(found):
        return Gate(True, f"the {who} have too few events to be put in order.")
    # A few patients cannot tell their own variance, so it is about that of Kendall's tau for their events.
    events = np.array([side["event"].sum() for side in (then, patients)])
    error = np.sqrt(((1 + 3.5 / events) / (9 * events)).sum())
    finding = f"the champion's C-index is {found:.3f} on the {who}, and {promised:.3f} in cross-validation."
    if promised - found > max(stats.norm.isf(SURPRISE**slack) * error, _NEGLIGIBLE_FALL):
        return Gate(False, f"{finding} Do their times and events belong to their values?")
    return Gate(True, finding)


def _arrays(rows: pd.DataFrame) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    return rows["time"].to_numpy(float), rows["event"].to_numpy() == 1, rows["risk"].to_numpy(float)
