"""Reading a study's cohorts, each from its own files."""

from dataclasses import replace

from oncoflow.cohort import Cohort
from oncoflow.config.study import Study
from oncoflow.errors import InputError
from oncoflow.ingest.further_sheet import as_far_as_present
from oncoflow.ingest.join import read_cohort
from oncoflow.notices import collect_notices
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
            with collect_notices() as notices:
                samples = as_far_as_present(cohort.samples, study.samples)
            found = read_cohort(samples, layers, like=like.design)
        except InputError as error:
            raise InputError(f"cohorts.{name}: {error}") from None
        said = [f"Cohort {name}: {notice}" for notice in [*notices, *found.notices]]
        cohorts[name] = replace(found, notices=said)
    return cohorts
