"""The flows that move the champion."""

from __future__ import annotations

from typing import TYPE_CHECKING

from prefect import flow, get_run_logger, task
from prefect.cache_policies import NO_CACHE

from oncoflow.errors import InputError
from oncoflow.evaluation.workers import Workers
from oncoflow.flows.compute import open_workers
from oncoflow.flows.session import untagged
from oncoflow.flows.stage_tasks import failure_lines, run_stages
from oncoflow.pipeline import runner
from oncoflow.pipeline.workspace import Workspace

if TYPE_CHECKING:
    from oncoflow.pipeline.promotion import Ruling


@task(name="gates", task_run_name="gates@{study}", cache_policy=NO_CACHE)
def judge(
    workspace: Workspace, study: str, *, workers: Workers, version: int | None = None, force: bool = False
) -> Ruling:
    from oncoflow.pipeline.promotion import promote

    ruling = promote(workspace, study, which=version or "challenger", force=force, workers=workers)
    get_run_logger().info("Version %s: %s. %s", ruling.version, ruling.decision, " ".join(ruling.reasons))
    return ruling


@flow(name="promote", persist_result=False)
def promote_study(folder: str, study: str, version: int | None = None, force: bool = False) -> Ruling:
    """Put the challenger, or the given version, before the gates."""
    workspace = Workspace.at(folder)
    workspace.enter()
    with workspace.locked(), untagged(), open_workers(workspace.params([study])) as workers:
        graph = runner.stage_graph(workspace, [study])
        todays_data = {
            stage: earlier for stage, earlier in graph.items() if stage.startswith(("plan@", "ingest@"))
        }
        if failures := run_stages(workspace, todays_data, workers):
            raise InputError(failure_lines(failures))
        return judge(workspace, study, workers=workers, version=version, force=force)


@flow(name="rollback", persist_result=False)
def roll_back_study(folder: str, study: str) -> tuple[int, int]:
    """Restore the champion before the present one. Gives the versions deposed and restored."""
    workspace = Workspace.at(folder)
    with workspace.locked():
        return workspace.registry(study).roll_back()
