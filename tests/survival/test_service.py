"""A study of survival in a real workspace. The stages run in this process, without Prefect."""

import shutil

import mlflow
import pandas as pd
import pytest

from oncoflow import load_model
from oncoflow.pipeline.stages import STAGES
from oncoflow.pipeline.workspace import Workspace
from oncoflow.service import inbox
from oncoflow.service.predicting import Predictor
from oncoflow.service.promotion import promote
from oncoflow.tracking.history import History
from oncoflow.tracking.runs import model_id
from tests.pipeline.in_process import run_stages
from tests.survival.updates import HORIZONS, OUTCOME, patients, reversed_events

pytestmark = pytest.mark.filterwarnings("ignore:::mlflow.*")

FIRST, LATER = patients(150), patients(180, later=12)
INGESTED = ("plan", "ingest")
RESULTS = ["risk", "risk_group", "survival_12", "survival_36"]


def deliver(root, rows, stages=STAGES, **settings):
    rows[OUTCOME].to_csv(root / "samples.csv")
    rows.drop(columns=OUTCOME).to_csv(root / "a.csv")
    columns = {"id": "sample", "time": "months", "event": "vital_status", "horizons": HORIZONS}
    study = {
        "samples": {"path": "samples.csv", **columns},
        "layers": {"a": {"kind": "table", "path": "a.csv"}},
        "models": ["cox"],
        "tuning": {"trials": 0},
        "evaluation": {"repeats": 1},
        "scoring": {"inbox": "inbox"},
    }
    return run_stages(root, study | settings, stages)


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    """Version 1 is the champion. Version 2 has its events reversed, and version 3 longer follow-up."""
    root = tmp_path_factory.mktemp("prognosis")
    assert promote(deliver(root, FIRST), "one").decision == "promoted"
    deliver(root, reversed_events(FIRST))
    deliver(root, LATER)
    return root


@pytest.fixture
def workspace(template, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(template, tmp_path / "workspace"))
    return Workspace.at()


def test_longer_follow_up_is_promoted_and_can_be_rolled_back(workspace):
    ruling = promote(workspace, "one", unattended=True)
    assert (ruling.version, ruling.decision) == (3, "promoted"), ruling.reasons
    for finding in ("were followed for longer", "C-index 0.", "Brier score 0.", "30 new patients"):
        assert finding in " ".join(ruling.reasons)
    assert History(workspace.registry("one")).roll_back() == (3, 1)
    assert promote(workspace, "one", unattended=True).decision == "set aside"


def test_reversed_events_are_refused_and_mended_data_pass_after_force(workspace):
    deliver(workspace.root, reversed_events(FIRST), INGESTED, promotion={"min_auc_low": 0})
    ruling = promote(workspace, "one", which=2)
    assert ruling.decision == "refused"
    assert "Check the coding of events" in ruling.reasons[0]
    promote(workspace, "one", which=2, force=True)
    deliver(workspace.root, LATER, INGESTED)
    ruling = promote(workspace, "one", which=3)
    assert ruling.decision == "promoted"
    assert "the data agree again with version 1" in " ".join(ruling.reasons)


def test_the_floor_applies_to_the_c_index(workspace):
    deliver(workspace.root, LATER, INGESTED, promotion={"min_auc_low": 0.9})
    assert promote(workspace, "one").reasons[0].startswith("Failed: the C-index's corrected lower bound")


def test_the_inbox_mlflow_and_an_exported_file_give_the_same_results(workspace, monkeypatch):
    monkeypatch.setattr(inbox, "_SETTLE_SECONDS", -1)
    root, registry, values = workspace.root, workspace.registry("one"), LATER[-20:].drop(columns=OUTCOME)
    values.iloc[0, 1:] = None
    (root / "inbox").mkdir()
    values.to_csv(root / "inbox/batch.csv")
    scores = pd.read_csv(*inbox.score_inbox(workspace, "one").written)
    assert list(scores.columns[:6]) == ["sample", *RESULTS, "status"]
    assert scores["status"][0].startswith("not scored")
    assert scores[RESULTS].notna().sum(axis=1).tolist() == [0] + [4] * 19

    logged = registry.client.search_runs([registry.store.experiment("one.scoring")])[0].data.metrics
    assert logged["share.high"] == pytest.approx((scores["risk_group"] == "high").sum() / 19)
    assert logged["share.low"] == pytest.approx(1 - logged["share.high"])

    Predictor.load(workspace, registry).export(root / "model.zip")
    child = registry.origin(registry.version("champion"))[0]
    parameters = registry.client.get_run(child.data.tags["mlflow.parentRunId"]).data.params
    assert (parameters["horizons"], parameters.get("classes")) == ("12.0, 36.0", None)
    packaged = mlflow.pyfunc.load_model(f"models:/{model_id(registry.store, child)}")
    for other in (
        load_model(root / "model.zip").predict({"a": values}),
        packaged.predict(values.add_prefix("a:")),
    ):
        assert other[RESULTS].iloc[0].isna().all()
        pd.testing.assert_frame_equal(other[RESULTS][1:], scores[RESULTS][1:], check_dtype=False, atol=1e-5)
