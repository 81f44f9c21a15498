"""Opening MLflow's store: SQLite in mlruns/, unless MLFLOW_TRACKING_URI names another."""

import logging
import os
import sqlite3
from contextlib import closing
from pathlib import Path
from urllib.parse import quote

import mlflow
from filelock import FileLock
from mlflow import MlflowClient
from sqlalchemy import Engine, event

from oncoflow.files import replacing

# MLflow keeps absolute addresses in these columns, so a workspace that moves must rewrite them.
_ADDRESSES = {
    "experiments": "artifact_location",
    "runs": "artifact_uri",
    "logged_models": "artifact_location",
    "model_versions": "storage_location",
}


class Store:
    """A workspace's MLflow store, made on first use and mended if the workspace has moved."""

    def __init__(self, folder: Path) -> None:
        logging.getLogger("mlflow").setLevel(logging.ERROR)
        os.environ.setdefault("MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR", "false")
        self.artifacts = folder / "artifacts"
        own = _sqlite_uri(folder / "mlflow.db")
        self.uri = os.environ.get("MLFLOW_TRACKING_URI") or own
        self.is_server = self.uri.startswith(("http://", "https://"))
        if self.uri == own or (folder / "mlflow.db").exists():
            folder.mkdir(exist_ok=True)
            with FileLock(folder / ".lock"):
                _prepare(folder / "mlflow.db", self.artifacts.as_uri())
        mlflow.set_tracking_uri(self.uri)
        # That call exports the address, which would pass for the user's choice in another workspace.
        if self.uri == own:
            os.environ.pop("MLFLOW_TRACKING_URI", None)
        self.client = MlflowClient(self.uri, self.uri)

    def experiment(self, name: str) -> str:
        """The experiment's id. It is made if new, and restored if it was deleted in the UI."""
        found = self.client.get_experiment_by_name(name)
        if found is None:
            location = None if self.is_server else (self.artifacts / name).as_uri()
            return self.client.create_experiment(name, artifact_location=location)
        if found.lifecycle_stage != "active":
            self.client.restore_experiment(found.experiment_id)
        return found.experiment_id


def _sqlite_uri(database: Path) -> str:
    return f"sqlite:///{quote(database.as_posix())}"


def _create(database: Path) -> None:
    """Made under another name, since a crash among the migrations leaves a store that never opens."""

    def skip_syncing(connection: sqlite3.Connection, _: object) -> None:
        # Hundreds of migration steps would each wait for the disk. The draft is synced once, whole.
        connection.execute("PRAGMA synchronous = OFF")

    event.listen(Engine, "connect", skip_syncing)
    try:
        with replacing(database) as draft:
            MlflowClient(_sqlite_uri(draft)).search_experiments()
            with draft.open("rb+") as file:
                os.fsync(file.fileno())
    finally:
        event.remove(Engine, "connect", skip_syncing)


def _prepare(database: Path, artifacts: str) -> None:
    if not database.exists():
        _create(database)
    note = database.with_name("location.txt")
    before = note.read_text() if note.exists() else artifacts
    if before != artifacts:
        with closing(sqlite3.connect(database, timeout=30)) as connection, connection:
            for table, column in _ADDRESSES.items():
                connection.execute(
                    f"UPDATE {table} SET {column} = :now || substr({column}, length(:before) + 1) "
                    f"WHERE substr({column}, 1, length(:before)) = :before",
                    {"before": before + "/", "now": artifacts + "/"},
                )
    if before != artifacts or not note.exists():
        with replacing(note) as draft:
            draft.write_text(artifacts)
