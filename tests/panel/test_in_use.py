"""A panel in a laboratory's hands: small files, the printed formula and the spreadsheet."""

import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from openpyxl import load_workbook

import oncoflow
from tests.panel.simulated import chances, counts, fitted, labels_of, markers_of, signal

HOSTILE = '=1+"#"'


def _values(case, seed):
    labels = labels_of(classes=3 if case == "across" else 2)
    reads = counts(labels, prefix="hsa-mir-" if case == "mirnas" else "g")
    # Other patients, with the same features.
    reads = reads if seed == 0 else reads.sample(frac=1, random_state=seed)[:20]
    if case != "across":
        return labels, {"x": np.log2(reads + 1) if case == "logged" else reads}
    labels = labels.replace({"other": HOSTILE})
    betas = 1 / (1 + np.exp(-signal(labels, effect=1.8, seed=5, prefix="cg")))
    return labels, {"x": reads, "y": betas.rename(columns={"cg000": HOSTILE}).loc[reads.index]}


@pytest.fixture(scope="module", params=["genes", "mirnas", "logged", "across"])
def case(request):
    labels, values = _values(request.param, 0)
    options = {"mirnas": {"kind": "isomir"}, "logged": {"kind": "expression", "scale": "log"}}
    layers = {"x": options.get(request.param, {"kind": "expression"}), "y": {"kind": "methylation"}}
    panel = {"size": 10, "require": [HOSTILE] if "y" in values else []}
    layers = {name: layers[name] | {"data": own} for name, own in values.items()}
    prevalence = {"mirnas": 0.02, "across": {"normal": 0.9, "tumour": 0.09, HOSTILE: 0.01}}.get(request.param)
    result = fitted(labels, layers, panel, scoring={"prevalence": prevalence})
    new = _values(request.param, 1)[1]
    small = {name: new[name][rows["marker"]] for name, rows in result.panel.groupby("layer")}
    return request.param, result, new, small


def test_files_of_the_panel_alone_score_as_the_full_ones(case, tmp_path):
    _, result, new, small = case
    assert result.panel["role"].value_counts().to_dict() == {"marker": 10, "reference": 4, "intercept": 1}
    assert small.keys() == new.keys()
    result.model.save(tmp_path / "model")
    model, expected = oncoflow.load_model(tmp_path / "model"), chances(result.model.predict(new))
    for rows, turned in [(20, False), (20, True), (1, False), (1, True)]:
        for name, values in small.items():
            (values[:rows].T if turned else values[:rows]).to_csv(tmp_path / f"{name}.csv")
        scores = model.predict({name: tmp_path / f"{name}.csv" for name in small})
        assert set(scores["status"]) == {"ok"}
        assert chances(scores) == pytest.approx(expected[:rows], abs=1e-12)


@pytest.mark.parametrize("depth", [0.1, 37])
def test_depth_changes_nothing(case, depth):
    name, result, new, small = case
    deeper = np.log2((2 ** small["x"] - 1) * depth + 1) if name == "logged" else small["x"] * depth
    scores = result.model.predict(small | {"x": deeper})
    assert set(scores["status"]) == {"ok"}
    assert chances(scores) == pytest.approx(chances(result.model.predict(new)), abs=1e-9)


def test_values_on_another_scale_and_failed_references_get_no_score(case):
    name, result, _, small = case
    wrong = 2 ** small["x"] if name == "logged" else np.log2(small["x"] + 1)
    failed = small["x"].assign(**dict.fromkeys(result.panel.query("role == 'reference'")["marker"], 0.0))
    for values in (wrong, failed):
        assert result.model.predict(small | {"x": values})["status"].str.startswith("not scored").all()


def test_panel_csv_holds_the_whole_formula(case):
    name, result, new, small = case
    table, levels = result.panel, []
    for layer, rows in table.groupby("layer", sort=False):
        amounts = 2 ** small[layer] - 1 if name == "logged" else small[layer]
        markers, references = (
            rows[rows["role"] == role].set_index("marker") for role in ("marker", "reference")
        )
        own = amounts[markers.index]
        if len(references):
            depth = np.exp(np.log(amounts[references.index] / references["usual"]).mean(axis=1))
            own = np.log2(own.div(depth, axis=0) + markers["offset"])
        levels.append(own.clip(markers["low"], markers["high"], axis=1))
    weights = table.set_index("marker").filter(regex="^weight_" if name == "across" else "^weight$")
    scores = pd.concat(levels, axis=1)[markers_of(result)] @ weights[:10] + weights.loc["intercept"]
    odds = np.exp(scores.to_numpy() if name == "across" else np.c_[np.zeros(len(scores)), scores])
    assert odds / odds.sum(axis=1, keepdims=True) == pytest.approx(
        chances(result.model.predict(new)), abs=1e-6
    )


@pytest.mark.filterwarnings("ignore::oncoflow.notices.DataWarning")
@pytest.mark.skipif(not shutil.which("soffice"), reason="needs LibreOffice")
def test_the_recalculated_spreadsheet_equals_predict(case, tmp_path, tmp_path_factory):
    name, result, _, small = case
    small = {layer: values.copy() for layer, values in small.items()}
    small["x"].iloc[1, 0], small["x"].iloc[2, -1], small["x"].iloc[3, 0] = np.nan, 0, -4
    book = load_workbook(result.write_panel(tmp_path))
    for column, marker in enumerate(result.panel[:-1].itertuples(), 2):
        for row, value in enumerate(small[marker.layer][marker.marker], 2):
            book["Samples"].cell(row, column).value = None if np.isnan(value) else value
    book.save(tmp_path / "typed.xlsx")
    profile = f"-env:UserInstallation={(tmp_path_factory.getbasetemp() / 'office').as_uri()}"
    convert = ["soffice", profile, "--headless", "--convert-to", "xlsx", "--outdir", "out", "typed.xlsx"]
    subprocess.run(convert, cwd=tmp_path, check=True, capture_output=True, timeout=180)
    sheets = pd.read_excel(tmp_path / "out" / "typed.xlsx", sheet_name=None)
    sheet, scores = sheets["Samples"][:20], result.model.predict(small)
    assert chances(sheet) == pytest.approx(chances(scores), abs=1e-6, nan_ok=True)
    assert list(sheet["predicted"].fillna("")) == list(scores["predicted"].fillna(""))
    assert [status[:10] for status in sheet["status"][:4]] == ["ok", "some value", "ok", "not scored"]
    assert (HOSTILE in set(sheets["Formula"]["marker"])) == (name == "across")


def test_the_report_prints_the_formula_and_the_curve(case, tmp_path):
    name, result, *_ = case
    if name not in ("genes", "across"):
        pytest.skip("Two reports are enough.")
    page = result.write_report(tmp_path).read_text()
    for text in ("against the size of the panel", "Score for tumour =", "every outer and inner fold"):
        assert text in page
    assert "could not be drawn" not in page
