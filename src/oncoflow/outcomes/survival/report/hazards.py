"""Hazard ratios of the held-out risks and of the leading markers, with checks of proportional hazards."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from oncoflow.models.survival.likelihood import RiskSets, fit_cox
from oncoflow.outcomes.survival.estimators import ChiSquare, log_rank, proportional_hazards
from oncoflow.outcomes.survival.predictions import RiskPredictions
from oncoflow.panels import Panel
from oncoflow.report.subject import Subject
from oncoflow.report.wording import bounded, p_text
from oncoflow.statistics.intervals import NORMAL_QUANTILE, Interval

_MARKERS_SHOWN = 10
# A wider interval of a log hazard ratio means that the likelihood has no maximum.
_WIDEST = 10


def by_patient(held_out: RiskPredictions) -> RiskPredictions:
    """Each patient's first sample, since a replicate is no further event."""
    return held_out.of(held_out.samples[np.unique(held_out.patients, return_index=True)[1]])


def hazard_ratio(values: np.ndarray, sets: RiskSets, dependence: float = 1.0) -> Interval:
    """For one unit of a variable, with Wald's 95% interval. NaN where it has no finite estimate."""
    (slope,), ((variance,),), _ = fit_cox(values[:, None].astype(float), sets)
    reach = NORMAL_QUANTILE * np.sqrt(dependence * max(variance, 0))
    return Interval(*np.exp(slope + np.array([0, -reach, reach]) if 0 < reach < _WIDEST else [np.nan] * 3))


def group_ratio(held_out: RiskPredictions) -> Interval:
    """Of the high-risk group against the low, within the folds of the first repeat."""
    own = by_patient(held_out)
    return hazard_ratio(own.is_high[0], RiskSets(own.time, own.event, own.folds[0]), own.dependence)


def group_p_value(held_out: RiskPredictions, candidates: int = 1) -> float:
    """The log-rank test of the same, allowing for the folds' dependence and for the choice of a winner."""
    own = by_patient(held_out)
    test = log_rank(own.time, own.event, own.is_high[0].astype(int), own.folds[0])
    return min(ChiSquare(test.statistic / own.dependence, test.freedom).p_value * candidates, 1)


def constancy_p_value(held_out: RiskPredictions) -> float:
    own = by_patient(held_out)
    return proportional_hazards(own.time, own.event, own.risks[0], own.folds[0]).p_value


def hazard_tables(subject: Subject) -> Iterator[Panel]:
    rows = []
    for split, candidates in [("Out-of-fold", subject.validated), ("Test split", subject.tested)]:
        if subject.winner in candidates and candidates[subject.winner].events:
            own = by_patient(candidates[subject.winner])
            risk = own.risks[0] / (own.risks[0].std() or 1)
            for name, values in [("high against low risk", own.is_high[0] * 1.0), ("one SD of risk", risk)]:
                found = _row(own.time, own.event, values, own.folds[0], own.dependence)
                rows.append({"Samples": split, "For": name} | found)
    caption = (
        f"{subject.name_of(subject.winner)}, by Cox regression within folds. A small p means that the ratio "
        "changes with time, so that it is only an average over the follow-up."
    )
    yield Panel("hazard_ratios", "Hazard ratios of the predicted risk", caption, pd.DataFrame(rows))

    if rows := [*_marker_rows(subject)]:
        caption = (
            "Each marker alone, unadjusted, on the training patients who have it. The markers were picked "
            "on these same patients, so their ratios will be nearer 1 in new ones."
        )
        yield Panel("marker_ratios", "Hazard ratios of the leading markers", caption, pd.DataFrame(rows))


def _marker_rows(subject: Subject) -> Iterator[dict[str, str]]:
    for found in subject.evaluated.layers:
        patients = found.design.patients.drop_duplicates().index
        time, event = found.design.targets.loc[patients, ["time", "event"]].to_numpy().T
        for view, markers in found.markers.groupby("view"):
            features = found.featurizer.features(found.layer.values, [view])[view].loc[patients]
            for row in markers.sort_values("q_value", kind="stable").head(_MARKERS_SHOWN).itertuples():
                name = row.name if isinstance(row.name, str) and row.name else row.marker
                ratio = _marker_row(time, event == 1, features[row.marker].to_numpy())
                yield {"View": f"{found.name}.{view}", "Marker": name} | ratio


def _marker_row(time: np.ndarray, event: np.ndarray, values: np.ndarray) -> dict[str, str]:
    """A featurizer puts a gap at exactly 0. A ratio for `sex=male` is read as that of men against women."""
    seen = values != 0 if values.any() else slice(None)
    time, event, values = time[seen], event[seen], values[seen]
    if len(np.unique(values)) == 2:
        return {"For": "the higher of its two values"} | _row(time, event, values / np.ptp(values))
    return {"For": "one SD"} | _row(time, event, values / (values.std() or 1))


def _row(
    time: np.ndarray,
    event: np.ndarray,
    values: np.ndarray,
    folds: np.ndarray | None = None,
    dependence: float = 1.0,
) -> dict[str, str]:
    return {
        "Hazard ratio": bounded(*hazard_ratio(values, RiskSets(time, event, folds), dependence)),
        "Proportional hazards p": p_text(proportional_hazards(time, event, values, folds).p_value),
    }
