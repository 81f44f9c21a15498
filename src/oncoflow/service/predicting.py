"""Scoring new samples from files with a registered model."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from mlflow.entities.model_registry import ModelVersion

from oncoflow.files import file_hash, replacing
from oncoflow.notices import collect_notices
from oncoflow.pipeline.hashing import Hasher, content_hash
from oncoflow.pipeline.workspace import Workspace
from oncoflow.scoring.batches import score_batch
from oncoflow.scoring.exported import export
from oncoflow.scoring.new_samples import read_new_samples
from oncoflow.scoring.pipeline import FittedPipeline
from oncoflow.scoring.score_files import require_replaceable
from oncoflow.service.scoring_log import LoggedBatch, log_batch, shares_of_calls
from oncoflow.tables.files.streams import require
from oncoflow.tracking.registry import CHAMPION, Registry


@dataclass(frozen=True)
class Predictor:
    """A version of a study's model, loaded."""

    workspace: Workspace
    registry: Registry
    version: int
    training_run: str
    model_hash: str
    study_layers: list[str]
    pipeline: FittedPipeline
    notices: tuple[str, ...] = ()

    @classmethod
    def load(cls, workspace: Workspace, registry: Registry, which: str | int = CHAMPION) -> Self:
        version = registry.version(which)
        candidate, training = registry.origin(version)
        return cls(
            workspace,
            registry,
            version=int(version.version),
            training_run=training.info.run_id,
            model_hash=version.tags.get("model_hash", candidate.data.tags["model_hash"]),
            study_layers=training.data.tags["study_layers"].split(),
            pipeline=registry.pipeline(version),
            notices=tuple(outdated(registry, version)),
        )

    def predict(
        self,
        paths: dict[str, Path],
        *,
        output: Path,
        file_sheet: Path | None = None,
        hash_of: Hasher = file_hash,
    ) -> LoggedBatch:
        """Write the scores to `output`, and log them."""
        for path in paths.values():
            require(path)
        require_replaceable(output)
        with collect_notices() as notices:
            layers = read_new_samples(
                self.pipeline, paths, study_layers=self.study_layers, file_sheet=file_sheet
            )
        scored = score_batch(self.pipeline, layers)
        inputs = {f"{name}.path": str(path) for name, path in paths.items()}
        inputs |= {f"{name}.hash": content_hash(path, hash_of) for name, path in paths.items()}
        notices, shares = [*self.notices, *notices], shares_of_calls(self.pipeline, scored)
        batch = LoggedBatch(
            scored.scores, scored.drift, output.name, self.version, self.training_run, inputs, notices, shares
        )
        # The file appears only once it is on the record.
        with replacing(output) as draft:
            batch.write(draft)
            log_batch(self.workspace, self.registry, batch)
        return batch

    def export(self, path: Path) -> None:
        """Write the model as one file, whose card says where it came from and how it did."""
        version = self.registry.version(self.version)
        candidate, study = self.registry.origin(version)
        corrected = {key: value for key, value in study.data.metrics.items() if key.startswith("corrected_")}
        origin = {
            "study": self.registry.study,
            "version": self.version,
            "training_run": self.training_run,
            **{key: version.tags[key] for key in ("site", "adapted_from") if key in version.tags},
            **{key: candidate.data.tags[key] for key in ("model", "feature_set", "audit_warnings")},
            "in_the_study": {
                key: value
                for key, value in sorted((candidate.data.metrics | corrected).items())
                if not key.startswith("tuning_loss")
            },
        }
        export(self.pipeline, path, origin)


def outdated(registry: Registry, version: ModelVersion) -> Iterator[str]:
    """Says so if this is a site's version, and was not made from the champion."""
    champion, site = registry.aliases().get(CHAMPION), version.tags.get("site")
    if site and champion and (source := int(version.tags["adapted_from"])) != champion:
        age = "older than" if source < champion else "not"
        yield (
            f"Site {site!r} uses an adaptation of version {source}, which is {age} the champion, version "
            f"{champion}. Run `oncoflow adapt {registry.study} --site {site}` to adapt the champion."
        )
