import re
import shutil
import signal
from dataclasses import replace

import httpx
import pandas as pd

from tests.cohorts import edit, write_study
from tests.workspaces import Site, clean_environment, wait_for


def computed(output):
    return set(re.findall(r"^((?!register)\S+): done$", output, re.MULTILINE))


def test_only_what_a_change_touches_runs_again(site, prefect_api):
    one, two = write_study(site.root / "data/one"), write_study(site.root / "data/two", classes=3)
    site.configure({"one": one, "two": two})
    assert len(computed(site.call("run"))) == 8
    first = site.result("one")
    assert list(first.columns) == [
        "sample",
        "model",
        "feature_set",
        "repeat",
        "fold",
        "label",
        "predicted",
        "p_normal",
        "p_tumour",
    ]
    assert site.result("one", "leaderboard.csv").loc[0, "auc"] > 0.8
    assert site.result("one", "markers.csv").loc[0, "marker"] in ("f00", "f01", "f02")
    assert "could not be drawn" not in (site.root / "results/two/report.html").read_text()
    mine = [site.root / "results/one" / folder / "my own.svg" for folder in ("", "figures", "tables")]
    for path in mine:
        path.write_text("mine")

    site.configure({"one": one | {"models": ["svm"], "tuning": {"trials": 3}}, "two": two})
    assert computed(site.call("run")) == {"train@one", "evaluate@one"}
    assert (site.aliases("one"), site.aliases("two")) == ({"challenger": 2}, {"challenger": 1})

    site.configure({"one": one, "two": two})
    assert computed(site.call("run")) == set()
    assert site.aliases("one") == {"challenger": 1}
    assert site.query("SELECT count(*) FROM model_versions") == [(3,)]
    pd.testing.assert_frame_equal(site.result("one"), first)
    assert [path.read_text() for path in mine] == ["mine"] * 3
    assert not (site.root / "results/one/tables/trials.csv").exists()

    compared = site.call("compare", "one")
    assert re.search(r"logistic .* 1 challenger", compared)
    assert "svm" in compared
    keys = {key for (key,) in site.query("SELECT key FROM metrics")}
    assert {"auc", "auc_low", "balanced_accuracy", "corrected_auc", "tuning_loss.a.features"} <= keys
    assert len(list(site.root.glob("mlruns/artifacts/one/*/artifacts/roc.svg"))) == 3
    states = {run["state_name"] for run in httpx.post(f"{prefect_api}/task_runs/filter").json()}
    assert {"Completed", "Cached"} <= states


def test_dvc_repro_and_the_flow_write_the_same_lock_file(site, tmp_path):
    site.configure({"one": write_study(site.root / "data/one", tuning={"trials": 3})})
    site.call("init", ".")
    (site.root / "results/one/figures").mkdir(parents=True)
    (site.root / "results/one/figures/mine.svg").write_text("mine")
    twin = replace(site, root=shutil.copytree(site.root, tmp_path / "twin"))
    site.call("run")
    twin.call("repro", program="dvc")
    assert (twin.root / "dvc.lock").read_text() == (site.root / "dvc.lock").read_text()
    assert twin.aliases("one") == {"challenger": 1}
    assert (twin.root / "results/one/figures/mine.svg").read_text() == "mine"
    assert (twin.root / "results/one/report.html").read_text() == (
        site.root / "results/one/report.html"
    ).read_text()


def test_a_failed_study_fails_the_command_and_spares_the_others(site, prefect_api):
    good, bad = write_study(site.root / "data/good"), write_study(site.root / "data/bad")
    edit(
        site.root / "data/bad/samples.csv", lambda sheet: sheet.assign(label=["normal"] * 58 + ["tumour"] * 2)
    )
    site.configure({"bad": bad, "good": good})
    output = site.call("run", fails=True)
    assert output.splitlines()[-1].startswith(
        "Error: features@bad failed: Class 'tumour' has 2 training patients"
    )
    assert site.aliases("good") == {"challenger": 1}
    latest = httpx.post(
        f"{prefect_api}/flow_runs/filter", json={"sort": "START_TIME_DESC", "limit": 1}
    ).json()
    assert latest[0]["state_type"] == "FAILED"

    checked = site.call("check", fails=True)
    assert "good: 60 samples of 60 patients" in checked
    assert "bad: Class 'tumour' has 2" in checked


def test_slips_are_explained_before_anything_starts(tmp_path):
    site = Site(tmp_path)
    assert "oncoflow init" in site.call("run", fails=True)
    site.call("init", ".")
    assert "no studies yet" in site.call("run", fails=True)
    site.configure({"one": write_study(tmp_path / "data", modles=["svm"])})
    assert "Did you mean 'models'" in site.call("run", fails=True)
    assert "Did you mean 'one'" in site.call("run", "ones", fails=True)


def test_help_and_import_load_no_heavy_library(tmp_path):
    probe = "import sys, oncoflow.cli, oncoflow.config.study; print(*sys.modules)"
    loaded = set(Site(tmp_path).call("-c", probe, program="python").split())
    assert loaded.isdisjoint({"torch", "prefect", "dvc", "mlflow", "pandas", "numpy", "sklearn"})


def test_a_new_workspace_starts_from_a_blank_database_and_stops_quietly(tmp_path):
    """With its own Prefect server and workers, which must not import the user's files."""
    first, second = (
        Site(tmp_path / name, clean_environment() | {"XDG_CACHE_HOME": str(tmp_path / "cache")})
        for name in ("first", "second")
    )
    first.configure({"one": write_study(first.root / "data")})
    for library in ("optuna", "redis"):
        (first.root / f"{library}.py").write_text("raise SystemExit")
    first.call("run")
    blank_mlflow, blank = sorted((tmp_path / "cache" / "oncoflow").iterdir())
    assert first.query("SELECT count(*) FROM experiments", blank_mlflow) == [(0,)]
    assert first.query("SELECT count(*) FROM flow_run", blank) == [(0,)]
    first.query("CREATE TABLE copied (mark)", blank)

    second.configure({"one": write_study(second.root / "data", evaluation={"permutations": 500})})
    with second.running("run") as run:
        assert "features@one: done" in next(line for line in run.stdout if "features" in line)
        run.send_signal(signal.SIGINT)
        assert run.stdout.read().strip() in ("", "train@one: failed")
    assert second.query("SELECT * FROM copied", ".oncoflow/prefect/prefect.db") == []
    wait_for(lambda: not second.processes(), seconds=30)
