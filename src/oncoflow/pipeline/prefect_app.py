"""What uvicorn serves as a temporary Prefect server: the API, without the UI and the schedules."""

import gc
from typing import Any


def create() -> Any:
    # Starting makes a million long-lived objects, which the collector would walk again and again.
    gc.set_threshold(1_000_000)
    from prefect.server.api.server import create_app

    return create_app(ephemeral=True)
