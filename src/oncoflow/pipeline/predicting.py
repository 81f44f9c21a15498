"""Scoring new samples from files with a registered model."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from oncoflow.errors import InputError
from oncoflow.files import file_hash, replacing
from oncoflow.notices import collect_notices
from oncoflow.pipeline.hashing import Hasher, content_hash
from oncoflow.pipeline.scoring_log import ScoredBatch, log_batch
from oncoflow.pipeline.workspace import Workspace
from oncoflow.scoring.classifier import CohortClassifier
from oncoflow.scoring.new_samples import read_new_samples
from oncoflow.tables.streams import require
from oncoflow.tables.writing import write_csv
from oncoflow.tracking.registry import CHAMPION, Registry

# A class name may hold anything, in quotes. A column that the user has added makes the file theirs.
_SCORES_HEADER = re.compile(
    rb'sample,predicted,(?:p_[^,\n]*,|"p_(?:[^"]|"")*",)+'
    rb"status,coverage,novelty,drivers,batch_drift,model_version,training_run\r?\n"
)
_HEADER_BYTES = 100_000


@dataclass(frozen=True)
class Predictor:
    """A version of a study's model, loaded."""

    workspace: Workspace
    registry: Registry
    version: int
    training_run: str
    model_hash: str
    study_layers: list[str]
    classifier: CohortClassifier

    @classmethod
    def load(cls, workspace: Workspace, registry: Registry, which: str | int = CHAMPION) -> Self:
        version = registry.version(which)
        candidate, training = registry.origin(version)
        return cls(
            workspace,
            registry,
            version=int(version.version),
            training_run=training.info.run_id,
            model_hash=candidate.data.tags["model_hash"],
            study_layers=training.data.tags["study_layers"].split(),
            classifier=registry.classifier(version),
        )

    def predict(
        self,
        paths: dict[str, Path],
        *,
        output: Path,
        file_sheet: Path | None = None,
        hash_of: Hasher = file_hash,
    ) -> ScoredBatch:
        """Write the scores to `output`, and log them."""
        for path in paths.values():
            require(path)
        _require_replaceable(output)
        with collect_notices() as notices:
            layers = read_new_samples(
                self.classifier, paths, study_layers=self.study_layers, file_sheet=file_sheet
            )
        scores, drift = self.classifier.score_batch(layers)
        inputs = {f"{name}.path": str(path) for name, path in paths.items()}
        inputs |= {f"{name}.hash": content_hash(path, hash_of) for name, path in paths.items()}
        batch = ScoredBatch(output.name, scores, drift, self.version, self.training_run, inputs, notices)
        # The file appears only once it is on the record.
        with replacing(output) as draft:
            write_csv(batch.table, draft)
            log_batch(self.workspace, self.registry, batch)
        return batch


def _require_replaceable(output: Path) -> None:
    """Only earlier scores may be written over, or an empty file such as `mktemp` makes."""
    if not output.exists() and not output.is_symlink():
        return
    if output.is_file():
        with output.open("rb") as file:
            start = file.read(_HEADER_BYTES)
        if not start or _SCORES_HEADER.match(start):
            return
    raise InputError(
        f"The output would overwrite {output}, which is not a file of scores as oncoflow writes them. "
        "Choose another name."
    )
