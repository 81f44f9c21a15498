"""The servers that oncoflow starts. They listen on loopback, and die with the process that started them."""

import json
import os
import secrets
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from oncoflow.errors import InputError
from oncoflow.files import replacing, write_json
from oncoflow.network import ADDRESS_VARIABLES, LOOPBACK, LOOPBACK_NAMES, login_variables
from oncoflow.pipeline.workspace import Workspace

USER = "oncoflow"
_START_SECONDS = 300


@dataclass(frozen=True)
class Server:
    name: str
    process: subprocess.Popen
    log: Path
    port: int | None = None

    @property
    def url(self) -> str:
        return f"http://{LOOPBACK}:{self.port}"

    def require_alive(self) -> None:
        if self.process.poll() is not None:
            last = self.log.read_text(errors="replace").strip().splitlines()[-1:]
            raise InputError(f"The {self.name} process stopped: {''.join(last)}\nIts log is {self.log}.")

    def wait_until_healthy(self, path: str) -> None:
        deadline = time.monotonic() + _START_SECONDS
        while time.monotonic() < deadline:
            self.require_alive()
            connection = HTTPConnection(LOOPBACK, self.port, timeout=5)
            with suppress(OSError, HTTPException):
                connection.request("GET", path)
                if connection.getresponse().status == 200:
                    connection.close()
                    return
            connection.close()
            time.sleep(0.02)
        raise InputError(
            f"The {self.name} server did not answer in {_START_SECONDS} s. Its log is {self.log}."
        )


def password(workspace: Workspace) -> str:
    """What the workspace's servers ask of USER. It is made on first use."""
    path = workspace.password_file
    with FileLock(path.with_suffix(".lock")):
        if not path.exists() or not path.read_text().strip():
            with replacing(path) as draft:
                draft.touch(0o600)
                draft.write_text(secrets.token_hex(16) + "\n")
        elif path.stat().st_mode & 0o077:
            path.chmod(0o600)
        return path.read_text().strip()


def log_in(workspace: Workspace) -> None:
    """Supply the password wherever the user's variables name the workspace's own servers."""
    for variable in ADDRESS_VARIABLES:
        if (address := os.environ.get(variable)) and is_own(workspace, address):
            os.environ.update(login_variables(variable, USER, password(workspace)))


def claim_port(port: int, *, option: str = "") -> int:
    """The port if it is free; for 0, any free one."""
    with socket.socket() as probe:
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            probe.bind((LOOPBACK, port))
        except OSError as error:
            raise InputError(
                f"Port {port} cannot be used: {error.strerror}. Choose another with {option}."
            ) from None
        return probe.getsockname()[1]


@contextmanager
def started(
    workspace: Workspace,
    name: str,
    module: list[str],
    *,
    port: int | None = None,
    env: dict[str, str] | None = None,
) -> Iterator[Server]:
    """Run `python -m MODULE...` for the length of the block, logging to .oncoflow/logs/NAME.log."""
    log = workspace.private / "logs" / f"{name}.log"
    log.parent.mkdir(exist_ok=True)
    # MLflow looks for uvicorn on the PATH, and the environment need not have been activated.
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")])
    with (
        log.open("w") as output,
        subprocess.Popen(
            # -P keeps the workspace off the import path, where a user's file could shadow a library.
            [sys.executable, "-P", "-m", "oncoflow.service.tether", sys.executable, "-P", "-m", *module],
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=subprocess.STDOUT,
            env=os.environ | {"PATH": path} | (env or {}),
            start_new_session=True,
        ) as process,
    ):
        yield Server(name, process, log, port)


@contextmanager
def announced(workspace: Workspace, addresses: dict[str, str], own: list[int]) -> Iterator[None]:
    """Tell other commands where the workspace's servers are, for as long as this process lives.

    `own` holds the ports of those that it started itself, which ask for the workspace's password.
    """
    write_json(addresses | {"own": own}, workspace.private / "servers.json")
    with FileLock(workspace.private / "servers.lock"):
        yield


def running_servers(workspace: Workspace) -> dict[str, str]:
    """The addresses announced by a live `oncoflow up`, by name."""
    return {name: address for name, address in _announcement(workspace).items() if name != "own"}


def is_own(workspace: Workspace, address: str) -> bool:
    """Whether a live `oncoflow up` started this server. No other may be sent the workspace's password."""
    ports = _announcement(workspace).get("own", [])
    return any(
        f"{address}/".startswith(f"http://{host}:{port}/") for host in LOOPBACK_NAMES for port in ports
    )


def _announcement(workspace: Workspace) -> dict[str, Any]:
    try:
        with FileLock(workspace.private / "servers.lock", timeout=0):
            return {}
    except Timeout:
        return json.loads((workspace.private / "servers.json").read_text())
