"""Scoring whatever has arrived in a study's inbox, once."""

import time
from pathlib import Path

from oncoflow.errors import InputError, some
from oncoflow.files import replacing
from oncoflow.pipeline.plan import files_in
from oncoflow.pipeline.predicting import content_hash, predict
from oncoflow.pipeline.workspace import Workspace
from oncoflow.tracking.registry import CHAMPION

# A file that changed more recently may still be arriving.
_SETTLE_SECONDS = 5


def score_inbox(workspace: Workspace, study: str) -> list[Path]:
    """Score each batch in the inbox that has no result yet. Gives the files written to scores/STUDY.

    A result is named after the batch's content, so a corrected file is scored again and a renamed one is not.
    """
    settings = workspace.params([study]).studies[study]
    if settings.scoring.inbox is None:
        raise InputError(f"Study {study!r} has no inbox. Set scoring.inbox to a folder in params.yaml.")
    inbox, folder = workspace.root / settings.scoring.inbox.expanduser(), workspace.root / "scores" / study
    inbox.mkdir(parents=True, exist_ok=True)
    registry, written = workspace.registry(study), []
    for batch in sorted(entry for entry in inbox.iterdir() if not entry.name.startswith((".", "~$"))):
        changed = [(batch / inner).stat().st_ctime for inner in files_in(batch)]
        if not changed or time.time() - max(changed) < _SETTLE_SECONDS:
            continue
        digest = content_hash(batch)[:12]
        if any(folder.glob(f"[!.]*.{digest}.*")):
            continue
        # Without a champion the batch must wait, not be filed as faulty.
        registry.version(CHAMPION)
        output = folder / f"{batch.name}.{digest}.csv"
        try:
            predict(registry, _layer_files(batch, list(settings.layers)), output=output)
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
