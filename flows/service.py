"""Starting everything that keeps a workspace in service."""

import os
import time
from collections.abc import Callable
from contextlib import ExitStack

from oncoflow.errors import InputError
from oncoflow.pipeline.workspace import Workspace
from oncoflow.service import servers
from oncoflow.service.prefect_server import auth_string, prefect_server, wait_for_prefect


def keep_up(
    workspace: Workspace, *, prefect_port: int, mlflow_port: int, on_ready: Callable[[dict[str, str]], None]
) -> None:
    """Run Prefect, MLflow's UI and the schedules until interrupted.

    A server that PREFECT_API_URL or MLFLOW_TRACKING_URI names is used instead of starting one.
    """
    from oncoflow.flows.schedules import deployments
    from oncoflow.service.mlflow_server import mlflow_server
    from oncoflow.tracking.store import Store

    if running := servers.running_servers(workspace):
        raise InputError(f"This workspace is up already, with MLflow at {running['mlflow']}.")
    deployments(workspace)
    store, api = Store(workspace.mlruns), os.environ.get("PREFECT_API_URL")
    with ExitStack() as stack:
        prefect = mlflow = None
        if not api:
            port = servers.claim_port(prefect_port, option="--prefect-port")
            prefect = stack.enter_context(prefect_server(workspace, port, lasting=True))
            api = f"{prefect.url}/api"
        if not store.is_server:
            port = servers.claim_port(mlflow_port, option="--mlflow-port")
            mlflow = stack.enter_context(mlflow_server(workspace, store, port))
        # Prefect's runner makes a folder of a fixed name there, which in /tmp would lock out other users.
        (scratch := workspace.private / "tmp").mkdir(exist_ok=True)
        env = {"PREFECT_API_URL": api, "TMPDIR": str(scratch)}
        if prefect:
            wait_for_prefect(workspace, prefect)
            env["PREFECT_API_AUTH_STRING"] = auth_string(workspace)
        # On the user's server, another workspace may have a study of the same name.
        suffix = "" if prefect else f"-{workspace.key}"
        runner = stack.enter_context(
            servers.started(workspace, "schedules", ["oncoflow.flows.schedules", suffix], env=env)
        )
        if mlflow:
            mlflow.wait_until_healthy("/health")
        addresses = {"prefect": api, "mlflow": mlflow.url if mlflow else store.uri}
        own = [server.port for server in (prefect, mlflow) if server and server.port]
        stack.enter_context(servers.announced(workspace, addresses, own))
        on_ready(addresses)
        while True:
            for server in filter(None, [prefect, mlflow, runner]):
                server.require_alive()
            time.sleep(1)
