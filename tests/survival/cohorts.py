"""Small studies of survival, in memory."""

import warnings

import oncoflow
from oncoflow.config.study import Study
from oncoflow.ingest.join import read_cohort
from oncoflow.notices import DataWarning


def study_of(sheet, layers, samples=(), **more):
    named = {"data": sheet, "id": "sample", "time": "months", "event": "vital_status", **dict(samples)}
    return {"samples": named, "layers": layers, "models": ["cox"], "tuning": {"trials": 0}} | more


def table(values):
    return {"x": {"kind": "table", "data": values}}


def cohort_of(sheet, values, **samples):
    study = Study.checked(study_of(sheet, table(values), samples), where="test")
    return read_cohort(study.samples, study.layers)


def fitted(sheet, layers, samples=(), **more):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DataWarning)
        return oncoflow.fit_study(study_of(sheet, layers, samples, **more), workers=1, progress=False)
