import subprocess
import sys
import venv
from importlib.metadata import version
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from ruamel.yaml import YAML

from oncoflow.pipeline.dvc_file import SHIPPED
from tests.workspaces import Site

ROOT = Path(__file__).parents[1]


def test_the_image_copies_only_what_exists_and_is_let_through():
    lines = [line.split() for line in (ROOT / "Dockerfile").read_text().splitlines()]
    sources = {source for line in lines if line[:1] == ["COPY"] for source in line[1:-1]}
    assert sources == {line[1:] for line in (ROOT / ".dockerignore").read_text().split() if line[0] == "!"}
    assert all((ROOT / source).exists() for source in sources)
    assert ["USER", "oncoflow"] in lines


def test_compose_publishes_on_loopback_only():
    services = YAML(typ="safe").load(ROOT / "compose.yaml")["services"]
    ports = [port for service in services.values() for port in service.get("ports", [])]
    assert ports == ["127.0.0.1:5000:5000", "127.0.0.1:4200:4200"]


def test_compose_reaps_processes_keeps_local_time_and_asks_for_a_password():
    services = YAML(typ="safe").load(ROOT / "compose.yaml")["services"]
    ours = {name: service for name, service in services.items() if "build" in service}
    assert [name for name, service in ours.items() if service["init"]] == ["mlflow", "prefect", "worker"]
    mlflow, prefect, worker = (service["environment"] for service in ours.values())
    assert "TZ" in worker
    assert prefect["PREFECT_SERVER_API_AUTH_STRING"] == worker["PREFECT_API_AUTH_STRING"]
    assert mlflow["MLFLOW_AUTH_ADMIN_PASSWORD"] == worker["MLFLOW_TRACKING_PASSWORD"]
    # Links are made from the worker's address for MLflow, so a browser must find it too.
    link = urlsplit(worker["MLFLOW_TRACKING_URI"])
    assert link.hostname.endswith(".localhost")
    assert link.hostname in ours["mlflow"]["networks"]["default"]["aliases"]
    assert link.netloc in mlflow["MLFLOW_SERVER_ALLOWED_HOSTS"].split(",")


def test_the_stages_ship_as_a_plain_file_equal_to_dvc_yaml():
    assert not SHIPPED.is_symlink()
    assert SHIPPED.read_text() == (ROOT / "dvc.yaml").read_text()


def test_the_platforms_are_named_up_front(tmp_path):
    site = Site(tmp_path)
    assert "Linux" in site.call("--help")
    on_windows = "import platform, oncoflow.cli; platform.system = lambda: 'Windows'; oncoflow.cli.main()"
    assert "needs WSL" in site.call("-c", on_windows, "init", ".", program="python", fails=True)


@pytest.mark.parametrize(
    ("package", "release", "module"),
    [
        ("dvc", "3.68", "pipeline/dvc_internals.py"),
        ("mlflow", "3.19", "tracking/database.py"),
        ("prefect", "3.10", "service/prefect_internals.py"),
    ],
)
def test_private_parts_were_checked_against_the_installed_release(package, release, module):
    assert version(package).startswith(f"{release}."), (
        f"{module} uses private parts of {package} {release}, and {version(package)} is installed. "
        "Check it against the new source, then change this test and the bound in pyproject.toml."
    )


@pytest.mark.slow
@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_the_demo_runs_from_a_new_environment(tmp_path, origin):
    source = f"git+{ROOT.as_uri()}"
    if origin == "wheel":
        subprocess.run([sys.executable, "-m", "build", "--outdir", tmp_path, ROOT], check=True)
        source = next(tmp_path.glob("*.whl"))
    venv.create(tmp_path / "env", with_pip=True)
    subprocess.run(
        [tmp_path / "env/bin/pip", "install", "--constraint", ROOT / "constraints.txt", source], check=True
    )
    command, site = tmp_path / "env/bin/oncoflow", Site(tmp_path)
    site.call("init", "demo", "--demo", program=command)
    site.root /= "demo"
    site.call("run", program=command)
    assert len(list(site.root.glob("results/*/report.html"))) == 4
