"""No entry of the inbox blocks another, and what stays unscored stays in sight."""

import os
from pathlib import Path

import httpx
import pandas as pd
import pytest

from oncoflow import InputError
from oncoflow.pipeline import hashing
from oncoflow.pipeline.workspace import Workspace
from oncoflow.service import inbox, predicting
from oncoflow.service.prefect_server import auth_string, prefect_server, wait_for_prefect
from oncoflow.service.servers import claim_port


@pytest.fixture
def deliver(site, monkeypatch):
    """Puts a batch with content of its own into the inbox, where it counts as settled at once."""
    monkeypatch.setattr(inbox, "_SETTLE_SECONDS", -1)
    table, delivered = pd.read_csv("data/a.csv"), []
    Path("inbox").mkdir()

    def deliver(name):
        delivered.append(path := Path("inbox", name))
        path.parent.mkdir(exist_ok=True)
        path.write_text(table.head(4 + len(delivered)).to_csv(index=False))
        return path

    return deliver


def tick():
    return inbox.score_inbox(Workspace.at(), "one")


def scored():
    return sorted(path.name.partition(".")[0] for path in Path("scores/one").glob("*.csv"))


def test_no_entry_blocks_the_others_and_each_failure_keeps_its_reason(deliver):
    for name in ("a" * 250 + ".csv", "é" * 120 + ".csv", os.fsdecode(b"b\xe9.csv"), "z.csv", "loop/a.csv"):
        deliver(name)
    Path("inbox/dangling.csv").symlink_to("gone.csv")
    Path("inbox/loop/back").symlink_to("..")
    os.mkfifo("inbox/pipe")
    Path("inbox/junk.csv").write_text("nothing,useful\n")
    first, second = tick(), tick()
    assert scored() == ["a" * 190, "b\ufffd", "z", "é" * 95]
    assert (len(first.written), second.written) == (4, [])
    assert first.failed == second.failed
    assert sorted(first.failed) == ["dangling.csv", "junk.csv", "loop", "pipe"]
    assert "leads nowhere" in first.failed["dangling.csv"]
    reasons = {path.read_text().strip() for path in Path("scores/one").glob("*.error.txt")}
    assert reasons == set(first.failed.values())


def test_a_transfer_waits_until_it_is_complete(deliver):
    names = ["a.csv.part", "b.crdownload", "c.csv.TMP", "d.csv.filepart", "e/a.csv", "e/b.partial", "f.csv"]
    for name in [*names, "f.csv.aria2"]:
        deliver(name)
    Path("inbox/a.csv").touch()
    waiting = tick()
    assert (len(waiting.waiting), waiting.failed, scored()) == (8, {}, [])
    Path("inbox/a.csv.part").rename("inbox/a.csv")
    Path("inbox/f.csv.aria2").unlink()
    deliver("d.csv")  # sent again, beside the remains of the first attempt
    tick()
    assert scored() == ["a", "d", "f"]


def test_a_batch_that_failed_for_its_name_is_scored_once_renamed(deliver):
    misnamed = deliver("a.xlsx")
    assert list(tick().failed) == ["a.xlsx"]
    misnamed.rename("inbox/a.csv")
    assert (tick().failed, scored()) == ({}, ["a"])


def test_a_batch_that_ends_the_tick_goes_last_and_is_tried_again(deliver, monkeypatch):
    read, faults = predicting.read_new_samples, [KeyboardInterrupt, KeyboardInterrupt, MemoryError]

    def failing(classifier, paths, **options):
        if paths["a"].name == "a.csv" and faults:
            raise faults.pop(0)
        return read(classifier, paths, **options)

    monkeypatch.setattr(predicting, "read_new_samples", failing)
    deliver("a.csv"), deliver("b.csv")
    for expected in ([], ["b"]):
        with pytest.raises(KeyboardInterrupt):
            tick()
        assert scored() == expected
    assert "MemoryError" in tick().failed["a.csv"]
    assert (tick().failed, scored()) == ({}, ["a", "b"])
    assert not list(Path("scores/one").glob("*.txt"))


def test_batches_wait_for_a_champion(deliver):
    deliver("a.csv")
    Workspace.at().registry("one").client.delete_registered_model_alias("one", "champion")
    with pytest.raises(InputError, match="no champion"):
        tick()
    assert not list(Path("scores").rglob("*.csv"))


def test_a_file_is_hashed_once_and_an_idle_tick_opens_no_registry(deliver, monkeypatch):
    hashed, file_hash = [], hashing.file_hash
    monkeypatch.setattr(hashing, "file_hash", lambda path: hashed.append(path.name) or file_hash(path))
    deliver("a.csv")
    assert len(tick().written) == 1
    monkeypatch.delattr(Workspace, "registry")
    assert tick() == inbox.Tick()
    assert hashed == ["a.csv"]


_TICKS = """
import os
from oncoflow.service import inbox
from oncoflow.flows.scoring import score_study
inbox._SETTLE_SECONDS = -1
for _ in range(2):
    score_study(".", "one", return_state=True)
os.remove("inbox/junk.csv")
score_study(".", "one")
"""


@pytest.mark.slow
def test_prefect_shows_the_reason_until_the_batch_is_gone(site, deliver):
    deliver("good.csv")
    Path("inbox/junk.csv").write_text("sample,x,y\nA,1,2\nB,3,4\n")
    workspace = Workspace.at()
    with prefect_server(workspace, claim_port(0), lasting=False) as server:
        wait_for_prefect(workspace, server)
        site.env |= {
            "PREFECT_API_URL": (api := f"{server.url}/api"),
            "PREFECT_API_AUTH_STRING": auth_string(workspace),
            "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "CRITICAL",
        }
        site.env["PREFECT_HOME"] = os.environ["PREFECT_HOME"]
        site.call("-c", _TICKS, program="python")
        runs = httpx.post(
            f"{api}/flow_runs/filter",
            json={"sort": "START_TIME_ASC"},
            auth=tuple(auth_string(workspace).split(":")),
        ).json()
    assert [run["state_type"] for run in runs] == ["FAILED", "FAILED", "COMPLETED"]
    for run in runs[:2]:
        assert "junk.csv is not scored" in run["state"]["message"]
        assert "none of the features" in run["state"]["message"]
    assert scored() == ["good"]
