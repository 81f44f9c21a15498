"""Scoring new samples with a registered model, on request or from an inbox, and keeping the record."""

import time
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from oncoflow.errors import InputError, some
from oncoflow.files import file_hash, fingerprint, replacing
from oncoflow.notices import collect_notices
from oncoflow.pipeline.plan import files_in
from oncoflow.pipeline.workspace import Workspace
from oncoflow.scoring.new_samples import read_new_samples
from oncoflow.tables.streams import require
from oncoflow.tables.writing import write_csv
from oncoflow.tracking.registry import CHAMPION, Registry
from oncoflow.tracking.runs import open_run
from oncoflow.tracking.store import Store

# A file that changed more recently may still be arriving.
_SETTLE_SECONDS = 5
_LARGE_DRIFT = 0.5
# Fewer samples cannot tell a batch effect from a few unusual patients.
_FEWEST_FOR_DRIFT = 10


@dataclass(frozen=True)
class Scored:
    scores: pd.DataFrame
    notices: list[str]
    version: int


def predict(
    workspace: Workspace,
    study: str,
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
    store = Store(workspace.mlruns)
    registry = Registry(store, study)
    version = registry.version(which)
    training, classifier = registry.origin(version)[1], registry.classifier(version)
    with collect_notices() as notices:
        layers = read_new_samples(
            classifier, paths, study_layers=training.data.tags["study_layers"].split(), file_sheet=file_sheet
        )
    lineage = {"model_version": int(version.version), "training_run": training.info.run_id}
    drift = classifier.drift(layers)
    worst_drift = max(drift.values(), default=float("nan"))
    scores = classifier.score_samples(layers).assign(batch_drift=worst_drift, **lineage)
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
    inputs_hash = {f"{name}.hash": _content_hash(path) for name, path in paths.items()}
    tags = {key: str(value) for key, value in lineage.items()} | {"notices": " ".join(notices)[:5000]}
    experiment = store.experiment(f"{study}.scoring")
    with (
        replacing(output) as draft,
        open_run(
            store, experiment, output.name, tags=tags, parameters=inputs | inputs_hash, metrics=metrics
        ) as run,
    ):
        write_csv(scores, draft)
        store.client.log_text(run, draft.read_text("utf-8"), "scores.csv")
    return Scored(scores, notices, int(version.version))


def score_inbox(workspace: Workspace, study: str) -> list[Path]:
    """Score each batch in the inbox that has no result yet. Gives the files written to scores/STUDY.

    A result is named after the batch's content, so a corrected file is scored again and a renamed one is not.
    """
    settings = workspace.params([study]).studies[study]
    if settings.scoring.inbox is None:
        raise InputError(f"Study {study!r} has no inbox. Set scoring.inbox to a folder in params.yaml.")
    inbox, folder = workspace.root / settings.scoring.inbox.expanduser(), workspace.root / "scores" / study
    inbox.mkdir(parents=True, exist_ok=True)
    written = []
    for batch in sorted(entry for entry in inbox.iterdir() if not entry.name.startswith((".", "~$"))):
        changed = [(batch / inner).stat().st_ctime for inner in files_in(batch)]
        if not changed or time.time() - max(changed) < _SETTLE_SECONDS:
            continue
        digest = _content_hash(batch)[:12]
        if any(folder.glob(f"[!.]*.{digest}.*")):
            continue
        # Without a champion the batch must wait, not be filed as faulty.
        Registry(Store(workspace.mlruns), study).version(CHAMPION)
        output = folder / f"{batch.name}.{digest}.csv"
        try:
            predict(workspace, study, _layer_files(batch, list(settings.layers)), output=output)
        except InputError as error:
            output = output.with_suffix(".error.txt")
            with replacing(output) as draft:
                draft.write_text(f"{error}\n", "utf-8")
        written.append(output)
    return written


def _layer_files(batch: Path, layers: list[str]) -> dict[str, Path]:
    if len(layers) == 1:
        return {layers[0]: batch}
    entries = (
        sorted(batch.iterdir()) if batch.is_dir() and batch.name.partition(".")[0] not in layers else [batch]
    )
    named = [
        (entry.name.partition(".")[0], entry) for entry in entries if entry.name.partition(".")[0] in layers
    ]
    if not named or len(dict(named)) < len(named):
        raise InputError(
            f"{batch.name}: a batch is a folder with one file for each layer, named after it, "
            f"such as {some(f'{layer}.tsv' for layer in layers)}."
        )
    return dict(named)


def _content_hash(path: Path) -> str:
    return fingerprint([(inner.as_posix(), file_hash(path / inner)) for inner in files_in(path)])
