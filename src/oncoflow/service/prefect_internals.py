"""Every use of Prefect's private parts. Prefect reads its settings on import, so nothing imports it early."""

import gc
from contextlib import AbstractContextManager
from typing import Any


def temporary_app() -> Any:
    """What uvicorn serves as a temporary server: the API, without the UI and the schedules."""
    # Starting makes a million long-lived objects, which the collector would walk again and again.
    gc.set_threshold(1_000_000)
    from prefect.server.api.server import create_app

    return create_app(ephemeral=True)


def untagged() -> AbstractContextManager:
    """Keeps a flow's tags from its tasks. Each would ask the server for their slots, and often retry."""
    from prefect.context import TagsContext

    return TagsContext()


def flush() -> None:
    """Send the last logs and task records while the server is still there."""
    from prefect.events.worker import EventsWorker
    from prefect.logging.handlers import APILogWorker

    APILogWorker.drain_all()
    EventsWorker.drain_all()
