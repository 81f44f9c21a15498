"""The flows that move the champion."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from prefect import flow, get_run_logger, task
from prefect.cache_policies import NO_CACHE
from prefect.states import Completed, State

from oncoflow.engine.workers import in_this_process
from oncoflow.errors import InputError
from oncoflow.flows.pages import show_ruling
from oncoflow.flows.stage_tasks import failure_lines, run_stages
from oncoflow.pipeline import runner
from oncoflow.pipeline.workspace import Workspace
from oncoflow.service.prefect_internals import untagged

if TYPE_CHECKING:
    from oncoflow.service.promotion import Ruling


def ending(result: Any, rulings: list[Ruling]) -> State:
    """The last state of a task or flow, named Refused if a version was. It holds `result`."""
    refusals = [
        f"Version {ruling.version} of {ruling.study} was refused. {ruling.reasons[0]}"
        for ruling in rulings
        if ruling.decision == "refused"
    ]
    return Completed(
        name="Refused" if refusals else "Completed", message=" ".join(refusals) or None, data=result
    )


@task(name="gates", task_run_name="gates@{study}", cache_policy=NO_CACHE)
def judge(
    workspace: Workspace,
    study: str,
    *,
    version: int | None = None,
    force: bool = False,
    unattended: bool = False,
) -> State:
    from oncoflow.service.promotion import promote

    ruling = promote(workspace, study, which=version or "challenger", force=force, unattended=unattended)
    log = get_run_logger().warning if ruling.decision in ("refused", "forced") else get_run_logger().info
    log("Version %s: %s. %s", ruling.version, ruling.decision, " ".join(ruling.reasons))
    if ruling.decision != "unchanged":
        show_ruling(workspace, ruling)
    return ending(ruling, [ruling])


@flow(name="promote", persist_result=False)
def promote_study(folder: str, study: str, version: int | None = None, force: bool = False) -> State:
    """Put the challenger, or the given version, before the gates. Gives the ruling."""
    workspace = Workspace.at(folder)
    workspace.enter()
    with workspace.locked(), untagged():
        graph = runner.stage_graph(workspace, [study])
        todays_data = {
            stage: earlier for stage, earlier in graph.items() if stage.startswith(("plan@", "ingest@"))
        }
        if failures := run_stages(workspace, todays_data, in_this_process):
            raise InputError(failure_lines(failures))
        ruling = judge(workspace, study, version=version, force=force, return_state=True).result()
    return ending(ruling, [ruling])


@flow(name="rollback", persist_result=False)
def roll_back_study(folder: str, study: str) -> tuple[int, int]:
    """Restore the champion before the present one. Gives the versions deposed and restored."""
    from oncoflow.tracking.history import History

    workspace = Workspace.at(folder)
    with workspace.locked():
        registry = workspace.registry(study)
        registry.version("champion")  # says what to do if there is none
        return History(registry).roll_back()
