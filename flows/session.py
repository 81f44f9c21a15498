"""What a flow needs when it is typed rather than scheduled: the workspace to itself, and a Prefect API.

Prefect reads its settings on import, so nothing here imports it early.
"""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from http import HTTPStatus

from oncoflow.errors import InputError
from oncoflow.pipeline.workspace import Workspace
from oncoflow.service.prefect_internals import flush
from oncoflow.service.prefect_server import auth_string, prefect_server, wait_for_prefect
from oncoflow.service.servers import claim_port, is_own, running_servers


@contextmanager
def session(
    workspace: Workspace,
    *,
    on_wait: Callable[[], None] = lambda: None,
    meanwhile: Callable[[], object] = lambda: None,
) -> Iterator[None]:
    """Flows in this block use PREFECT_API_URL, else the server of `oncoflow up`, else a temporary one.

    `meanwhile` is called while a temporary server starts, which keeps only one core busy.
    """
    workspace.enter()
    with workspace.locked(on_wait), ExitStack() as stack:
        api, server = os.environ.get("PREFECT_API_URL") or running_servers(workspace).get("prefect"), None
        if not api:
            server = stack.enter_context(prefect_server(workspace, claim_port(0), lasting=False))
            api = f"{server.url}/api"
            meanwhile()
        # Imported while the server starts.
        from prefect import tags
        from prefect.settings import temporary_settings

        if server:
            wait_for_prefect(workspace, server)
        is_ours = server or is_own(workspace, api)
        login = auth_string(workspace) if is_ours else os.environ.get("PREFECT_API_AUTH_STRING")
        stack.enter_context(
            temporary_settings({"api.url": api} | ({"api.auth_string": login} if login else {}))
        )
        stack.push(lambda failure, *_: None if failure else workspace.open_session.unlink())
        stack.callback(flush)
        # A typed run starts only once it holds the lock, so any other that seems alive is not.
        close_dead_runs(f"typed:{workspace.key}")
        workspace.open_session.touch()
        with tags(f"typed:{workspace.key}"):
            yield


def close_dead_runs(tag: str) -> None:
    """Mark as crashed the flow and task runs with this tag that a killed process left unfinished."""
    from prefect import get_client
    from prefect.client.schemas.filters import FlowRunFilter, TaskRunFilter
    from prefect.exceptions import PrefectHTTPStatusError
    from prefect.states import Crashed

    unfinished = {"type": {"any_": ["RUNNING", "PENDING", "CANCELLING"]}}
    with get_client(sync_client=True) as client:
        if error := client.api_healthcheck():
            raise InputError(
                f"Prefect does not answer at {client.api_url} ({error}). Start it, or unset PREFECT_API_URL."
            )
        try:
            runs = client.read_flow_runs(
                flow_run_filter=FlowRunFilter(tags={"all_": [tag]}, state=unfinished)
            )
        except PrefectHTTPStatusError as error:
            if error.response.status_code != HTTPStatus.UNAUTHORIZED:
                raise
            raise InputError(
                f"Prefect at {client.api_url} refuses the login. "
                "Set PREFECT_API_AUTH_STRING to its USER:PASSWORD."
            ) from None
        state = Crashed(message="Its process was killed.")
        for run in runs:
            of_run = TaskRunFilter(flow_run_id={"any_": [run.id]}, state=unfinished)
            for task_run in client.read_task_runs(task_run_filter=of_run):
                client.set_task_run_state(task_run.id, state, force=True)
            client.set_flow_run_state(run.id, state, force=True)
