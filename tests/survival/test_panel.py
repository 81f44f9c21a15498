"""A Cox panel: picked inside the folds, and the same by formula, spreadsheet and `predict`."""

import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from openpyxl import load_workbook

import oncoflow
from oncoflow.outcomes.survival.simulate import simulated_cohort
from tests.survival.cohorts import fitted, table

pytestmark = pytest.mark.filterwarnings("ignore::oncoflow.DataWarning")
SHEET, VALUES = simulated_cohort(0, genes=200)
NEW = simulated_cohort(0, genes=200)[1][:20] + np.random.default_rng(0).normal(0, 0.3, (20, 200))
LAYERS = {"x": VALUES.columns[::2], "y": VALUES.columns[1::2]}
NUMBERS = ["risk", "survival_12", "survival_36", "survival_60"]


@pytest.fixture(scope="module")
def result():
    layers = {name: table(VALUES[genes])["x"] for name, genes in LAYERS.items()}
    return fitted(SHEET, layers, panel={"size": 8}, feature_sets={"both": ["x", "y"]})


@pytest.fixture(scope="module")
def scores(result, tmp_path_factory):
    result.model.save(path := tmp_path_factory.mktemp("panel") / "model")
    markers = result.panel[:-1].groupby("layer")["marker"]
    return oncoflow.load_model(path).predict({layer: NEW[list(own)] for layer, own in markers})


def test_it_finds_prognostic_genes_in_both_layers(result, tmp_path):
    markers = result.panel[:-1]
    assert markers["marker"].isin(VALUES.columns[:30]).sum() >= 6
    assert set(markers["layer"]) == {"x", "y"}
    assert result.leaderboard.iloc[0]["model"] == "panel"
    assert result.leaderboard.iloc[0]["c_index"] > 0.6
    page = result.write_report(tmp_path).read_text()
    assert "Score for risk =" in page
    assert "baseline_survival_36 =" in page
    assert "could not be drawn" not in page


def test_on_noise_it_is_at_chance():
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(len(SHEET), 1000)), SHEET.index).add_prefix(
        "g"
    )
    assert fitted(SHEET, table(noise), panel={"size": 8}).leaderboard.iloc[0]["c_index"] < 0.57


def test_the_table_gives_what_predict_does(result, scores):
    markers, last = result.panel[:-1].set_index("marker"), result.panel.iloc[-1]
    risk = (
        NEW[markers.index].clip(markers["low"], markers["high"], axis=1) @ markers["weight"] + last["weight"]
    )
    np.testing.assert_allclose(risk, scores["risk"], atol=1e-5)
    np.testing.assert_allclose(last["baseline_survival_36"] ** np.exp(risk), scores["survival_36"], atol=1e-5)
    assert list(risk > last["risk_cut"]) == list(scores["risk_group"] == "high")


def test_it_adapts_to_another_laboratory(result):
    ours = {layer: VALUES[genes] for layer, genes in LAYERS.items()}
    theirs = {layer: values + 4 for layer, values in ours.items()}
    adapted = result.model.adapt(theirs).predict(theirs)["risk"]
    assert (adapted - result.model.predict(ours)["risk"]).abs().mean(skipna=False) < 0.15


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("soffice"), reason="needs LibreOffice")
def test_the_recalculated_spreadsheet_equals_predict(result, scores, tmp_path):
    book = load_workbook(result.write_panel(tmp_path))
    for column, marker in enumerate(result.panel["marker"][:-1], 2):
        for row, value in enumerate(NEW[marker], 2):
            book["Samples"].cell(row, column).value = value
    book.save(tmp_path / "typed.xlsx")
    profile = f"-env:UserInstallation={(tmp_path / 'office').as_uri()}"
    convert = ["soffice", profile, "--headless", "--convert-to", "xlsx", "--outdir", "out", "typed.xlsx"]
    subprocess.run(convert, cwd=tmp_path, check=True, capture_output=True, timeout=180)
    sheet = pd.read_excel(tmp_path / "out" / "typed.xlsx")[:20]
    np.testing.assert_allclose(sheet[NUMBERS], scores[NUMBERS], atol=1e-6)
    assert list(sheet["risk_group"]) == list(scores["risk_group"])
