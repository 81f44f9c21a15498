"""The workspace's own Prefect server, and its database."""

import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from importlib.metadata import version
from pathlib import Path

from platformdirs import user_cache_path

from oncoflow.files import replacing
from oncoflow.network import LOOPBACK, LOOPBACK_NAMES
from oncoflow.pipeline.workspace import Workspace
from oncoflow.service.servers import USER, Server, password, started

# No flow uses Prefect's blocks, and looking for them imports every plug-in.
_NO_BLOCKS = {
    "PREFECT_SERVER_REGISTER_BLOCKS_ON_START": "false",
    "PREFECT_SERVER_MEMOIZE_BLOCK_AUTO_REGISTRATION": "false",
}


@contextmanager
def prefect_server(workspace: Workspace, port: int, *, lasting: bool) -> Iterator[Server]:
    """The server, still starting. Only a lasting one has the UI and runs schedules."""
    home = workspace.private / "prefect"
    home.mkdir(exist_ok=True)
    if not (home / "ready").exists():
        # A database whose first migration was cut short never opens again.
        for leftover in home.glob("prefect.db*"):
            leftover.unlink()
        with suppress(OSError), replacing(home / "prefect.db") as draft:
            shutil.copyfile(_blank_database(), draft)
    address = ["--host", LOOPBACK, "--port", str(port)]
    env = _NO_BLOCKS | {
        "PREFECT_HOME": str(home),
        "PREFECT_SERVER_API_AUTH_STRING": auth_string(workspace),
        "PREFECT_API_AUTH_STRING": auth_string(workspace),
        "PREFECT_SERVER_CORS_ALLOWED_ORIGINS": ",".join(f"http://{host}:{port}" for host in LOOPBACK_NAMES),
    }
    if lasting:
        name, module = "prefect", ["prefect", "server", "start"]
        env["PREFECT_UI_STATIC_DIRECTORY"] = str(home / "ui")
        env["PREFECT_API_URL"] = f"http://{LOOPBACK}:{port}/api"
    else:
        name = "prefect-temporary"
        module = [
            "uvicorn",
            "--factory",
            "oncoflow.service.prefect_internals:temporary_app",
            "--log-level",
            "error",
        ]
        # Else uvicorn imports from the workspace, where a user's file could shadow a library.
        module += ["--app-dir", str(home)]
    with started(workspace, name, [*module, *address], port=port, env=env) as server:
        yield server


def auth_string(workspace: Workspace) -> str:
    return f"{USER}:{password(workspace)}"


def wait_for_prefect(workspace: Workspace, server: Server) -> None:
    server.wait_until_healthy("/api/health")
    home = workspace.private / "prefect"
    if not (home / "ready").exists() and not _blank_database().exists() and (home / "prefect.db").exists():
        with (
            suppress(OSError, sqlite3.Error),
            replacing(_blank_database()) as draft,
            closing(sqlite3.connect(home / "prefect.db")) as unused,
        ):
            unused.execute("VACUUM INTO ?", [str(draft)])
    (home / "ready").touch()


def _blank_database() -> Path:
    """Prefect's migrations take longer than a small study, so new workspaces copy their outcome."""
    return user_cache_path("oncoflow") / f"prefect-{version('prefect')}.db"
