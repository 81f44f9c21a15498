"""The stages of dvc.yaml. Each imports its own libraries, so a run with nothing to do stays quick."""

from collections.abc import Callable
from functools import partial

from oncoflow.evaluation.workers import Workers
from oncoflow.pipeline.plan import write_plans
from oncoflow.pipeline.workspace import Workspace

Stage = Callable[[Workspace, str, Workers], None]


def plan(workspace: Workspace, study: str, workers: Workers) -> None:
    write_plans(workspace, study)


def ingest(workspace: Workspace, study: str, workers: Workers) -> None:
    from oncoflow.pipeline.fitting import ingest_study

    ingest_study(workspace, study)


def features(workspace: Workspace, study: str, workers: Workers) -> None:
    from oncoflow.pipeline.fitting import call_markers

    call_markers(workspace, study, workers)


def train(workspace: Workspace, study: str, workers: Workers) -> None:
    from oncoflow.pipeline.fitting import train_models

    train_models(workspace, study, workers)


def evaluate(workspace: Workspace, study: str, workers: Workers) -> None:
    from oncoflow.pipeline.reporting import write_results

    # As a job it has one thread, so its files are the same to the byte wherever it runs.
    list(workers([partial(write_results, workspace, study)]))


def register(workspace: Workspace, study: str, workers: Workers) -> None:
    from oncoflow.pipeline.registering import register_study

    register_study(workspace, study)


STAGES: dict[str, Stage] = {
    stage.__name__: stage for stage in (plan, ingest, features, train, evaluate, register)
}
