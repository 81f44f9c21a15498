"""A registered model over HTTP, through MLflow's own scoring server."""

from collections.abc import Callable

from oncoflow.pipeline.servers import LOOPBACK, claim_port, started
from oncoflow.pipeline.workspace import Workspace


def serve_model(
    workspace: Workspace, study: str, *, which: str | int, port: int, on_ready: Callable[[int, str], None]
) -> None:
    """Serve until interrupted. `on_ready` is given the version and the address."""
    registry = workspace.registry(study)
    version, port = registry.version(which), claim_port(port, option="--port")
    module = ["mlflow", "models", "serve", "--model-uri", registry.uri(version), "--env-manager", "local"]
    module += ["--host", LOOPBACK, "--port", str(port)]
    with started(
        workspace, f"serve-{study}", module, port=port, env={"MLFLOW_TRACKING_URI": registry.store.uri}
    ) as server:
        server.wait_until_healthy("/ping")
        on_ready(int(version.version), f"{server.url}/invocations")
        server.process.wait()
        server.require_alive()
