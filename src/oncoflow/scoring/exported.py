"""A model as one file with its card, and scoring with that file where there is no workspace."""

import json
import zipfile
from pathlib import Path
from typing import Any

from oncoflow.errors import InputError
from oncoflow.files import replacing
from oncoflow.notices import notify
from oncoflow.scoring.batches import ScoredBatch, score_batch
from oncoflow.scoring.loading import load_model
from oncoflow.scoring.new_samples import read_new_samples
from oncoflow.scoring.pipeline import FittedPipeline
from oncoflow.scoring.score_files import require_replaceable
from oncoflow.tables.files.streams import require
from oncoflow.tables.files.writing import write_csv

_CARD = "card.json"
PATIENT_DATA = (
    "The file holds no sample id or sheet. It holds digests of the patients' ids, which a list of ids can be "
    "tested against; each training sample's outcome and held-out result, without its id; and summaries of "
    "each feature. A layer of counts holds one patient's library as its reference, and some models, such as "
    "`svm` and estimators of your own, hold training samples' features. Share it as you would such data."
)


def export(pipeline: FittedPipeline, path: Path, origin: dict[str, Any]) -> None:
    """Write the pipeline for `load_model`, with a card that starts with what `origin` says."""
    if path.exists() and not (path.is_file() and (not path.stat().st_size or _card(path))):
        raise InputError(f"The output would overwrite {path}, which is no exported model. Name another.")
    card = origin | {
        "purpose": "For research only, not for clinical decisions.",
        **pipeline.outcome.described(pipeline.decision),
        **pipeline.decision.figures(),
        "training_patients": len(pipeline.patients),
        "patient_data": PATIENT_DATA,
        "layers": {
            name: {"read_as": layer.options, "features": layer.featurizer.inputs_.tolist()}
            for name, layer in pipeline.layers.items()
        },
    }
    with replacing(path) as draft:
        pipeline.save(draft)
        with zipfile.ZipFile(draft, "a") as archive:
            archive.writestr(zipfile.ZipInfo(_CARD), json.dumps(card, indent=1), zipfile.ZIP_DEFLATED)


def predict_with_file(
    model: Path, paths: dict[str, Path], *, output: Path, file_sheet: Path | None = None
) -> ScoredBatch:
    """Write the scores to `output`. Nothing is logged."""
    for path in paths.values():
        require(path)
    require_replaceable(output)
    pipeline, card = load_model(model), _card(model)
    batch = score_batch(pipeline, read_new_samples(pipeline, paths, file_sheet=file_sheet))
    for notice in batch.notices:
        notify(notice)
    with replacing(output) as draft:
        write_csv(batch.table(card.get("version"), card.get("training_run")), draft)
    return batch


def _card(path: Path) -> dict[str, Any]:
    """Empty for any other file, such as one that `model.save` wrote."""
    if not zipfile.is_zipfile(path):
        return {}
    with zipfile.ZipFile(path) as archive:
        return json.loads(archive.read(_CARD)) if _CARD in archive.namelist() else {}
