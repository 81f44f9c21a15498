"""Only the workspace's owner can use its servers, and no password is shown or stored."""

import os
import re
import shutil
import socket
from contextlib import ExitStack
from dataclasses import replace

import httpx
import pytest

from oncoflow.network import hide_passwords, settle_addresses
from tests.cohorts import write_study
from tests.workspaces import Site, wait_for

UP = ("up", "--prefect-port", 0, "--mlflow-port", 0)
EXPERIMENTS = "/api/2.0/mlflow/experiments/search?max_results=9"


@pytest.fixture
def proxy():
    """The address of a proxy that must never be called."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


def files_with(secret, folder):
    return {
        path.name for path in folder.rglob("*") if path.is_file() and secret.encode() in path.read_bytes()
    }


def test_the_servers_ask_for_the_password_and_commands_supply_it(tmp_path, proxy):
    site = Site(tmp_path / "at 100%")
    site.env = {key: value for key, value in site.env.items() if not key.lower().endswith("_proxy")}
    site.env["http_proxy"] = proxy
    site.configure({"one": write_study(site.root / "data")})
    with site.running(*UP) as up:
        said = "".join(up.stdout.readline() for _ in range(3))
        mlflow, prefect = re.findall(r"http://127\.0\.0\.1:\d+", said)
        assert f"Log in as oncoflow, with the password in {site.root}/.oncoflow/password" in said
        assert (site.root / ".oncoflow/password").stat().st_mode & 0o777 == 0o600
        for url in (mlflow + EXPERIMENTS, f"{prefect}/api/admin/version"):
            logins = (None, ("oncoflow", "mistyped"), site.login)
            assert [httpx.get(url, auth=login).status_code for login in logins] == [401, 401, 200]
        for origin, allowed in [("http://page.example", None), (prefect, prefect)]:
            reply = httpx.get(f"{prefect}/api/health", headers={"Origin": origin})
            assert reply.headers.get("access-control-allow-origin") == allowed

        with httpx.Client(base_url=f"{prefect}/api", auth=site.login, timeout=60) as api:
            deployment = wait_for(lambda: api.get("/deployments/name/run/one").json().get("id"))
            run = api.post(f"/deployments/{deployment}/create_flow_run", json={}).json()["id"]
            wait_for(lambda: api.get(f"/flow_runs/{run}").json()["end_time"])
            assert api.get(f"/flow_runs/{run}").json()["state_type"] == "COMPLETED"

            password = site.login[1]
            with_password = mlflow.replace("://", f"://oncoflow:{password}@")
            (site.root / "results/one/report.html").unlink()  # a run with nothing to do starts no flow
            said += replace(site, env=site.env | {"MLFLOW_TRACKING_URI": with_password}).call("run")
            assert f"({mlflow}/#/" in api.get("/artifacts/leaderboard-one/latest").json()["data"]
        assert "logistic" in replace(site, env=site.env | {"MLFLOW_TRACKING_URI": mlflow}).call("compare")
        assert not any(password in " ".join(process.cmdline()) for process in site.processes())
    assert password not in said
    assert files_with(password, site.root) == {"password"}


def test_a_server_that_refuses_the_login_is_explained(site, prefect_api):
    site.configure({"one": write_study(site.root / "data")})
    site.env["PREFECT_API_URL"] = re.sub(r":\w+@", ":mistyped@", prefect_api)
    output = site.call("run", fails=True)
    assert "Set PREFECT_API_AUTH_STRING" in output
    assert "mistyped" not in output


def test_a_database_password_is_not_shown(tmp_path):
    site = Site(tmp_path)
    site.configure({"one": write_study(tmp_path / "data")})
    site.env["MLFLOW_TRACKING_URI"] = "postgres://me:hunter2@127.0.0.1/misspelt-scheme"
    output = site.call("compare", fails=True)
    assert "MLflow cannot open postgres://me:***@" in output
    assert "hunter2" not in output
    assert not files_with("hunter2", tmp_path)


def test_passwords_with_odd_characters_are_hidden():
    assert hide_passwords("at mysql://me:p@ss/w:rd@db/x, see http://a:80/b") == (
        "at mysql://me:***@db/x, see http://a:80/b"
    )


@pytest.mark.parametrize(
    ("given", "direct"),
    [
        ({}, "127.0.0.1,localhost"),
        ({"NO_PROXY": ".lab,localhost"}, ".lab,localhost,127.0.0.1"),
        ({"no_proxy": "*"}, "*"),
    ],
)
def test_loopback_joins_the_hosts_that_bypass_a_proxy(monkeypatch, proxy, given, direct):
    monkeypatch.setattr(os, "environ", {"HTTP_PROXY": proxy} | given)
    settle_addresses()
    assert os.environ["no_proxy"] == direct


@pytest.mark.slow
def test_a_workspace_and_its_copy_keep_their_deployments_on_one_server(site, prefect_api, tmp_path):
    site.configure({"twin": write_study(site.root / "data")})
    site.call("init", ".")
    copy = replace(site, root=shutil.copytree(site.root, tmp_path / "copy"))

    def folders():
        found = httpx.post(f"{prefect_api}/deployments/filter", timeout=60).json()
        return sorted(each["parameters"]["folder"] for each in found if each["name"].startswith("twin"))

    with ExitStack() as stack:
        for each in (site, copy):
            stack.enter_context(each.running(*UP))
        wait_for(lambda: len(folders()) == 6)
        assert folders() == [str(copy.root)] * 3 + [str(site.root)] * 3
