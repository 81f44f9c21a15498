import os
from pathlib import Path

import pytest
from hypothesis import settings

from oncoflow.telemetry import switch_off_telemetry

switch_off_telemetry()

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    """The folder of real cohorts. Tests that need it skip where it is absent."""
    folder = os.environ.get("ONCOFLOW_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("set ONCOFLOW_DATA to the folder of real cohorts")
    return Path(folder).resolve()
