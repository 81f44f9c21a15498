import subprocess
import sys

import anndata
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import oncoflow
from oncoflow import DataWarning, InputError, fit_study, load_model
from oncoflow.assays import KINDS
from tests.scoring.training import every_layer_study


def with_layer(study, data):
    return study | {"layers": {"serum": {"kind": "table", "data": data}}}


def test_tables_in_memory_give_what_their_files_give(tmp_path):
    study = every_layer_study(tmp_path)
    from_files = fit_study(study)
    tables = {name: pd.read_csv(layer.pop("path"), index_col=0) for name, layer in study["layers"].items()}
    copies = {name: table.copy() for name, table in tables.items()}
    for name, table in tables.items():
        study["layers"][name]["data"] = table
    study["samples"]["data"] = pd.read_csv(study["samples"].pop("path"))
    result = fit_study(study, workers=1)
    pd.testing.assert_frame_equal(result.predictions, from_files.predictions, atol=1e-6)
    assert set(result.markers["layer"]) == set(KINDS)
    scores = result.models["logistic", "all"].predict(tables)
    assert list(scores.columns[-9:]) == [
        *("status", "coverage", "novelty", "drivers", "threshold", "plausible"),
        *("batch_drift", "model_version", "training_run"),
    ]
    assert (scores["predicted"] == study["samples"]["data"]["label"]).all()
    for name, table in tables.items():
        pd.testing.assert_frame_equal(table, copies[name])


@pytest.mark.parametrize(
    "reshape",
    [
        lambda values: values.iloc[::-1, ::-1],
        lambda values: values.T,
        lambda values: values.reset_index(),
        lambda values: values.rename_axis(None).convert_dtypes(),
        lambda values: anndata.AnnData(values),
        lambda values: anndata.AnnData(sparse.csr_matrix(values), values[[]], values.T[[]]),
    ],
)
def test_the_form_of_a_table_changes_nothing(study, values, reshape):
    plain, result = fit_study(study), fit_study(with_layer(study, reshape(values)))
    pd.testing.assert_frame_equal(result.predictions, plain.predictions)
    scores = [
        one.model.predict({"serum": data}) for one, data in [(plain, values), (result, reshape(values))]
    ]
    pd.testing.assert_frame_equal(*(table.sort_values("sample", ignore_index=True) for table in scores))


def test_one_anndata_is_both_the_sheet_and_the_layer(study, sheet, values):
    both = anndata.AnnData(values, obs=sheet.set_index("sample").assign(patient=np.arange(60) // 4))
    result = fit_study(with_layer(study, both) | {"samples": study["samples"] | {"data": both}})
    assert len(result.model.patients) == 15


def test_ids_may_be_row_numbers(study, sheet, values):
    study["samples"]["data"] = sheet.drop(columns="sample")
    scores = fit_study(with_layer(study, values.reset_index(drop=True))).predictions
    assert dict(zip(scores["sample"].astype(int), scores["label"], strict=True)) == dict(sheet["diagnosis"])
    assert (scores["predicted"] == scores["label"]).mean() > 0.75


@pytest.mark.parametrize("function", ["fit_study", "evaluate_study"])
def test_the_audits_warnings_are_raised(study, sheet, function):
    sheet["site"] = np.where(sheet["diagnosis"] == "cancer", "north", "south")
    with pytest.warns(DataWarning, match="'site' alone predicts the label") as caught:
        getattr(oncoflow, function)(study)
    assert [warning.filename for warning in caught] == [__file__]


def test_a_result_shows_its_verdict_as_text_and_writes_its_report(study, sheet, tmp_path):
    sheet["diagnosis"] = sheet["diagnosis"].replace("cancer", "<b>cancer")
    study["samples"]["positive"] = "<b>cancer"
    result = fit_study(study)
    assert "The best model is logistic" in repr(result)
    assert "&lt;b&gt;cancer" in result._repr_html_()
    assert list(result.audit.columns[:3]) == ["check", "level", "message"]
    assert "Leading markers" in result.write_report(tmp_path / "a" / "report.html").read_text()


def test_a_saved_model_scores_alike_and_warns_of_a_shifted_batch(study, values, tmp_path):
    model = fit_study(study).model
    model.save(tmp_path / "model")
    loaded = load_model(tmp_path / "model")
    pd.testing.assert_frame_equal(loaded.predict({"serum": values}), model.predict({"serum": values}))
    with pytest.warns(DataWarning, match="shifted"):
        loaded.predict({"serum": values + np.resize([2, -2], 12)})
    (tmp_path / "model").write_bytes((tmp_path / "model").read_bytes()[:500])
    with pytest.raises(InputError, match="not a whole model file"):
        load_model(tmp_path / "model")


@pytest.mark.parametrize(
    ("layer", "message"),
    [
        ({"data": np.ones((3, 3))}, "a DataFrame or an AnnData"),
        ({"data": pd.DataFrame({"m": [1.0]}), "path": "x.csv"}, "not both"),
        (
            {"data": pd.DataFrame({"m": [1.0, 2.0], "n": [2.0, 1.0]}, ["x", "y"])},
            "none of the study's samples",
        ),
    ],
)
def test_a_wrong_table_is_named(study, layer, message):
    with pytest.raises(InputError, match=message):
        fit_study(study | {"layers": {"serum": {"kind": "table"} | layer}})


SCRIPT = """
import os, time
from sklearn.naive_bayes import GaussianNB
import oncoflow
from tests.api.conftest import serum_cohort

class Slow(GaussianNB):
    def fit(self, X, y):
        time.sleep(0.3)
        open(f"{FOLDER}/{os.getpid()}", "w").close()
        return super().fit(X, y)

FOLDER = %r
print("started")
sheet, values = serum_cohort()
result = oncoflow.fit_study({
    "samples": {"data": sheet, "id": "sample", "label": "diagnosis", "positive": "cancer"},
    "layers": {"serum": {"kind": "table", "data": values}},
    "models": [{"slow": Slow()}],
}, workers=2)
print(type(result.models["slow", "serum"].views[0].estimator.foreign.estimator) is Slow)
"""


def test_a_script_without_a_guard_uses_other_processes_for_its_own_class(tmp_path, pytestconfig):
    (tmp_path / "pids").mkdir()
    (tmp_path / "script.py").write_text(
        f"import sys; sys.path.append({str(pytestconfig.rootpath)!r})" + SCRIPT % str(tmp_path / "pids")
    )
    done = subprocess.run([sys.executable, tmp_path / "script.py"], capture_output=True, text=True)
    assert done.stdout.split() == ["started", "True"], done.stderr
    assert len(list((tmp_path / "pids").iterdir())) > 1
    assert "job" in done.stderr
