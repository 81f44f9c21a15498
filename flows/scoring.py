"""The flow that scores whatever has arrived in a study's inbox."""

from prefect import flow, get_run_logger

from oncoflow.errors import InputError, some
from oncoflow.pipeline.workspace import Workspace


@flow(name="score", persist_result=False)
def score_study(folder: str, study: str) -> list[str]:
    """Gives the files written. The flow fails if a batch could not be read; the others are still scored."""
    from oncoflow.pipeline.inbox import score_inbox

    workspace = Workspace.at(folder)
    workspace.enter()
    with workspace.locked():
        written = [str(path) for path in score_inbox(workspace, study)]
    for path in written:
        get_run_logger().info("Wrote %s", path)
    if errors := [path for path in written if path.endswith(".error.txt")]:
        raise InputError(f"Some batches could not be read. The reasons are in {some(errors)}.")
    return written
