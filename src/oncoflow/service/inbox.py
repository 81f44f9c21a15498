"""Scoring whatever has arrived in a study's inbox, once. No entry can keep another from being scored."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from oncoflow.errors import InputError, some
from oncoflow.files import fingerprint, replacing
from oncoflow.pipeline.failures import cause_of
from oncoflow.pipeline.hashing import Hasher, content_hash, remembered_hashes
from oncoflow.pipeline.workspace import Workspace
from oncoflow.service.file_names import is_unfinished, printable
from oncoflow.tables.files.streams import is_clutter

if TYPE_CHECKING:
    from oncoflow.service.predicting import Predictor

# A file that changed more recently may still be arriving.
_SETTLE_SECONDS = 5
# A file's name has 255 bytes at most, and a result's also holds the hash and a draft's prefix.
_NAME_BYTES = 190


@dataclass
class Tick:
    """One look at the inbox. `failed` has the reason for every entry left unscored, now or earlier."""

    written: list[Path] = field(default_factory=list)
    waiting: list[str] = field(default_factory=list)
    failed: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class _Batch:
    """`attempt` is a file that exists from the start of scoring until the batch is scored or refused."""

    path: Path
    scores: Path
    attempt: Path

    @property
    def reason(self) -> Path:
        return self.scores.with_suffix(".error.txt")

    def last_tried(self) -> float:
        return self.attempt.stat().st_mtime if self.attempt.exists() else 0


def score_inbox(workspace: Workspace, study: str) -> Tick:
    """Score each batch in the inbox that has no result in scores/STUDY yet.

    A result is named after the batch's content, so a corrected file is scored again and a renamed one is not.
    """
    settings = workspace.params([study]).studies[study]
    if settings.scoring.inbox is None:
        raise InputError(f"Study {study!r} has no inbox. Set scoring.inbox to a folder in params.yaml.")
    folder = workspace.root / settings.scoring.inbox.expanduser()
    folder.mkdir(parents=True, exist_ok=True)
    with remembered_hashes(workspace.private / "inbox" / study / "hashes.json") as hash_of:
        inbox = _Inbox(workspace, study, list(settings.layers), hash_of)
        if batches := inbox.unscored(folder):
            # Most ticks find nothing, and need neither MLflow nor the models.
            from oncoflow.service.predicting import Predictor

            # Loaded out here: without a champion the batches must wait, not be filed as faulty.
            predictor = Predictor.load(workspace, workspace.registry(study))
            # A batch that killed the last tick, as by filling the memory, goes behind the others.
            for batch in sorted(batches, key=_Batch.last_tried):
                inbox.score(batch, predictor)
    return inbox.tick


@dataclass
class _Inbox:
    workspace: Workspace
    study: str
    layers: list[str]
    hash_of: Hasher
    tick: Tick = field(default_factory=Tick)

    def unscored(self, folder: Path) -> list[_Batch]:
        entries, batches = sorted(entry for entry in folder.iterdir() if not is_clutter(entry)), []
        markers = {entry.stem: entry.suffix for entry in entries if is_unfinished(entry.name)}
        for entry in entries:
            try:
                if _is_arriving(entry, markers.get(entry.name)):
                    self.tick.waiting.append(printable(entry.name))
                    continue
                batch = self._batch(entry, content_hash(entry, self.hash_of))
                if self._is_scored(batch):
                    continue
                if batch.reason.exists() and not batch.attempt.exists():
                    self.tick.failed[printable(entry.name)] = batch.reason.read_text("utf-8").strip()
                else:
                    batches.append(batch)
            except Exception as error:
                self._file_failure(self._batch(entry, fingerprint(entry.name)), error)
        return batches

    def score(self, batch: _Batch, predictor: "Predictor") -> None:
        """A fault of the batch is final. Any other, such as a full disk, is tried again at the next tick."""
        if self._is_scored(batch):  # under another name, in this tick
            return
        batch.attempt.parent.mkdir(parents=True, exist_ok=True)
        batch.attempt.touch()
        try:
            predictor.predict(
                _layer_files(batch.path, self.layers), output=batch.scores, hash_of=self.hash_of
            )
        except Exception as error:
            self._file_failure(batch, error)
            if not isinstance(error, InputError):
                return
        else:
            self.tick.written.append(batch.scores)
            batch.reason.unlink(missing_ok=True)
        batch.attempt.unlink()

    def _batch(self, entry: Path, content: str) -> _Batch:
        name = printable(entry.name).encode()[:_NAME_BYTES].decode(errors="ignore")
        stem = f"{name}.{content[:12]}"
        return _Batch(
            entry,
            scores=self.workspace.root / "scores" / self.study / f"{stem}.csv",
            attempt=self.workspace.private / "inbox" / self.study / stem,
        )

    def _is_scored(self, batch: _Batch) -> bool:
        return batch.scores.exists() or any(batch.scores.parent.glob(f"[!.]*{batch.attempt.suffix}.csv"))

    def _file_failure(self, batch: _Batch, error: Exception) -> None:
        reason = printable(cause_of(error, self.workspace.private / "logs" / f"inbox-{self.study}.log"))
        self.tick.failed[printable(batch.path.name)] = reason
        with replacing(batch.reason) as draft:
            draft.write_text(f"{reason}\n", "utf-8")


def _is_arriving(entry: Path, marker: str | None) -> bool:
    """`marker` is the suffix of an unfinished file that is named after the entry."""
    if is_unfinished(entry.name):
        return True
    files = list(_files(entry))
    # aria2 fills the file under its final name, and Firefox reserves that name with an empty file.
    if marker and (marker == ".aria2" or not entry.stat().st_size):
        return True
    if not files or any(is_unfinished(file.name) for file in files):
        return True
    # Hidden files count, since rsync writes to one. They may be links to nowhere, as editors' locks are.
    changed = max(file.stat(follow_symlinks=not is_clutter(file)).st_ctime for file in files)
    return time.time() - changed < _SETTLE_SECONDS or all(map(is_clutter, files))


def _files(path: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    if is_clutter(path) or path.is_file():
        yield path
    elif not path.is_dir():
        what = "a link that leads nowhere" if path.is_symlink() else "neither a file nor a folder"
        raise InputError(f"{path} is {what}. Mend it or remove it.")
    elif any(folder.is_relative_to(path.resolve()) for folder in (path.parent.resolve(), *above)):
        raise InputError(f"{path} is a link to a folder that holds it. Remove the link.")
    else:
        for inner in path.iterdir():
            yield from _files(inner, (*above, path.resolve()))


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
