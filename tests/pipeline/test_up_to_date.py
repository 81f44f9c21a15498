import os
import shutil
from contextlib import contextmanager

import pytest

from oncoflow.pipeline import plan
from oncoflow.pipeline.up_to_date import finish_if_up_to_date
from oncoflow.pipeline.workspace import Workspace
from tests.cohorts import write_study
from tests.workspaces import Site, clean_environment

# DVC itself calls something deprecated.
pytestmark = pytest.mark.filterwarnings("ignore:_NoneStep:DeprecationWarning")

RUN_AND_LIST_IMPORTS = """
import sys
from oncoflow.cli import app
app(["run"], standalone_mode=False)
print("imported:", *sorted({"prefect", "mlflow", "pandas"} & sys.modules.keys()), end=".")
"""


@pytest.fixture(scope="module")
def trained(tmp_path_factory, prefect_api):
    site = Site(tmp_path_factory.mktemp("trained"), clean_environment() | {"PREFECT_API_URL": prefect_api})
    site.configure({"one": write_study(site.root / "data", evaluation={"folds": 3})}, seed=0)
    site.call("run")
    return site


@pytest.fixture
def is_up_to_date(trained, monkeypatch):
    monkeypatch.chdir(trained.root)
    monkeypatch.setenv("DVC_SITE_CACHE_DIR", str(trained.root / ".oncoflow/dvc"))
    return lambda: finish_if_up_to_date(Workspace.at(trained.root), ["one"])


@contextmanager
def edited(path, old, new):
    before = path.read_bytes()
    assert old in before
    path.chmod(0o600)
    path.write_bytes(before.replace(old, new, 1))
    yield
    path.write_bytes(before)


def test_a_run_with_nothing_to_do_imports_no_heavy_library(trained):
    output = trained.call("-c", RUN_AND_LIST_IMPORTS, program="python")
    assert "train@one: cached" in output
    assert "logistic on a is version 1, the challenger" in output
    assert output.endswith("imported:.")


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [
        ("params.yaml", b"seed: 0", b"seed: 1"),
        ("params.yaml", b"data/a.csv", b"data/gone.csv"),
        ("results/one/leaderboard.csv", b"logistic", b"mine"),
        ("results/one/figures/curves_calibration.svg", b"<svg", b"<svg "),
        ("stages/one/summary/summary.json", b"logistic", b"mine"),
        ("dvc.lock", b"md5: ", b"md5: a"),
    ],
)
def test_no_change_passes_for_nothing_to_do(trained, is_up_to_date, file, old, new):
    with edited(trained.root / file, old, new):
        assert not is_up_to_date()
    assert is_up_to_date()


def test_nor_do_new_data_of_the_same_size_and_date_new_code_or_a_killed_run(
    trained, is_up_to_date, monkeypatch
):
    data = trained.root / "data/a.csv"
    status = data.stat()
    with edited(data, b",10.", b",11."):
        os.utime(data, ns=(status.st_atime_ns, status.st_mtime_ns))
        assert not is_up_to_date()
    with monkeypatch.context() as patch:
        patch.setattr(plan, "code_version", lambda step: "another")
        assert not is_up_to_date()
    (marker := Workspace(trained.root).open_session).touch()
    assert not is_up_to_date()
    marker.unlink()
    assert is_up_to_date()


def test_it_still_registers_and_pushes(trained, tmp_path):
    trained.call("remote", "add", "--default", "backup", tmp_path / "remote", program="dvc")
    shutil.rmtree(trained.root / "mlruns")
    assert "prefect" not in trained.call("-c", RUN_AND_LIST_IMPORTS, program="python")
    assert trained.aliases("one") == {"challenger": 1}
    assert any((tmp_path / "remote").rglob("*.dir"))
