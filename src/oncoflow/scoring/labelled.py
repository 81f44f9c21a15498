"""Reading another cohort's sample sheet, by the column names of the study."""

from pathlib import Path

import pandas as pd

from oncoflow.cohort import Design
from oncoflow.config.samples import Samples
from oncoflow.errors import InputError, counted
from oncoflow.ingest.further_sheet import as_far_as_present
from oncoflow.ingest.patients import patients_of
from oncoflow.ingest.sheet import as_classes, read_like
from oncoflow.notices import notify
from oncoflow.scoring.pipeline import FittedPipeline
from oncoflow.tables.sheets.sample_ids import id_mismatch_hint, match_samples


def read_labelled(
    pipeline: FittedPipeline, study: Samples, path: Path, layers: dict[str, pd.DataFrame]
) -> tuple[Design, dict[str, pd.DataFrame]]:
    """The design of the samples that have values and one of the model's labels, and the layers by its ids.

    Some classes may be absent. Samples that the sheet has and leaves out for `where` leave the layers too.
    """
    own = {"path": path, "covariates": (), **dict.fromkeys(["batch", "split", "worksheet", "data"])}
    settings = as_far_as_present(study.model_copy(update=own), study)
    sheet = read_like(settings, pipeline.decision)
    listed = [*sheet.samples.index, *sheet.left_out]
    filters = tuple(f"{name} is " for name in settings.where)
    unwanted = [id_ for id_, why in sheet.left_out.items() if why.startswith(filters)]
    layers = {
        name: values.rename(index=match_samples(values.index, listed)) for name, values in layers.items()
    }
    ids = {id_ for values in layers.values() for id_ in values.index}
    samples = sheet.samples[sheet.samples.index.isin(ids)]
    if samples.empty:
        raise InputError(f"{path} has a label for none of these samples. {id_mismatch_hint(ids, listed)}")
    if absent := len(sheet.samples) - len(samples):
        notify(f"{path.name} lists {counted(absent, 'sample')} without values.")
    labels = as_classes(samples["label"], pipeline.decision.classes, path)
    samples = samples.loc[labels.index]
    patients = patients_of(
        samples, [column for _, column in sheet.cells.loc[samples.index].items()], settings
    )
    design = Design(
        labels, patients, pd.DataFrame(index=samples.index), study.outcome, sheet.targets.loc[samples.index]
    )
    return design, {name: values[~values.index.isin(unwanted)] for name, values in layers.items()}
