"""The flow that scores whatever has arrived in a study's inbox."""

from prefect import flow, get_run_logger

from oncoflow.errors import InputError
from oncoflow.pipeline.workspace import Workspace

_REASONS_IN_STATE = 5


@flow(name="score", persist_result=False)
def score_study(folder: str, study: str) -> list[str]:
    """Gives the scores written. The flow fails for as long as the inbox holds a batch that was not scored."""
    from oncoflow.service.inbox import score_inbox

    workspace, logger = Workspace.at(folder), get_run_logger()
    workspace.enter()
    with workspace.locked():
        tick = score_inbox(workspace, study)
    for path in tick.written:
        logger.info("Wrote %s", path)
    for name in tick.waiting:
        logger.info("%s waits: it is still arriving.", name)
    reasons = [f"{name} is not scored: {reason}" for name, reason in tick.failed.items()]
    for reason in reasons:
        logger.error("%s", reason)
    if reasons:
        raise InputError("\n".join(reasons[:_REASONS_IN_STATE]))
    return [str(path) for path in tick.written]
