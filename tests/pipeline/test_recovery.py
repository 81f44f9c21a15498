import os
import random
import shutil
import subprocess
import time
from dataclasses import replace

import pandas as pd
import pytest

from tests.cohorts import write_study
from tests.workspaces import Site, wait_for

PREDICT = ("predict", "one", "--layer", "a=data/a.csv", "--output", "scored.csv")


def test_a_moved_workspace_scores_and_restores_from_cache_and_remote(site, tmp_path):
    site.configure({"one": write_study(site.root / "data")})
    site.call("init", ".")
    site.call("remote", "add", "--default", "backup", tmp_path / "remote", program="dvc")
    site.call("run")
    old, old_data = site.result("one", "leaderboard.csv"), (site.root / "data/a.csv").read_bytes()
    site.call(*PREDICT, "--version", 1)
    before = pd.read_csv(site.root / "scored.csv")
    (pd.read_csv(site.root / "data/a.csv", index_col=0) + 1).to_csv(site.root / "shifted.csv")
    shifted = site.call("predict", "one", "--layer=a=shifted.csv", "--output=other.csv", "--version=1")
    assert "This batch is shifted from the training cohort" in shifted
    assert before.loc[0, "batch_drift"] < 0.2

    moved = site.moved_to(tmp_path / "Études à 100% #1")
    moved.call(*PREDICT, "--version", 1)
    pd.testing.assert_frame_equal(pd.read_csv(moved.root / "scored.csv"), before)
    moved.configure({"one": write_study(moved.root / "data", seed=1)}, seed=5)
    moved.call("run")
    assert moved.aliases("one") == {"challenger": 2}
    assert not site.root.exists()

    moved.call("restore", before.loc[0, "training_run"], tmp_path / "from cache")
    restored = replace(moved, root=tmp_path / "from cache")
    restored.call("run")
    pd.testing.assert_frame_equal(restored.result("one", "leaderboard.csv"), old)

    shutil.rmtree(moved.root / ".dvc/cache")
    (tmp_path / "remote").rename(tmp_path / "unmounted")
    restore = ("restore", before.loc[0, "training_run"], tmp_path / "from remote")
    assert "Neither DVC's cache nor its remote" in moved.call(*restore, fails=True)
    assert not (tmp_path / "from remote").exists()
    (tmp_path / "unmounted").rename(tmp_path / "remote")
    (tmp_path / "from remote/.restoring/left by a killed try").mkdir(parents=True)
    moved.call(*restore)
    assert next((tmp_path / "from remote").rglob("a.csv")).read_bytes() == old_data


def in_service(root):
    """A workspace with a champion, and new data waiting. It starts its own Prefect server."""
    site = Site(root)
    site.configure({"one": write_study(root / "data")})
    site.call("run")
    site.call("promote", "one")
    site.configure({"one": write_study(root / "data", seed=1, models=["svm"], tuning={"trials": 3})})
    return site


def assert_recovers(site, expected):
    wait_for(lambda: not site.processes(), seconds=30)
    site.call(*PREDICT)
    site.call("run")
    pd.testing.assert_frame_equal(site.result("one"), expected, check_exact=True)
    assert site.aliases("one") == {"champion": 1, "challenger": 2}
    assert site.query("SELECT count(*) FROM model_versions") == [(2,)]
    assert site.query("SELECT name FROM runs WHERE status = 'RUNNING'") == []
    for table in ("flow_run", "task_run"):
        assert (
            site.query(
                f"SELECT name FROM {table} WHERE state_type = 'RUNNING'", ".oncoflow/prefect/prefect.db"
            )
            == []
        )


@pytest.mark.parametrize("kills", [1, pytest.param(20, marks=pytest.mark.slow)])
def test_a_killed_run_is_finished_by_the_next(tmp_path, kills):
    template = in_service(tmp_path / "template")

    def copy(name):
        return Site(shutil.copytree(template.root, tmp_path / name))

    undisturbed, start = copy("undisturbed"), time.monotonic()
    undisturbed.call("run")
    duration, moments = time.monotonic() - start, random.Random(0)
    for number in range(kills):
        site = copy(f"killed{number}")
        with site.running("run") as process:
            # One moment in each equal stretch of the run, its first quarter aside, which is start-up.
            time.sleep(duration * (0.25 + 0.7 * (number + moments.random()) / kills))
            process.kill()
        assert_recovers(site, undisturbed.result("one"))


@pytest.mark.slow
@pytest.mark.skipif(os.geteuid() != 0, reason="mounting a small disk needs root")
def test_a_run_that_filled_the_disk_is_finished_by_the_next(tmp_path):
    undisturbed, disk = in_service(tmp_path / "undisturbed"), tmp_path / "disk"
    disk.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=64m", "tmpfs", disk], check=True)
    try:
        site = Site(shutil.copytree(undisturbed.root, disk / "workspace"))
        undisturbed.call("run")
        with site.running("run") as process:
            assert "ingest@one: done" in process.stdout.readline()
            (disk / "ballast").write_bytes(bytes(shutil.disk_usage(disk).free - 100_000))
            output = process.stdout.read()
            assert process.wait() != 0
        assert "Traceback" not in output, output
        (disk / "ballast").unlink()
        assert_recovers(site, undisturbed.result("one"))
    finally:
        subprocess.run(["umount", "--lazy", disk], check=True)


def test_torn_dvc_files_are_mended(site):
    site.configure({"one": write_study(site.root / "data")})
    site.call("run")
    lock = (site.root / "dvc.lock").read_text()
    (site.root / "dvc.lock").write_text(lock[: lock.index("md5:", 400) + 2])
    (site.root / ".dvc/tmp/rwlock").write_text("")
    torn, output = (site.root / "dvc.lock").read_text(), site.call("run")
    assert "train@one: cached" in output
    assert "The old file is kept as dvc.kept-1.lock" in output
    assert (site.root / "dvc.kept-1.lock").read_text() == torn
    assert (site.root / "dvc.lock").read_text() == lock
