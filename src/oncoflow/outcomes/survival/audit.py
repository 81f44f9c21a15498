"""The findings that only a study of survival can have."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from oncoflow.audit.findings import Finding
from oncoflow.cohort import Cohort
from oncoflow.outcomes.survival.estimators import log_rank
from oncoflow.outcomes.survival.metrics import concordance
from oncoflow.statistics.subgroups import batch_name

_FEW_EVENTS = 30
# Smaller batches are pooled, since the log-rank test is too ready to find a difference in them.
_SMALLEST_BATCH = 10
_WARNING_C = 0.65
_FOLDS = 5


def few_events(cohort: Cohort) -> Iterator[Finding]:
    design = cohort.design.of(cohort.training)
    if (events := design.patients[design.targets["event"] == 1].nunique()) < _FEW_EVENTS:
        yield Finding(
            "events", "note", f"Only {events} training patients had an event, so figures are rough."
        )


def batch_effects(cohort: Cohort) -> pd.DataFrame:
    """For the batch and each technical variable: its log-rank tests against survival and against censoring.

    `c_index` is that of ranking patients by the death rate of their batch's other patients.
    """
    variables = dict(cohort.technical.items())
    if cohort.batches is not None:
        variables = {batch_name(cohort): cohort.batches} | variables
    patients, rows = cohort.design.patients.drop_duplicates().index, []
    for name, values in variables.items():
        known = values.reindex(patients).dropna().astype(str)
        groups = pd.factorize(known.where(known.map(known.value_counts()) >= _SMALLEST_BATCH))[0] + 1
        if len(set(groups)) > 1:
            time, event = cohort.design.targets.loc[known.index, ["time", "event"]].to_numpy().T
            tests = (log_rank(time, event == status, groups).p_value for status in (1, 0))
            rows.append((name, _c_index(time, event == 1, groups), *tests))
    return pd.DataFrame(rows, columns=["variable", "c_index", "p_survival", "p_follow_up"])


def batch_findings(cohort: Cohort) -> Iterator[Finding]:
    table = batch_effects(cohort)
    for row in table.itertuples():
        if row.p_survival * len(table) < 0.01:
            yield Finding(
                "survival by batch",
                "warning" if row.c_index >= _WARNING_C and row.p_survival < 0.001 else "note",
                f"Survival differs by {row.variable}, which alone has a C-index of {row.c_index:.2f} "
                f"(log-rank p = {row.p_survival:.1g}). A model may learn this instead of the prognosis. "
                "Validate on other batches, with samples.batch and evaluation.group_by: batch.",
                str(row.variable),
            )
        if row.p_follow_up * len(table) < 0.01:
            yield Finding(
                "follow-up by batch",
                "note",
                f"The length of follow-up differs by {row.variable} (log-rank p = {row.p_follow_up:.1g}). "
                "Late horizons rest on some batches only, and the metrics that weight for censoring assume "
                "that it is alike for all patients.",
            )


def _c_index(time: np.ndarray, event: np.ndarray, groups: np.ndarray) -> float:
    folds, rates = np.lexsort([time, event]).argsort() % _FOLDS, np.empty(len(time))
    for held in (folds == fold for fold in range(_FOLDS)):
        events, exposure = (np.bincount(groups, part * ~held) for part in (event, time))
        # One event at the cohort's rate steadies a small batch.
        rates[held] = ((events + 1) / (exposure + time.sum() / max(event.sum(), 1)))[groups[held]]
    return concordance(time, event, rates, folds).value
