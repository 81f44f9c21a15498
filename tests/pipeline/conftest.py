import pytest

from oncoflow.pipeline.workspace import Workspace
from oncoflow.service.prefect_server import auth_string, prefect_server, wait_for_prefect
from oncoflow.service.servers import claim_port
from tests.workspaces import Site, clean_environment


@pytest.fixture(scope="session")
def prefect_api(tmp_path_factory):
    """One real Prefect server, which spares each command the start of its own. The address logs in."""
    workspace = Workspace.create(tmp_path_factory.mktemp("prefect"))
    with prefect_server(workspace, claim_port(0), lasting=False) as server:
        wait_for_prefect(workspace, server)
        yield f"http://{auth_string(workspace)}@127.0.0.1:{server.port}/api"


@pytest.fixture
def site(tmp_path, prefect_api):
    return Site(tmp_path / "workspace", clean_environment() | {"PREFECT_API_URL": prefect_api})
