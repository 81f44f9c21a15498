"""`adapt`, `validate`, `export` and `--site` in a workspace."""

import json
import re
import zipfile

import httpx
import mlflow
import pandas as pd
import pytest
from typer.testing import CliRunner

from oncoflow import InputError
from oncoflow.cli import app
from oncoflow.pipeline.workspace import Workspace
from oncoflow.service.promotion import promote
from tests.cohorts import edit, write_study
from tests.workspaces import Site

_ADAPT = "adapt one --site oslo --layer a=oslo/a.csv"
_PREDICT = "predict one --layer a=oslo/a.csv --output scores.csv"
_VALIDATE = "validate one --samples oslo/samples.csv --layer a=oslo/a.csv --output judged"


def call(command):
    return CliRunner().invoke(app, command.split(), catch_exceptions=False).output


@pytest.fixture
def oslo(site):
    """Other patients, numbered as the study's are, and measured in another unit."""
    write_study(site.root / "oslo", seed=7)
    edit(site.root / "oslo/a.csv", lambda values: 1000 * values)
    return site


def test_a_site_gets_its_own_version(oslo):
    assert "oncoflow adapt" in call(_VALIDATE)
    assert pd.read_csv("judged/metrics.csv").loc[0, "accuracy"] == 0

    pd.read_csv("oslo/samples.csv")[:10].to_csv("known.csv", index=False)
    assert "Version 3 is version 1 adapted to oslo" in call(f"{_ADAPT} --samples known.csv --prevalence 0.5")
    assert oslo.aliases("one") == {"champion": 1, "challenger": 2, "site-oslo": 3}
    call(f"{_VALIDATE} --site oslo")
    metrics = pd.read_csv("judged/metrics.csv")
    assert set(oslo.result("one", "leaderboard.csv")) <= set(metrics)
    assert metrics.loc[0, "samples"] == 50
    assert metrics.loc[0, "balanced_accuracy"] > 0.7
    assert "calibration intercept" in (oslo.root / "judged/report.html").read_text()
    with pytest.raises(InputError, match="would overwrite"):
        call(_VALIDATE.replace("judged", "results/one"))
    assert len(oslo.query("SELECT 1 FROM tags WHERE key = 'model_version' AND value = '3'")) == 1

    assert "older" not in call(f"{_PREDICT} --site oslo --version 1")
    scores = pd.read_csv("scores.csv")
    assert set(scores["model_version"]) == {3}
    frame = pd.read_csv("oslo/a.csv", index_col=0).add_prefix("a:")
    packaged = mlflow.pyfunc.load_model("models:/one@site-oslo").predict(frame)
    assert list(packaged["p_tumour"]) == pytest.approx(list(scores["p_tumour"]))

    workspace = Workspace.at(oslo.root)
    with pytest.raises(InputError, match="cannot be the champion"):
        promote(workspace, "one", which=3, force=True)
    promote(workspace, "one", force=True)
    assert "older than the champion, version 2" in call(f"{_PREDICT} --site oslo")
    for wrong, message in [
        ("--site olso", "Did you mean 'oslo'"),
        ("--site oslo --version 2", "not been adapted"),
    ]:
        with pytest.raises(InputError, match=message):
            call(f"{_PREDICT} {wrong}")


def test_a_site_keeps_its_feature_names_and_is_served(oslo):
    edit(oslo.root / "oslo/a.csv", lambda values: values.rename(columns=str.upper))
    values = pd.read_csv("oslo/a.csv", index_col=0)
    pd.DataFrame({"oslo": values.columns, "study": values.columns.str.lower()}).to_csv("map.csv", index=False)
    call(f"{_ADAPT} --names map.csv")
    with oslo.running("serve", "one", "--site=oslo", "--port=0") as server:
        url = re.search(r"http\S+", server.stdout.readline())[0]
        body = {"dataframe_split": values.add_prefix("a:").to_dict("split")}
        answers = httpx.post(url, json=body, timeout=60, trust_env=False).json()["predictions"]
    call(f"{_PREDICT} --site oslo")
    assert [row["p_tumour"] for row in answers] == pytest.approx(list(pd.read_csv("scores.csv")["p_tumour"]))


def test_the_training_files_cannot_validate(site):
    with pytest.raises(InputError, match="learned from all"):
        call("validate one --samples data/samples.csv --layer a=data/a.csv --output judged --version 2")


def test_an_exported_model_scores_alike_without_the_stack(oslo, tmp_path):
    call(_ADAPT)
    call(f"{_PREDICT} --site oslo")
    for _ in range(2):
        call("export one --site oslo --output oslo.model")
    with pytest.raises(InputError, match="overwrite"):
        call("export one --output params.yaml")
    with zipfile.ZipFile("oslo.model") as archive:
        card = json.loads(archive.read("card.json"))
    assert (card["site"], card["version"], card["in_the_study"]["auc"] > 0.5) == ("oslo", 3, True)

    (away := tmp_path / "away").mkdir()
    files = [f"--model={oslo.root}/oslo.model", f"--layer=a={oslo.root}/oslo/a.csv", "--output=scores.csv"]
    imports = Site(away).call("-X", "importtime", "-m", "oncoflow", "predict", *files, program="python")
    assert "sklearn" in imports
    assert not re.search(r"\| +(prefect|dvc|mlflow|torch)$", imports, re.MULTILINE)
    assert [file.name for file in away.iterdir()] == ["scores.csv"]
    assert (away / "scores.csv").read_text() == (oslo.root / "scores.csv").read_text()
