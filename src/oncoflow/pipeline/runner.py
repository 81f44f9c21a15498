"""Running dvc.yaml's stages one by one, from several threads, inside this process.

DVC decides what runs and records it, exactly as for `dvc repro`. Only the launching of oncoflow's own
commands is replaced, which saves each stage its start-up and keeps the real cause of a failure.
"""

from collections.abc import Callable, Sequence

from oncoflow.engine.workers import Workers
from oncoflow.files import keep_copy, replacing
from oncoflow.pipeline import dvc_internals
from oncoflow.pipeline.dvc_file import refresh_stages
from oncoflow.pipeline.stages import STAGES, run_stage
from oncoflow.pipeline.workspace import Workspace


def stage_graph(workspace: Workspace, studies: Sequence[str]) -> dict[str, list[str]]:
    """These studies' stages, each with the stages that it waits for, which come before it."""
    refresh_stages(workspace.root)
    dvc_internals.release_outputs(workspace.root)
    # DVC rewrites this file in place, so a crash can tear it. So can a merge in git.
    lock = workspace.root / "dvc.lock"
    if lock.exists() and dvc_internals.read_lock_file(lock) is None:
        keep_copy(lock, "cannot be read, and is rebuilt from DVC's cache")
        lock.unlink()
    return dvc_internals.graph(workspace.root, studies)


def reproduce(workspace: Workspace, stage: str, workers: Workers) -> bool:
    """Bring one stage up to date. False if DVC skipped it or restored it from its cache."""
    ran = False

    def launch(command: str, in_shell: Callable[[], None]) -> None:
        nonlocal ran
        ran = True
        match command.split():
            case ["oncoflow", "stage", name, study] if name in STAGES:
                run_stage(name, workspace, study, workers)
            case _:
                in_shell()

    dvc_internals.reproduce(workspace.root, stage, launch)
    return ran


def order_lock_file(workspace: Workspace, stages: Sequence[str]) -> None:
    """Threads finish in any order; put dvc.lock in the order that `dvc repro` writes."""
    path = workspace.root / "dvc.lock"
    if not path.exists() or (lock := dvc_internals.read_lock_file(path)) is None:
        return
    places = iter([stage for stage in stages if stage in lock["stages"]])
    ordered = [next(places) if stage in stages else stage for stage in lock["stages"]]
    if ordered != list(lock["stages"]):
        with replacing(path) as draft:
            dvc_internals.dump_yaml(
                draft, lock | {"stages": {stage: lock["stages"][stage] for stage in ordered}}
            )


def push(workspace: Workspace, stages: Sequence[str]) -> None:
    dvc_internals.push(workspace.root, stages)
