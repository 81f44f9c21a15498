import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import httpx
import pandas as pd
import pytest

from oncoflow.service.servers import claim_port
from tests.cohorts import write_study
from tests.workspaces import wait_for

INITDB = shutil.which("initdb") or next(Path("/usr/lib/postgresql").glob("*/bin/initdb"), None)


def answers(url):
    with suppress(httpx.TransportError):
        return httpx.get(url).is_success
    return False


@contextmanager
def postgres():
    # PostgreSQL refuses to run as root.
    user = "postgres" if os.geteuid() == 0 else None
    port, control = claim_port(0), Path(INITDB).with_name("pg_ctl")
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def call(*command):
            subprocess.run(command, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)

        call(INITDB, "--auth=trust", "--username=oncoflow", "--no-sync", "data")
        call(control, "start", "-D", "data", "-l", "log", "-o", f"-h 127.0.0.1 -p {port} -k {folder} -F")
        try:
            yield f"postgresql+psycopg2://oncoflow@127.0.0.1:{port}/postgres"
        finally:
            call(control, "stop", "-D", "data", "-m", "immediate")


@pytest.mark.skipif(INITDB is None, reason="PostgreSQL is not installed")
def test_a_study_runs_against_an_mlflow_server_on_postgresql(site, tmp_path):
    site.configure({"one": write_study(site.root / "data")})
    port = claim_port(0)
    url = f"http://127.0.0.1:{port}"
    host = replace(site, root=tmp_path, env=site.env | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"})
    with postgres() as database:
        server = (
            "server",
            "--backend-store-uri",
            database,
            "--host",
            "127.0.0.1",
            "--port",
            port,
            "--workers",
            1,
        )
        with host.running(*server, program="mlflow"):
            wait_for(lambda: answers(f"{url}/health"))
            site.env["MLFLOW_TRACKING_URI"] = url
            site.call("run")
            site.call("promote", "one")
            site.call("predict", "one", "--layer", "a=data/a.csv", "--output", "scored.csv")
    assert pd.read_csv(site.root / "scored.csv")["predicted"].notna().sum() == 60
    assert not (site.root / "mlruns/mlflow.db").exists()
