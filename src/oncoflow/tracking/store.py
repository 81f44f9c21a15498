"""Opening MLflow's store: SQLite in mlruns/, unless MLFLOW_TRACKING_URI names another."""

import logging
import os
from pathlib import Path

import mlflow
from filelock import FileLock
from mlflow import MlflowClient

from oncoflow.errors import InputError
from oncoflow.files import keep_private
from oncoflow.network import hide_passwords, settle_addresses
from oncoflow.tracking.database import prepare, sqlite_uri


class Store:
    """A workspace's MLflow store, made on first use, and mended if it has moved or MLflow is newer."""

    def __init__(self, folder: Path) -> None:
        logging.getLogger("mlflow").setLevel(logging.ERROR)
        os.environ.setdefault("MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR", "false")
        settle_addresses()
        self.artifacts = folder / "artifacts"
        own = sqlite_uri(folder / "mlflow.db")
        self.uri = os.environ.get("MLFLOW_TRACKING_URI") or own
        self.is_server = self.uri.startswith(("http://", "https://"))
        if self.uri == own or (folder / "mlflow.db").exists():
            keep_private(folder)
            with FileLock(folder / ".lock"):
                prepare(folder / "mlflow.db", self.artifacts)
        mlflow.set_tracking_uri(self.uri)
        # That call exports the address, which would pass for the user's choice in another workspace.
        if self.uri == own:
            os.environ.pop("MLFLOW_TRACKING_URI", None)
        try:
            self.client = MlflowClient(self.uri, self.uri)
        except Exception as error:
            # Each driver has errors of its own. They quote the address, and Prefect would store them.
            raise InputError(hide_passwords(f"MLflow cannot open {self.uri}: {error}")) from None

    def experiment(self, name: str) -> str:
        """The experiment's id. It is made if new, and restored if it was deleted in the UI."""
        found = self.client.get_experiment_by_name(name)
        if found is None:
            location = None if self.is_server else (self.artifacts / name).as_uri()
            return self.client.create_experiment(name, artifact_location=location)
        if found.lifecycle_stage != "active":
            self.client.restore_experiment(found.experiment_id)
        return found.experiment_id
