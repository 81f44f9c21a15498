"""A workspace loses none of the user's files and shows no patient data, whichever release made it."""

import os
import shutil
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from oncoflow import InputError
from oncoflow.files import file_hash
from oncoflow.pipeline.dvc_file import SHIPPED, refresh_stages
from oncoflow.pipeline.dvc_internals import cached_file
from oncoflow.pipeline.publishing import publish
from oncoflow.pipeline.workspace import Workspace
from tests.cohorts import write_study
from tests.workspaces import Site

RELEASED = Path(__file__).with_name("released_dvc.yaml").read_text()
ADDED = "  # Mine.\n  notes:\n    cmd: echo noted\n"
# What the release's evaluate stage left behind, without its cost.
IN_PLACE = """stages:
  evaluate:
    foreach: [one]
    do:
      cmd: mkdir results/one/tables && echo old | tee results/one/tables/trials.csv results/one/markers.csv
      outs: [results/one/tables, results/one/markers.csv]
"""


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def read(folder):
    files = (path for path in folder.rglob("[!.]*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_text() for path in files}


def open_to_all(root):
    """The files that any account can reach and read."""
    found = set()
    for folder, inner, files in os.walk(root):
        inner[:] = [name for name in inner if Path(folder, name).stat().st_mode & 0o001]
        found |= {Path(folder, name) for name in files if Path(folder, name).stat().st_mode & 0o004}
    return {path.relative_to(root).as_posix() for path in found}


def test_publishing_replaces_and_removes_only_what_a_run_wrote(tmp_path, capsys):
    results = tmp_path / "results"
    first = {
        "figures/roc.svg": "roc",
        "figures/gone.svg": "gone",
        "tables/edited.csv": "a",
        "tables/b.csv": "b",
    }
    publish(write(tmp_path / "first", first), results)
    mine = {"figures/copy of roc.svg": "roc", "figures/paper/1.svg": "x", "tables/edited.csv": "by me"}
    write(results, mine | {"figures/roc.svg": "retouched", "tables/new.csv": "mine first"})
    second = {"figures/roc.svg": "roc 2", "tables/b.csv": "b 2", "tables/new.csv": "new"}
    publish(write(tmp_path / "second", second), results)
    kept = {"figures/roc.kept-1.svg": "retouched", "tables/new.kept-1.csv": "mine first"}
    assert read(results) == mine | second | kept
    assert "kept as roc.kept-1.svg" in capsys.readouterr().err


@pytest.mark.slow
def test_dvc_repro_in_a_released_workspace_spares_the_users_files(tmp_path):
    site, results = Site(tmp_path), tmp_path / "results/one"
    site.configure({"one": write_study(tmp_path / "data")})
    Workspace.at(tmp_path)
    results.mkdir(parents=True)
    (tmp_path / "dvc.yaml").write_text(IN_PLACE)
    site.call("repro", program="dvc")
    (tmp_path / "dvc.yaml").write_text(RELEASED + ADDED)
    mine = {"figures/mine.svg": "mine", "tables/mine.csv": "mine"}
    write(results, mine)

    assert "Run `dvc repro` again" in site.call("repro", "register@one", program="dvc", fails=True)
    assert "noted" in site.call("repro", program="dvc")
    found = read(results)
    assert found.items() >= mine.items()
    assert found["markers.csv"] != "old\n"
    assert [name for name in found if "kept" in name or "trials" in name] == []


def test_a_refreshed_dvc_yaml_keeps_what_the_user_added(tmp_path):
    path = write(tmp_path, {"dvc.yaml": RELEASED + ADDED + "plots: [mine.csv]\n"}) / "dvc.yaml"
    assert refresh_stages(tmp_path)
    stages = YAML(typ="safe").load(SHIPPED)["stages"] | {"notes": {"cmd": "echo noted"}}
    assert YAML(typ="safe").load(path) == {"stages": stages, "plots": ["mine.csv"]}
    assert (tmp_path / "dvc.kept-1.yaml").read_text().startswith(RELEASED + ADDED)
    assert not refresh_stages(tmp_path)


@pytest.mark.parametrize("text", ["stages:\n  train:\n    cmd: python train.py\n", "plots: [a.csv]\n", ""])
def test_a_project_with_its_own_dvc_yaml_is_left_alone(tmp_path, text):
    write(tmp_path, {"dvc.yaml": text})
    with pytest.raises(InputError, match=f"is not oncoflow's.*oncoflow init {tmp_path}/oncoflow"):
        Workspace.create(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["dvc.yaml"]
    assert (tmp_path / "dvc.yaml").read_text() == text


def test_patient_data_are_closed_to_git_and_to_other_accounts(tmp_path):
    ours = ["mlruns/mlflow.db", "scores/one/a.csv", "stages/one/inputs/a.csv", "results/one/predictions.csv"]
    ours += [".dvc/cache/files/a", ".oncoflow/fits/a"]
    theirs = ["data/a.csv", "results/thesis/a.csv", "params.yaml"]
    write(tmp_path, dict.fromkeys(ours + theirs, "") | {".gitignore": "*.tmp"})
    subprocess.run(["chmod", "-R", "a+rX", tmp_path], check=True)
    Workspace.at(tmp_path)
    assert open_to_all(tmp_path) & {*ours, *theirs} == set(theirs)

    site = Site(tmp_path)
    site.call("init", program="git")
    site.call("add", "-A", program="git")
    taken = {".dvc/.gitignore", ".dvc/config", ".dvcignore", ".gitignore", "dvc.yaml", "params.yaml"}
    assert set(site.call("ls-files", program="git").split()) == taken

    chosen = (tmp_path / ".gitignore").read_text().replace("/results/\n", "")
    assert chosen.startswith("*.tmp\n")
    (tmp_path / ".gitignore").write_text(chosen)
    (tmp_path / "scores").chmod(0o750)
    Workspace.at(tmp_path)
    assert (tmp_path / ".gitignore").read_text() == chosen
    assert (tmp_path / "scores").stat().st_mode & 0o777 == 0o750


def test_a_command_writes_nothing_that_every_account_can_read(tmp_path):
    Site(tmp_path).call("-c", "umask 022; oncoflow init .", program="sh")
    assert (tmp_path / "params.yaml").exists()
    assert open_to_all(tmp_path) == set()


_OLDER_STORE = """
from alembic import command
from mlflow.store.db.utils import InitialBase, _get_alembic_config
from sqlalchemy import create_engine
from oncoflow.tracking.database import schema_revisions

InitialBase.metadata.create_all(create_engine("sqlite:///mlruns/mlflow.db"))
command.upgrade(_get_alembic_config("sqlite:///mlruns/mlflow.db"), schema_revisions()[3])
"""


def test_an_older_mlflow_schema_is_migrated_with_a_backup_and_a_newer_refused(tmp_path):
    def execute(sql):
        with closing(sqlite3.connect(tmp_path / "mlruns/mlflow.db")) as connection, connection:
            connection.execute(sql)

    site = Site(tmp_path)
    site.configure({"one": write_study(tmp_path / "data")})
    Workspace.at(tmp_path)
    site.call("-c", _OLDER_STORE, program="python")
    execute("INSERT INTO experiments (experiment_id, name, lifecycle_stage) VALUES (7, 'past', 'active')")
    before = shutil.copy(tmp_path / "mlruns/mlflow.db", tmp_path / "before.db")
    output = site.call("compare")
    assert "kept as mlflow.kept-1.db" in output
    assert "one has no runs yet" in output
    assert (tmp_path / "mlruns/mlflow.kept-1.db").read_bytes() == before.read_bytes()
    assert site.query("SELECT name FROM experiments WHERE experiment_id = 7") == [("past",)]

    execute("UPDATE alembic_version SET version_num = 'of the future'")
    assert "written by a newer MLflow" in site.call("compare", fails=True)


def test_what_both_dvc_and_mlflow_keep_lies_on_disk_once(site):
    site.configure({"one": write_study(site.root / "data")})
    site.call("run")
    (report,) = (site.root / "mlruns/artifacts").rglob("report.html")
    assert report.samefile(cached_file(site.root, file_hash(site.root / "results/one/report.html")))
