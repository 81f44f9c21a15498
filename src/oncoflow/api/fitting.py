"""Fitting a study from a script or a notebook."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from oncoflow.api.progress import with_progress
from oncoflow.api.result import StudyResult
from oncoflow.audit.findings import Finding
from oncoflow.audit.study import audit_study
from oncoflow.cohort import Cohort
from oncoflow.config.study import Params, Study
from oncoflow.engine.assembly import final_pipelines
from oncoflow.engine.evaluation import EvaluatedStudy
from oncoflow.engine.fits import Fitter
from oncoflow.engine.nested import cross_validate, fit_features
from oncoflow.engine.store import FitStore, MemoryStore, ScratchStore
from oncoflow.engine.training import call_markers, study_folds, training_of
from oncoflow.engine.workers import in_this_process, on_demand
from oncoflow.ingest.stored import cohort_digest, save_cohort
from oncoflow.notices import DataWarning
from oncoflow.pooling.reading import read_study, read_validation
from oncoflow.provenance import provenance
from oncoflow.statistics.leaderboard import rank_candidates


def fit_study(
    study: dict[str, Any], *, seed: int = 0, workers: int | None = None, progress: bool = True
) -> StudyResult:
    """Audit, cross-validate and fit a study, as `oncoflow run` does, without a workspace.

    The audit's warnings are raised as `DataWarning`.

    Parameters
    ----------
    study
        A study as in params.yaml. `samples` and each layer may give `data` in place of `path`: a DataFrame
        indexed by sample id, or an AnnData. `models` may hold `{name: estimator}`.
    seed
        Fixes the folds, the searches and the models.
    workers
        The most processes to use; by default, one for each core. They change no result. With 1, nothing is
        written to disk.
    progress
        Whether long work shows a progress bar.

    Returns
    -------
    The leaderboard, predictions, markers, audit and fitted model, from which a report can be written.

    Examples
    --------
    >>> from sklearn.naive_bayes import GaussianNB
    >>> result = oncoflow.fit_study({
    ...     "samples": {"data": sheet, "id": "sample", "label": "diagnosis", "positive": "cancer"},
    ...     "layers": {"serum": {"kind": "table", "data": values}},
    ...     "models": [{"bayes": GaussianNB()}],
    ... })
    >>> sorted(result.leaderboard["model"])
    ['bayes', 'logistic']
    """
    settings, cohort, others = _read(study, seed, workers, "fit_study")
    folds = study_folds(settings, cohort, seed)
    # Before the work, so that whoever turns warnings into errors does not wait for them.
    early = _warn(audit_study(settings, cohort, folds, seed=seed))
    with _store(cohort, workers) as store, with_progress(on_demand(workers), shown=progress) as pool:
        fitter = Fitter(store, cohort.design, settings, seed)
        markers = call_markers(fitter, folds, pool)
        validation = cross_validate(fitter, folds, pool)
        training = training_of(fitter, cohort, validation, pool)
        (pipelines,) = in_this_process([lambda: final_pipelines(fitter, validation.folds[-1])])
    record = provenance(cohort_digest(cohort), seed)
    evaluated = EvaluatedStudy(
        "study", settings, seed, cohort, markers, training, pipelines, record, (), others
    )
    _warn([finding for finding in evaluated.findings if finding not in early])
    return StudyResult(evaluated)


def evaluate_study(
    study: dict[str, Any], *, seed: int = 0, workers: int | None = None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Cross-validate a study, and do no more. `fit_study` also gives the model and the markers.

    The audit's warnings are raised as `DataWarning`.

    Parameters
    ----------
    study, seed, workers
        As for `fit_study`.

    Returns
    -------
    The leaderboard and the predictions, with the columns of leaderboard.csv and predictions.csv.

    Examples
    --------
    >>> leaderboard, predictions = oncoflow.evaluate_study(study)
    >>> len(predictions)
    60
    """
    settings, cohort, _ = _read(study, seed, workers, "evaluate_study")
    folds = study_folds(settings, cohort, seed)
    with _store(cohort, workers) as store, with_progress(on_demand(workers), shown=True) as pool:
        fitter = Fitter(store, cohort.design, settings, seed)
        fit_features(fitter, folds, pool)
        predictions = cross_validate(fitter, folds, pool).predictions
    leaderboard = rank_candidates(predictions, cohort.design, seed=seed)
    _warn(audit_study(settings, cohort, folds, seed=seed, leaderboard=leaderboard))
    return leaderboard.table, predictions


def _read(
    study: dict[str, Any], seed: int, workers: int | None, caller: str
) -> tuple[Study, Cohort, dict[str, Cohort]]:
    """The study, the cohort that it trains on, and its validation cohorts."""
    Params.checked({"seed": seed, "compute": {"workers": workers}}, where=caller)
    settings = Study.checked(study, where=caller).within(Path.cwd())
    cohort = read_study(settings)
    return settings.without_data(), cohort, read_validation(settings, cohort)


@contextmanager
def _store(cohort: Cohort, workers: int | None) -> Iterator[FitStore]:
    if workers == 1:
        yield MemoryStore(cohort.layers)
        return
    with TemporaryDirectory(prefix="oncoflow-") as folder:
        save_cohort(cohort, Path(folder, "cohort"))
        yield ScratchStore(Path(folder, "cohort"), Path(folder, "fits"))


def _warn(findings: list[Finding]) -> list[Finding]:
    for finding in findings:
        if finding.level == "warning":
            warnings.warn(finding.message, DataWarning, stacklevel=3)
    return findings
