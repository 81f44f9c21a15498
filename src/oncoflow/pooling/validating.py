"""A study's winner on its validation cohorts, as it is and adapted to each without labels."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import pandas as pd

from oncoflow.audit.findings import Finding
from oncoflow.audit.predictions import shortfalls
from oncoflow.cohort import Cohort
from oncoflow.errors import InputError
from oncoflow.notices import collect_notices
from oncoflow.scoring.pipeline import FittedPipeline
from oncoflow.scoring.sites import adapt
from oncoflow.scoring.validation import Validation, validate
from oncoflow.statistics.held_out import HeldOut

FROZEN, ADAPTED = "frozen", "adapted"
_CHECK = "validation cohort"


@dataclass(frozen=True)
class Elsewhere:
    """One cohort's validations, frozen and adapted. `notices` say why one is absent, among other things."""

    name: str
    validations: dict[str, Validation]
    notices: list[str] = field(default_factory=list)


def judged_elsewhere(pipeline: FittedPipeline, name: str, cohort: Cohort, training: Cohort) -> Elsewhere:
    layers = {key: layer.values for key, layer in cohort.layers.items() if key in pipeline.layers}
    validations, refusals = {}, []
    with collect_notices() as notices:
        for form in (FROZEN, ADAPTED):
            try:
                model = pipeline if form == FROZEN else adapt(pipeline, layers)
                validations[form] = validate(model, layers, cohort.design, training=training)
            except InputError as error:
                refusals.append(f"no {form} figures. {error}")
    said = [f"Cohort {name}: {notice}" for notice in dict.fromkeys([*refusals, *notices])]
    return Elsewhere(name, validations, [*cohort.notices, *said])


def audit_elsewhere(found: Elsewhere, at_home: HeldOut) -> Iterator[Finding]:
    """A failure that adapting mends is a note. Any other is a warning."""
    yield from (Finding(_CHECK, "note", notice) for notice in found.notices)
    failures = {form: _failure(validation, at_home) for form, validation in found.validations.items()}
    accounts = [f"{form.capitalize()}, {failure}." for form, failure in failures.items() if failure]
    if not failures:
        yield Finding(_CHECK, "warning", f"The model could not be judged on cohort {found.name}.", found.name)
    elif all(failures.values()):
        yield Finding(
            _CHECK, "warning", " ".join([f"The model fails on cohort {found.name}.", *accounts]), found.name
        )
    elif failures.get(FROZEN):
        message = f"On cohort {found.name}, the model holds only after `oncoflow adapt`. {accounts[0]}"
        yield Finding(_CHECK, "note", message)


def _failure(validation: Validation, at_home: HeldOut) -> str:
    if len(validation.uncalled) == len(validation.design.samples):
        return "it makes no call"
    return "; ".join(shortfalls(at_home, validation.held_out, validation.design).values())


def elsewhere_predictions(cohorts: list[Elsewhere]) -> pd.DataFrame:
    tables = {
        (found.name, form): validation.predictions
        for found in cohorts
        for form, validation in found.validations.items()
    }
    return (
        pd.concat(tables, names=["cohort", "model"]).reset_index(["cohort", "model"])
        if tables
        else pd.DataFrame()
    )
