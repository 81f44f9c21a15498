"""The workspace's own MLflow server, behind MLflow's basic authentication."""

import secrets
from configparser import ConfigParser
from contextlib import AbstractContextManager

from oncoflow.network import LOOPBACK
from oncoflow.pipeline.workspace import Workspace
from oncoflow.service.servers import USER, Server, password, started
from oncoflow.tracking.database import sqlite_uri
from oncoflow.tracking.store import Store


def mlflow_server(workspace: Workspace, store: Store, port: int) -> AbstractContextManager[Server]:
    """The server, still starting."""
    accounts, settings = workspace.private / "mlflow-accounts.db", workspace.private / "mlflow-accounts.ini"
    # MLflow takes a password only for a new account, and the workspace's may have been changed.
    accounts.unlink(missing_ok=True)
    parser = ConfigParser()
    parser["mlflow"] = {
        "database_uri": sqlite_uri(accounts).replace("%", "%%"),
        "default_permission": "NO_PERMISSIONS",
        # Else each of a page's many requests pays for hashing the password.
        "auth_cache_ttl_seconds": "600",
    }
    with settings.open("w") as file:
        parser.write(file)
    # In the environment, since any account can read a command line.
    env = {
        "MLFLOW_BACKEND_STORE_URI": store.uri,
        "MLFLOW_ARTIFACTS_DESTINATION": str(store.artifacts),
        "MLFLOW_AUTH_CONFIG_PATH": str(settings),
        "MLFLOW_AUTH_ADMIN_USERNAME": USER,
        "MLFLOW_AUTH_ADMIN_PASSWORD": password(workspace),
        "MLFLOW_FLASK_SERVER_SECRET_KEY": secrets.token_hex(),
        # Its background jobs cost 2 GB and do nothing for us.
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
    }
    module = ["mlflow", "server", "--app-name", "basic-auth", "--workers", "1"]
    return started(
        workspace, "mlflow", [*module, "--host", LOOPBACK, "--port", str(port)], port=port, env=env
    )
