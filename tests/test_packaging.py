import subprocess
import sys
import venv
from pathlib import Path

import pytest
from ruamel.yaml import YAML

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
    assert len(list(site.root.glob("results/*/report.html"))) == 3
