"""Proof that a model can score the files that it was trained on, before anyone is given it."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from oncoflow.assays.layer_options import LayerOptions
from oncoflow.cohort import Cohort
from oncoflow.errors import InputError
from oncoflow.notices import collect_notices
from oncoflow.scoring.batches import score_batch
from oncoflow.scoring.new_samples import read_new_samples
from oncoflow.scoring.pipeline import FittedPipeline
from oncoflow.tables.sheets.sample_ids import match_samples

_SAMPLES_TRIED = 40
# A larger layer is scored as ingest read it, since reading it again would take as long as the study.
_MOST_CELLS_READ_AGAIN = 20_000_000


def require_scorable(pipeline: FittedPipeline, cohort: Cohort, layers: Mapping[str, LayerOptions]) -> None:
    """Read each file as `predict` would, without the sample sheet's help, and score some of its samples."""
    for name in pipeline.layers:
        failure = f"The model cannot score its own training file of layer {name!r}, so it is not registered"
        try:
            values = _as_new(pipeline, name, layers[name], cohort)
        except InputError as error:
            raise InputError(f"{failure}. {error}") from None
        # A file's own ids may be fuller than the sheet's, or need the sheet to be found.
        known = np.flatnonzero(values.index.isin(list(match_samples(values.index, cohort.training))))
        rows = known if len(known) else np.arange(len(values))
        batch = score_batch(pipeline, {name: values.iloc[rows[:: len(rows) // _SAMPLES_TRIED + 1]]})
        if 2 * len(batch.scored) < len(batch.scores):
            refused = batch.scores.drop(batch.scored.index).iloc[0]
            raise InputError(f"{failure}. Sample {refused['sample']!r} is {refused['status']}.")


def _as_new(pipeline: FittedPipeline, name: str, options: LayerOptions, cohort: Cohort) -> pd.DataFrame:
    if cohort.layers[name].values.size > _MOST_CELLS_READ_AGAIN:
        return cohort.layers[name].values
    with collect_notices():
        return read_new_samples(pipeline, {name: options.path}, file_sheet=options.file_sheet)[name]
