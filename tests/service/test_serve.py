"""`serve` answers as `predict` does, follows the champion, and keeps the same record."""

import io
import re
import shutil
from contextlib import contextmanager

import httpx
import pandas as pd
import pytest

from oncoflow.notices import DataWarning
from oncoflow.pipeline.workspace import Workspace
from oncoflow.service.predicting import Predictor
from tests.workspaces import Site, wait_for

IDS = ["007", "7", "1e3", "2.0", "1.10"]
_LOGGED = "SELECT run_uuid FROM runs WHERE name = 'HTTP request' AND status = 'FINISHED' ORDER BY start_time"


@contextmanager
def serving(site, *options):
    with site.running("serve", "one", "--port", 0, *options) as server:
        url = re.search(r"http://127\.0\.0\.1:\d+", server.stdout.readline())[0]
        with httpx.Client(base_url=url, timeout=60, trust_env=False) as client:
            yield server, client


@pytest.fixture(scope="module")
def served(two_versions, tmp_path_factory):
    site = Site(shutil.copytree(two_versions, tmp_path_factory.mktemp("served") / "workspace"))
    with serving(site) as (_, client):
        yield Workspace.at(site.root), client


@pytest.fixture
def table(two_versions):
    return (
        pd.read_csv(two_versions / "data/a.csv", index_col=0).head(5).set_axis(pd.Index(IDS, name="sample"))
    )


def as_csv(text):
    return {"content": text, "headers": {"Content-Type": "text/csv; charset=utf-8"}}


def as_split(table):
    return {"json": {"dataframe_split": table.add_prefix("a:").to_dict("split")}}


def answers(client, request):
    return pd.DataFrame(client.post("/invocations", **request).raise_for_status().json()["predictions"])


def test_every_form_of_request_gets_the_answers_of_a_file(served, table, tmp_path):
    workspace, client = served
    table = table.astype(object)
    table.iloc[0, 0], table.iloc[1, 1], table.iloc[2, 2] = "<LOD", "n/a", "> ULOQ"
    table.iloc[3, 0], table.iloc[4, 1] = "<8.5", "ND"
    table.to_csv(tmp_path / "new.csv")
    predictor = Predictor.load(workspace, workspace.registry("one"))
    expected = predictor.predict({"a": tmp_path / "new.csv"}, output=tmp_path / "scores.csv").scores
    wide = table.add_prefix("a:")
    for request in [
        as_split(table),
        {"json": {"dataframe_records": wide.reset_index().to_dict("records")}},
        as_csv(wide.to_csv()),
        as_csv("\ufeff" + wide.rename_axis(None).to_csv(lineterminator="\r\n")),
        {
            "content": wide.astype(str).to_parquet(),
            "headers": {"Content-Type": "application/vnd.apache.parquet"},
        },
    ]:
        found = answers(client, request)
        assert found["sample"].tolist() == IDS
        pd.testing.assert_frame_equal(found, expected.assign(model_hash=predictor.model_hash), atol=1e-6)
    assert [client.get(path).status_code for path in ("/ping", "/health")] == [200, 200]


def test_ids_that_all_look_like_numbers_keep_their_spelling(served, table):
    wide = table.add_prefix("a:").head(3)
    assert answers(served[1], as_csv(wide.to_csv()))["sample"].tolist() == IDS[:3]
    numbered = as_split(table.head(2).set_axis(pd.Index([7, 8.5], dtype=object)))
    assert answers(served[1], numbered)["sample"].tolist() == ["7", "8.5"]


@pytest.mark.parametrize(
    ("request_", "status", "words"),
    [
        (as_csv("sample,a:f00\nS1,high\n"), 400, "'S1' has 'high' for 'f00'"),
        (as_csv("sample,a:f00,a:f00\nS1,1,2\n"), 400, "'f00' twice"),
        (as_csv("sample,a:f00\nS1,1,2\n"), 400, "Row 1 has 3 cells"),
        (as_csv("sample,a:f00\n,1\n"), 400, "no sample id"),
        (as_csv("sample,a:f00\n"), 400, "no rows"),
        (as_csv(b"sample,a:f00\n\xe9,1\n"), 400, "utf-8"),
        (as_csv(""), 400, "not a table"),
        ({"json": {"inputs": [[1]]}}, 400, "dataframe_split"),
        ({"json": {"dataframe_records": [{"a:f00": [1, 2]}]}}, 400, "has [1, 2]"),
        ({"content": "{", "headers": {"Content-Type": "application/json"}}, 400, "not a table"),
        ({"content": "1"}, 415, "text/csv"),
    ],
)
def test_a_bad_request_is_told_what_is_wrong(served, request_, status, words):
    reply = served[1].post("/invocations", **request_)
    assert reply.status_code == status
    assert words in reply.json()["message"]


def test_the_server_follows_the_champion(served, table):
    workspace, client = served
    registry = workspace.registry("one")
    registry.client.delete_registered_model_alias("one", "champion")
    wait_for(lambda: client.get("/health").status_code == 503, 30)
    assert client.post("/invocations", **as_split(table)).status_code == 503
    for number in (1, 2, 1):
        registry.client.set_registered_model_alias("one", "champion", str(number))
        wanted = registry.version(number).tags["model_hash"]
        wait_for(lambda wanted=wanted: wanted in client.post("/invocations", **as_split(table)).text, 30)


def test_every_answer_is_logged_though_the_server_is_killed_and_a_given_version_stays(site, table):
    registry = Workspace.at().registry("one")
    with serving(site) as (server, client):
        given = [answers(client, as_split(table))]
        server.kill()
    (site.root / ".oncoflow/served/one/0.json").touch()  # as a power failure leaves one
    with serving(site, "--version", 1) as (server, client):
        registry.client.set_registered_model_alias("one", "champion", "2")
        given.append(answers(client, as_split(table.head(2))))
        wait_for(lambda: len(site.query(_LOGGED)) == 2, 30)
        given.append(answers(client, as_split(table.head(1) * 1000)))
    assert server.returncode == 0
    for (run_id,), answer in zip(site.query(_LOGGED), given, strict=True):
        run = registry.client.get_run(run_id)
        text = (site.root / "mlruns/artifacts/one.scoring" / run_id / "artifacts/scores.csv").read_text()
        logged = pd.read_csv(io.StringIO(text), converters={"sample": str})
        assert logged["sample"].tolist() == answer["sample"].tolist()
        pd.testing.assert_series_equal(logged["p_tumour"], answer["p_tumour"].astype(float))
        assert (set(logged["model_version"]), run.data.tags["model_version"]) == ({1}, "1")
        assert run.data.metrics["samples"] == len(answer)
        assert ("drift.a.features" in run.data.metrics) == answer["predicted"].notna().any()


def test_doubts_are_the_same_over_http_as_in_python(served, table):
    workspace, client = served
    table = table + 2.5
    table.iloc[0, 0] *= 1000
    model = Predictor.load(workspace, workspace.registry("one")).pipeline
    with pytest.warns(DataWarning, match="oncoflow adapt"):
        expected = model.predict({"a": table})
    replies = answers(client, as_split(table))
    assert list(replies["status"]) == list(expected["status"])
    assert list(replies["predicted"].isna()) == [True, False, False, False, False]
    assert replies["status"].str.contains("oncoflow adapt").all()
