"""The record of what was scored: a run for each batch, in the experiment STUDY.scoring."""

from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from filelock import FileLock

from oncoflow.pipeline.workspace import Workspace
from oncoflow.scoring.batches import ScoredBatch
from oncoflow.scoring.pipeline import FittedPipeline
from oncoflow.service.file_names import printable
from oncoflow.tables.files.writing import write_csv
from oncoflow.tracking.registry import Registry
from oncoflow.tracking.runs import open_run


@dataclass(frozen=True)
class LoggedBatch(ScoredBatch):
    """A batch with the version that scored it. `inputs` says where the samples came from.

    `shares` has each call's share of the scored samples.
    """

    name: str
    version: int
    training_run: str
    inputs: dict[str, str]
    reading_notices: list[str]
    shares: dict[str, float]

    @property
    def notices(self) -> list[str]:
        return [*self.reading_notices, *super().notices]

    def write(self, path: Path) -> None:
        write_csv(self.table(self.version, self.training_run), path)

    @property
    def metrics(self) -> dict[str, float]:
        scores, scored = self.scores, self.scored
        return {
            "samples": len(scores),
            "not_scored": len(scores) - len(scored),
            "flagged": int((scored["status"] != "ok").sum()),
            "coverage": scores["coverage"].mean(),
            "novelty": scored["novelty"].median() if len(scored) else float("nan"),
            **{f"drift.{view}": shift for view, shift in self.drift.items()},
            **{f"share.{name}": share for name, share in self.shares.items()},
        }


def shares_of_calls(pipeline: FittedPipeline, batch: ScoredBatch) -> dict[str, float]:
    called = batch.scored[pipeline.decision.call]
    return {name: float((called == name).mean()) for name in pipeline.outcome.calls(pipeline.decision)}


def log_batch(workspace: Workspace, registry: Registry, batch: LoggedBatch) -> None:
    store, client = registry.store, registry.store.client
    tags = {
        "model_version": str(batch.version),
        "training_run": batch.training_run,
        "notices": printable(" ".join(batch.notices))[:5000],
        "workspace": workspace.id,
    }
    inputs = {key: printable(value) for key, value in batch.inputs.items()}
    with TemporaryDirectory() as scratch, logging_lock(workspace):
        batch.write(file := Path(scratch, "scores.csv"))
        experiment = store.experiment(f"{registry.study}.scoring")
        # A run is open only while its process holds the lock, so any of ours that seems alive is not.
        for run in client.search_runs([experiment], "status = 'RUNNING'"):
            if run.data.tags.get("workspace", workspace.id) == workspace.id:
                client.set_terminated(run.info.run_id, "KILLED")
        with open_run(
            store, experiment, printable(batch.name), tags=tags, parameters=inputs, metrics=batch.metrics
        ) as run_id:
            client.log_artifact(run_id, str(file))


def logging_lock(workspace: Workspace) -> FileLock:
    """Apart from the workspace's own lock, so that scoring never waits for a training run."""
    return FileLock(workspace.private / "scoring.lock", is_singleton=True)
