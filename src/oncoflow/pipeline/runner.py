"""Running dvc.yaml's stages one by one, from several threads, inside this process.

DVC decides what runs and records it, exactly as for `dvc repro`. Only the launching of oncoflow's own
commands is replaced, which saves each stage its start-up and keeps the real cause of a failure.
"""

import logging
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

import dvc.stage.run
from dvc.exceptions import DvcException, ReproductionError
from dvc.repo import Repo
from dvc.repo.reproduce import plan_repro
from dvc.schema import COMPILED_LOCKFILE_SCHEMA
from dvc.utils.serialize import dump_yaml, load_yaml
from voluptuous import Invalid

from oncoflow.errors import InputError
from oncoflow.evaluation.workers import Workers
from oncoflow.files import replacing
from oncoflow.pipeline.stages import STAGES, run_stage
from oncoflow.pipeline.workspace import Workspace

_launch_in_shell = dvc.stage.run.cmd_run
# DVC's own lock is polled twice a second; threads queue on this one instead.
_dvc_turn = threading.Lock()


@dataclass
class _Call:
    workspace: Workspace
    workers: Workers
    ran: bool = False


_call: ContextVar[_Call | None] = ContextVar("stage_call", default=None)


def stage_graph(workspace: Workspace, studies: Sequence[str]) -> dict[str, list[str]]:
    """These studies' stages, each with the stages that it waits for, which come before it."""
    _clear_wreckage(workspace)
    with _repo(workspace) as repo:
        try:
            graph = repo.index.graph
        except TypeError as error:
            raise InputError(f"DVC cannot read params.yaml: {error}. Put that value in quotes.") from None
        wanted = [stage for stage in graph if stage.addressing.partition("@")[2] in studies]
        needed = set(plan_repro(graph, wanted))
        ordered = [stage for stage in plan_repro(graph, repo.index.stages) if stage in needed]
        return {stage.addressing: [earlier.addressing for earlier in graph[stage]] for stage in ordered}


def reproduce(workspace: Workspace, stage: str, workers: Workers) -> bool:
    """Bring one stage up to date. False if DVC skipped it or restored it from its cache."""
    call = _Call(workspace, workers)
    token = _call.set(call)
    try:
        with _repo(workspace) as repo:
            repo.reproduce(stage, single_item=True)
    finally:
        _call.reset(token)
    return call.ran


def order_lock_file(workspace: Workspace, stages: Sequence[str]) -> None:
    """Threads finish in any order; put dvc.lock in the order that `dvc repro` writes."""
    path = workspace.root / "dvc.lock"
    if not path.exists():
        return
    lock = load_yaml(path)
    places = iter([stage for stage in stages if stage in lock["stages"]])
    ordered = [next(places) if stage in stages else stage for stage in lock["stages"]]
    if ordered != list(lock["stages"]):
        with replacing(path) as draft:
            dump_yaml(draft, lock | {"stages": {stage: lock["stages"][stage] for stage in ordered}})


def push(workspace: Workspace, stages: Sequence[str]) -> None:
    """Send these stages' outputs to DVC's default remote, if there is one."""
    with _repo(workspace) as repo:
        if stages and repo.config["core"].get("remote"):
            repo.push(list(stages))


def quieten_dvc() -> None:
    """Its progress bars follow these loggers, and would tear ours."""
    for name in ("dvc", "dvc_data", "dvc_objects"):
        logging.getLogger(name).setLevel(logging.CRITICAL)


@contextmanager
def _repo(workspace: Workspace) -> Iterator[Repo]:
    dvc.stage.run.cmd_run = _launch
    quieten_dvc()
    try:
        with _dvc_turn, Repo(str(workspace.root), _wait_for_lock=True) as repo:
            yield repo
    except ReproductionError as error:
        cause = error.__cause__ or error
        raise cause from cause.__cause__
    except DvcException as error:
        raise InputError(f"DVC: {error}") from error


def _launch(stage: Any, dry: bool = False, run_env: dict[str, str] | None = None) -> None:
    call = _call.get()
    if call is None or dry:
        _launch_in_shell(stage, dry=dry, run_env=run_env)
        return
    call.ran = True
    _dvc_turn.release()
    try:
        match str(stage.cmd).split():
            case ["oncoflow", "stage", name, study] if name in STAGES:
                run_stage(name, call.workspace, study, call.workers)
            case _:
                _launch_in_shell(stage, run_env=run_env)
    finally:
        _dvc_turn.acquire()


def _clear_wreckage(workspace: Workspace) -> None:
    """DVC rewrites these two files in place, so a crash can tear them. Its run cache refills the lock."""
    (workspace.root / ".dvc" / "tmp" / "rwlock").unlink(missing_ok=True)
    path = workspace.root / "dvc.lock"
    with suppress(FileNotFoundError):
        try:
            COMPILED_LOCKFILE_SCHEMA(load_yaml(path))
        except (DvcException, Invalid):
            path.unlink()
