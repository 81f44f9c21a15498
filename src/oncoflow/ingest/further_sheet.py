"""A study's settings for the sample sheet, applied to another laboratory's."""

from oncoflow.config.samples import Samples
from oncoflow.errors import some
from oncoflow.ingest.sheet import folded, sheet_cells
from oncoflow.notices import notify


def as_far_as_present(settings: Samples, study: Samples) -> Samples:
    """The sheet need not have the optional columns, or their values, that it inherits from the study."""
    cells = {folded(str(name)): column for name, column in sheet_cells(settings).items()}
    inherited = filter(None, [study.patient, study.batch, study.split, *study.covariates])
    absent = {name for name in inherited if folded(name) not in cells}
    where = {name: wanted for name, wanted in settings.where.items() if wanted != study.where.get(name)}
    for name in sorted(settings.where.keys() - where.keys()):
        if (column := cells.get(folded(name))) is None:
            continue
        found = set(column.dropna().map(folded))
        if present := tuple(value for value in study.where[name] if folded(value) in found):
            where[name] = present
            notify(f"As in the study, only samples whose {name} is {some(present)} take part.")
        else:
            notify(f"No sample's {name} is {some(study.where[name])}, as in the study, so all take part.")
    unused = {key: None for key in ("patient", "batch", "split") if getattr(settings, key) in absent}
    covariates = tuple(name for name in settings.covariates if name not in absent)
    return settings.model_copy(update={**unused, "covariates": covariates, "where": where})
