"""Scoring new samples with a registered model, and keeping the record."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from oncoflow.errors import InputError
from oncoflow.files import file_hash, fingerprint, replacing
from oncoflow.notices import collect_notices
from oncoflow.pipeline.plan import files_in
from oncoflow.scoring.new_samples import read_new_samples
from oncoflow.tables.streams import require
from oncoflow.tables.writing import write_csv
from oncoflow.tracking.registry import CHAMPION, Registry
from oncoflow.tracking.runs import open_run

_LARGE_DRIFT = 0.5
# Fewer samples cannot tell a batch effect from a few unusual patients.
_FEWEST_FOR_DRIFT = 10


@dataclass(frozen=True)
class Scored:
    scores: pd.DataFrame
    notices: list[str]
    version: int


def predict(
    registry: Registry,
    paths: dict[str, Path],
    *,
    output: Path,
    which: str | int = CHAMPION,
    file_sheet: Path | None = None,
) -> Scored:
    """Write the scores to `output`, and log them with the batch's drift in the experiment STUDY.scoring."""
    for path in paths.values():
        require(path)
        if output.exists() and output.samefile(path):
            raise InputError(f"The output would overwrite the input {path}. Choose another name.")
    store, version = registry.store, registry.version(which)
    training, classifier = registry.origin(version)[1], registry.classifier(version)
    with collect_notices() as notices:
        layers = read_new_samples(
            classifier, paths, study_layers=training.data.tags["study_layers"].split(), file_sheet=file_sheet
        )
    lineage = {"model_version": int(version.version), "training_run": training.info.run_id}
    scores, drift = classifier.score_batch(layers)
    worst_drift = max(drift.values(), default=float("nan"))
    scores = scores.assign(batch_drift=worst_drift, **lineage)
    scored = scores.dropna(subset="predicted")
    if worst_drift > _LARGE_DRIFT and len(scored) >= _FEWEST_FOR_DRIFT:
        notices.append(
            f"This batch is shifted from the training cohort by {worst_drift:.1f} SD a feature. "
            "The ranking of its samples may hold, but distrust the probabilities and the predicted classes."
        )
    metrics = {
        "samples": len(scores),
        "not_scored": len(scores) - len(scored),
        "flagged": int((scored["status"] != "ok").sum()),
        "coverage": scores["coverage"].mean(),
        "novelty": scored["novelty"].median() if len(scored) else float("nan"),
        **{f"drift.{view}": shift for view, shift in drift.items()},
        **{f"share.{name}": (scored["predicted"] == name).mean() for name in classifier.classes},
    }
    inputs = {f"{name}.path": path for name, path in paths.items()}
    inputs_hash = {f"{name}.hash": content_hash(path) for name, path in paths.items()}
    tags = {key: str(value) for key, value in lineage.items()} | {"notices": " ".join(notices)[:5000]}
    experiment = store.experiment(f"{registry.study}.scoring")
    with (
        replacing(output) as draft,
        open_run(
            store, experiment, output.name, tags=tags, parameters=inputs | inputs_hash, metrics=metrics
        ) as run,
    ):
        write_csv(scores, draft)
        store.client.log_text(run, draft.read_text("utf-8"), "scores.csv")
    return Scored(scores, notices, int(version.version))


def content_hash(path: Path) -> str:
    return fingerprint([(inner.as_posix(), file_hash(path / inner)) for inner in files_in(path)])
