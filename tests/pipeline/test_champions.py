"""The registry and its history in a real MLflow store. The stages run in this process, without Prefect."""

import shutil

import pytest
from mlflow import MlflowClient

from oncoflow.pipeline.stages import STAGES
from oncoflow.pipeline.workspace import Workspace
from oncoflow.service.promotion import promote
from oncoflow.tracking import links
from oncoflow.tracking.history import History
from oncoflow.tracking.runs import candidate_runs
from tests.pipeline.in_process import run_stages
from tests.pipeline.updates import MISTAKES, patients, write_files
from tests.workspaces import Site

pytestmark = pytest.mark.filterwarnings("ignore:::mlflow.*")

# Ids that a CSV reader would take for numbers, and a class that a spreadsheet would take for a formula.
GOOD = patients(110, effect=1.6).rename(index=lambda name: name[1:])
SWAPPED = MISTAKES["labels swapped"](GOOD)
LONG_NAME = "-normal " + "[tissue] " * 32 + "adjacent"


def deliver(root, table, *, stages=STAGES, **settings):
    study = write_files(root / "data", table.replace({"normal": LONG_NAME}), **settings)
    return run_stages(root, study, stages)


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    """Version 1 is the champion. Version 2 has more patients and is tuned; version 3 has swapped labels."""
    root = tmp_path_factory.mktemp("champions")
    promote(deliver(root, GOOD[:100]), "one")
    deliver(root, GOOD, tuning={"trials": 2})
    deliver(root, SWAPPED, tuning={"trials": 2})
    return root


@pytest.fixture
def workspace(template, tmp_path):
    return Workspace.at(shutil.copytree(template, tmp_path / "workspace"))


def mend(workspace):
    """As when DVC restores version 2's results from its cache."""
    deliver(workspace.root, GOOD, stages=("plan", "ingest", "register"), tuning={"trials": 2})


def choose(workspace, *versions):
    for version in versions:
        workspace.registry("one").client.set_registered_model_alias("one", "champion", str(version))


def story(workspace):
    return [(entry.version, entry.decision) for entry in History(workspace.registry("one")).entries]


def unattended(workspace):
    return promote(workspace, "one", unattended=True).decision


def test_a_refusal_leads_with_the_failed_gate_and_is_recorded_once(workspace):
    registry = workspace.registry("one")
    registry.client.update_model_version("one", "3", "Ask Ada.")
    assert [unattended(workspace), unattended(workspace)] == ["refused", "refused"]
    assert story(workspace) == [(1, "promoted"), (3, "refused")]
    version = registry.version(3)
    assert version.tags["promotion_reasons"].startswith("Failed: 100 of 100 known samples changed")
    assert version.description.startswith("Refused. Failed: 100 of 100 known samples changed")
    assert version.description.endswith("Ask Ada.")


def test_mending_the_file_ends_a_bad_reign(workspace):
    choose(workspace, 2)
    assert promote(workspace, "one", force=True).decision == "forced"
    mend(workspace)
    assert unattended(workspace) == "promoted"
    assert workspace.registry("one").aliases() == {"champion": 2, "challenger": 2}
    assert (
        promote(
            deliver(workspace.root, patients(120, effect=1.6).rename(index=lambda name: name[1:])), "one"
        ).decision
        == "promoted"
    )


def test_rollback_follows_every_move_in_the_ui(workspace):
    choose(workspace, 2, 3)
    assert History(workspace.registry("one")).roll_back() == (3, 2)
    assert History(workspace.registry("one")).roll_back() == (2, 1)
    chosen = [(2, "chosen in MLflow"), (3, "chosen in MLflow")]
    assert story(workspace) == [(1, "promoted"), *chosen, (2, "restored"), (1, "restored")]


def test_a_version_withdrawn_in_the_ui_stays_so(workspace):
    mend(workspace)
    choose(workspace, 2, 1)
    assert unattended(workspace) == "set aside"
    assert promote(workspace, "one").decision == "promoted"


def test_a_withdrawn_champion_vouches_for_no_data(workspace):
    choose(workspace, 3, 1)
    assert promote(workspace, "one").decision == "refused"


def test_a_rollback_keeps_the_reasons(workspace):
    mend(workspace)
    reasons = promote(workspace, "one").reasons
    History(workspace.registry("one")).roll_back()
    tags = workspace.registry("one").version(2).tags
    assert (tags["promotion"], tags["promotion_reasons"]) == ("rolled back", " ".join(reasons))
    assert unattended(workspace) == "set aside"


@pytest.mark.parametrize(
    ("fatal_call", "expected"),
    [("set_registered_model_alias", []), ("update_model_version", [(3, "forced")])],
)
def test_an_interrupted_promotion_is_whole_or_undone(workspace, monkeypatch, fatal_call, expected):
    def die(*_):
        raise SystemExit

    with monkeypatch.context() as patch:
        patch.setattr(MlflowClient, fatal_call, die)
        with pytest.raises(SystemExit):
            promote(workspace, "one", force=True)
    assert story(workspace) == [(1, "promoted"), *expected]
    version = workspace.registry("one").version("champion")
    assert version.tags["promotion"] == ("forced" if expected else "promoted")
    assert "Passed: the AUC's" in version.tags["promotion_reasons"]
    assert Site(workspace.root).query("SELECT name FROM runs WHERE status = 'RUNNING'") == []


def test_runs_show_their_settings_and_what_changed(workspace):
    store = workspace.registry("one").store
    first, second, third = sorted(candidate_runs(store, "one"), key=lambda run: run.info.start_time)
    assert second.info.run_name.endswith("logistic on a (new data, trials=2)")
    assert third.info.run_name.endswith("(new data)")
    assert [run.data.params["tuning.trials"] for run in (first, second)] == ["0", "2"]
    parent = store.client.get_run(second.data.tags["mlflow.parentRunId"])
    assert (parent.info.run_name, parent.data.params["models"]) == ("one: new data, trials=2", "logistic")
    assert "layers.a.transform" in parent.data.params


def test_links_keep_the_port_and_drop_the_password():
    link = links.run_page("https://ada:secret@127.0.0.1:8443/mlflow/", "1", "abc")
    assert link.startswith("https://127.0.0.1:8443/mlflow/#/experiments/1/runs/abc?")
