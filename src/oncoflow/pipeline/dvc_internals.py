"""Every use of DVC's private parts: its graph, its launching of commands, its locks and its cache."""

import logging
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from pathlib import Path
from typing import Any

import dvc.stage.run
from dvc.exceptions import DvcException, ReproductionError
from dvc.repo import Repo
from dvc.repo.reproduce import plan_repro
from dvc.schema import COMPILED_LOCKFILE_SCHEMA
from dvc.utils.serialize import dump_yaml as dump_yaml
from dvc.utils.serialize import load_yaml
from voluptuous import Invalid

from oncoflow.errors import InputError

# Given a stage's command, and the means to run it in a shell as DVC would.
Launcher = Callable[[str, Callable[[], None]], None]

_launch_in_shell = dvc.stage.run.cmd_run
_launcher: ContextVar[Launcher | None] = ContextVar("launcher", default=None)
# DVC's own lock is polled twice a second; threads queue on this one instead.
_turn = threading.Lock()


def graph(root: Path, studies: Sequence[str]) -> dict[str, list[str]]:
    """These studies' stages, each with the stages that it waits for, which come before it."""
    with _repo(root) as repo:
        try:
            whole = repo.index.graph
        except TypeError as error:
            raise InputError(f"DVC cannot read params.yaml: {error}. Put that value in quotes.") from None
        needed = set(
            plan_repro(whole, [stage for stage in whole if stage.addressing.partition("@")[2] in studies])
        )
        ordered = [stage for stage in plan_repro(whole, repo.index.stages) if stage in needed]
        return {stage.addressing: [earlier.addressing for earlier in whole[stage]] for stage in ordered}


def reproduce(root: Path, stage: str, launcher: Launcher) -> None:
    """Bring one stage up to date. Other threads may use DVC while the launcher works."""
    token = _launcher.set(launcher)
    try:
        with _repo(root) as repo:
            repo.reproduce(stage, single_item=True)
    finally:
        _launcher.reset(token)


def has_changes(root: Path, stages: Sequence[str]) -> bool:
    """Whether any of these stages differs from its entry in dvc.lock, or has lost its cached outputs."""
    with _repo(root) as repo:
        return any(found != ["always changed"] for found in repo.status(list(stages)).values())


def push(root: Path, stages: Sequence[str]) -> None:
    """Send these stages' outputs to the default remote, if there is one."""
    with _repo(root) as repo:
        if stages and repo.config["core"].get("remote"):
            repo.push(list(stages))


def stores(root: Path) -> list[dict[str, Any]]:
    """The cache and the default remote, each as a remote's settings: they are laid out alike."""
    with _repo(root) as repo:
        default = repo.config["core"].get("remote")
        return [{"url": repo.cache.local_cache_dir}, *([repo.config["remote"][default]] if default else [])]


def pull(root: Path, pointer: str, store: dict[str, Any]) -> None:
    with _repo(root, config={"core": {"remote": "source"}, "remote": {"source": store}}) as repo:
        repo.pull(pointer)


def read_lock_file(path: Path) -> dict[str, Any] | None:
    """None if DVC would refuse it."""
    try:
        COMPILED_LOCKFILE_SCHEMA(lock := load_yaml(path))
    except (DvcException, Invalid):
        return None
    return lock


def release_outputs(root: Path) -> None:
    """Forget which outputs were being written. A crash can tear that list, or leave a reused process id."""
    (root / ".dvc" / "tmp" / "rwlock").unlink(missing_ok=True)


@contextmanager
def _repo(root: Path, config: dict[str, Any] | None = None) -> Iterator[Repo]:
    dvc.stage.run.cmd_run = _launch
    # Its progress bars follow these loggers, and would tear ours.
    for name in ("dvc", "dvc_data", "dvc_objects"):
        logging.getLogger(name).setLevel(logging.CRITICAL)
    try:
        with _turn, Repo(str(root), config=config, _wait_for_lock=True) as repo:
            yield repo
    except ReproductionError as error:
        cause = error.__cause__ or error
        raise cause from cause.__cause__
    except DvcException as error:
        raise InputError(f"DVC: {error}") from error


def _launch(stage: Any, dry: bool = False, run_env: dict[str, str] | None = None) -> None:
    launcher, in_shell = _launcher.get(), partial(_launch_in_shell, stage, dry=dry, run_env=run_env)
    if launcher is None or dry:
        in_shell()
        return
    _turn.release()
    try:
        launcher(str(stage.cmd), in_shell)
    finally:
        _turn.acquire()


def cached_file(root: Path, md5: str) -> Path:
    """Where the workspace's own cache has this content, if it does."""
    return root / ".dvc" / "cache" / "files" / "md5" / md5[:2] / md5[2:]
