"""Reading a study's cohorts, each from its own files."""

from dataclasses import replace

from oncoflow.cohort import Cohort
from oncoflow.config.samples import Samples
from oncoflow.config.study import Study
from oncoflow.errors import InputError
from oncoflow.ingest.join import read_cohort
from oncoflow.ingest.sheet import folded, sheet_cells
from oncoflow.pooling.joining import joined


def read_study(study: Study) -> Cohort:
    """The study's own samples, with those of its training cohorts."""
    own = read_cohort(study.samples, study.layers)
    others = _read_further(study, "training", own)
    return joined(own, others, study.layers) if others else own


def read_validation(study: Study, training: Cohort) -> dict[str, Cohort]:
    return _read_further(study, "validation", training)


def _read_further(study: Study, role: str, like: Cohort) -> dict[str, Cohort]:
    cohorts = {}
    for name, cohort in sorted(study.cohorts.items()):
        if cohort.role != role:
            continue
        # Harmonising and adapting find a cohort's scale from its values.
        layers = {
            key: layer.model_copy(update={"check_scale": False}) for key, layer in cohort.layers.items()
        }
        try:
            found = read_cohort(_as_far_as_present(cohort.samples, study.samples), layers, like=like.design)
        except InputError as error:
            raise InputError(f"cohorts.{name}: {error}") from None
        cohorts[name] = replace(found, notices=[f"Cohort {name}: {notice}" for notice in found.notices])
    return cohorts


def _as_far_as_present(settings: Samples, study: Samples) -> Samples:
    """Another laboratory's sheet need not have the study's optional columns."""
    inherited = {study.patient, study.batch, study.split, *study.covariates, *study.where} - {None}
    headings = set(map(folded, sheet_cells(settings)))
    absent = {name for name in inherited if name and folded(name) not in headings}
    update = {key: None for key in ("patient", "batch", "split") if getattr(settings, key) in absent}
    return settings.model_copy(
        update={
            **update,
            "covariates": tuple(name for name in settings.covariates if name not in absent),
            "where": {name: wanted for name, wanted in settings.where.items() if name not in absent},
        }
    )
