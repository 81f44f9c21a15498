import re
import signal
import time

import httpx
import pandas as pd

from tests.cohorts import edit, write_study
from tests.workspaces import Site, wait_for

SET_ALIAS = "/api/2.0/mlflow/registered-models/alias"


def test_a_workspace_in_service(tmp_path):
    """Schedules fire, and the champion follows the gates, a rollback and the MLflow UI."""
    site = Site(tmp_path / "workspace")

    def deliver(twins=False, **settings):
        # The extra fields are seconds, which spares the test a minute for each step.
        every = "* * * * * */10"
        unattended = {"promotion": {"automatic": True}, "schedule": every}
        study = write_study(
            site.root / "data" / str(settings["samples"]), layers=("a", "b"), **unattended, **settings
        )
        edit(
            site.root / "data" / str(settings["samples"]) / "b.csv",
            lambda table: table + table.to_numpy()[::-1] * 0.45,
        )
        if twins:
            edit(
                site.root / "data" / str(settings["samples"]) / "b.csv",
                lambda table: table.iloc[[*range(len(table) - 1), -3]].set_axis(table.index),
            )
        site.configure({"one": study | {"scoring": {"inbox": "inbox", "schedule": "0 0 1 1 *"}}})

    def ruling_on(version):
        return wait_for(lambda: site.version_tags("one", version).get("promotion"))

    deliver(samples=100, feature_sets={"weak": ["b"]}, effect=2)
    with site.running("up", "--prefect-port", 0, "--mlflow-port", 0) as up:
        mlflow, prefect = (re.search(r"http://127\.0\.0\.1:\d+", up.stdout.readline())[0] for _ in range(2))
        assert ruling_on(1) == "promoted"
        deliver(samples=120, feature_sets={"strong": ["a"]}, effect=2)
        assert ruling_on(2) == "promoted"
        assert "cross-validated" in site.version_tags("one", 2)["promotion_reasons"]
        deliver(samples=140, twins=True, feature_sets={"weak": ["b"]}, effect=2)
        assert ruling_on(3) == "refused"
        assert site.aliases("one") == {"challenger": 3, "champion": 2}

        def ask(path, body=None):
            """Prefect answers 503 while its database is busy, and expects to be asked again."""
            method, address = "GET" if body is None else "POST", f"{prefect}/api/{path}"
            while (
                answer := httpx.request(method, address, json=body, auth=site.login, timeout=60)
            ).status_code == 503:
                time.sleep(0.2)
            return answer.raise_for_status().json()

        def found(kind, **wanted):
            return ask(f"{kind}/filter", {kind: wanted})

        refused = wait_for(lambda: found("flow_runs", state={"name": {"any_": ["Refused"]}}))[0]
        assert refused["state"]["message"].startswith("Version 3 of one was refused. Failed: the audit")
        assert "Failed: AUC" in site.version_tags("one", 3)["promotion_reasons"]
        assert any(
            "train@one" in bar["description"] for bar in found("artifacts", type={"any_": ["progress"]})
        )

        assert "Version 1 is the champion" in site.call("rollback", "one")
        httpx.post(
            mlflow + SET_ALIAS, json={"name": "one", "alias": "champion", "version": "3"}, auth=site.login
        ).raise_for_status()

        (site.root / "inbox").mkdir()
        (site.root / "data/100/b.csv").rename(site.root / "inbox/b.csv")
        (site.root / "inbox/b.broken.csv").write_text("nothing,useful\n")
        scoring = ask("deployments/name/score/one")["id"]

        def score_inbox():
            run = ask(f"deployments/{scoring}/create_flow_run", {})["id"]
            wait_for(lambda: ask(f"flow_runs/{run}")["state_type"] in ("COMPLETED", "FAILED"))
            return {path.name: path.stat().st_mtime_ns for path in site.root.glob("scores/one/*")}

        written = wait_for(score_inbox)
        assert score_inbox() == written
        assert sorted(name.rpartition(".")[2] for name in written) == ["csv", "txt"]
        scores = pd.read_csv(next(site.root.glob("scores/one/*.csv")))
        assert (len(scores), set(scores["model_version"])) == (100, {3})

        leaderboard = ask("artifacts/leaderboard-one/latest")["data"]
        assert "|logistic|" in leaderboard
        assert "**Audit warning:**" in leaderboard
        assert f"{mlflow}/#/experiments/" in leaderboard
        up.send_signal(signal.SIGINT)
        assert up.wait(60) == 0
    assert site.query("SELECT count(*) FROM model_versions") == [(3,)]
    assert site.aliases("one")["champion"] == 3
    wait_for(lambda: not site.processes(), seconds=30)


_REGISTER_THE_LOSER = """
import mlflow
mlflow.set_tracking_uri("sqlite:///mlruns/mlflow.db")
loser = mlflow.search_logged_models(["1"], "name = 'logistic-weak'", output_format="list")[0]
mlflow.register_model(loser.model_uri, "one")
"""


def test_a_gate_set_decides_and_force_is_recorded(site):
    study = write_study(
        site.root / "data",
        samples=160,
        layers=("a", "b"),
        effect=2,
        feature_sets={"strong": ["a"], "weak": ["b"]},
    )
    edit(site.root / "data/b.csv", lambda table: table + table.to_numpy()[::-1] * 0.7)
    edit(site.root / "data/samples.csv", lambda sheet: sheet.assign(set=["gate"] * 60 + ["train"] * 100))
    study["samples"]["split"] = "set"
    site.configure({"one": study})
    site.call("run")
    assert site.result("one")["sample"].min() == "s060"
    site.call("promote", "one")
    site.call("-c", _REGISTER_THE_LOSER, program="python")
    assert re.search(
        r"Failed: AUC .* on 60 gate samples", site.call("promote", "one", "--version", 2, fails=True)
    )
    assert site.aliases("one")["champion"] == 1
    site.call("promote", "one", "--version", 2, "--force")
    assert (site.aliases("one")["champion"], site.version_tags("one", 2)["promotion"]) == (2, "forced")
