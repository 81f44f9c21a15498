"""Users' own classifiers, and those that other packages add."""

import json
import subprocess
import sys
import tomllib
from pathlib import Path

import nbformat
import pandas as pd
import pytest
from nbclient import NotebookClient
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from oncoflow import InputError, fit_study, load_model
from tests.cohorts import write_study
from tests.workspaces import Site

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.mark.parametrize(
    "estimator",
    [
        "sklearn.naive_bayes.GaussianNB",
        make_pipeline(SelectKBest(k=4), LinearSVC()),
        RandomForestClassifier(10),
        HistGradientBoostingClassifier(max_iter=5, min_samples_leaf=5),
    ],
    ids=["import path", "pipeline without probabilities", "forest", "boosting"],
)
def test_a_classifier_is_calibrated_compared_and_saved(study, values, estimator, tmp_path):
    result = fit_study(study | {"models": [{"mine": estimator}]}, workers=1)
    assert result.leaderboard.set_index("model").loc["mine", "auc"] > 0.7
    assert result.predictions["p_cancer"].between(0.0001, 0.9999).mean() > 0.8
    assert list(result.tables["tables/comparisons.csv"]["other_model"].unique()) == ["logistic"]
    result.models["mine", "serum"].save(tmp_path / "model")
    scores = [
        model.predict({"serum": values})
        for model in (result.models["mine", "serum"], load_model(tmp_path / "model"))
    ]
    pd.testing.assert_frame_equal(*scores)
    again = fit_study(study | {"models": [{"mine": estimator}]}, workers=1)
    pd.testing.assert_frame_equal(again.predictions, result.predictions)


def test_a_search_space_is_searched(study):
    mine = {
        "estimator": make_pipeline(SelectKBest(k=1), LinearSVC()),
        "search": {"selectkbest__k": [1, 3, "all"], "linearsvc__C": {"low": 0.01, "high": 1.0, "log": True}},
        "trials": 5,
    }
    trials = fit_study(study | {"models": [{"mine": mine}], "tuning": {}}).tables["tables/trials.csv"]
    final = trials[(trials["model"] == "mine") & (trials["fold"] == "final")]
    assert len(final) == 5
    assert json.loads(final.loc[final["loss"].idxmin(), "parameters"])["selectkbest__k"] != 1


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ({"mine": LinearRegression()}, "no scikit-learn classifier"),
        ({"mine": "nowhere.Model"}, "cannot be imported"),
        ({"svm": LinearSVC()}, "has a model 'svm' already"),
        ({"mine": {"estimator": LinearSVC(), "search": {"c": [1]}}}, "Did you mean 'C'"),
        ({"mine": LinearSVC(C=-1)}, "could not be fitted"),
    ],
)
def test_a_wrong_model_is_named(study, model, message):
    with pytest.raises(InputError, match=message):
        fit_study(study | {"models": [model]})


MODULE = """
from pathlib import Path
from sklearn.naive_bayes import GaussianNB

Path(__file__).with_name("imported").touch()

class Bayes(GaussianNB):
    pass
"""
LOAD = "import oncoflow, sys; print(oncoflow.load_model(sys.argv[1], trusted=sys.argv[2:]))"


def test_a_workspace_trains_and_serves_outside_models_which_load_elsewhere_only_if_trusted(tmp_path):
    site, packages = Site(tmp_path / "workspace"), tmp_path / "packages"
    # As pip would install it, which here would have to download a build tool.
    (packages / "oncoflow_centroid-1.0.dist-info").mkdir(parents=True)
    (packages / "oncoflow_centroid-1.0.dist-info" / "METADATA").write_text(
        "Name: oncoflow-centroid\nVersion: 1.0"
    )
    declared = tomllib.loads((EXAMPLES / "plugin/pyproject.toml").read_text())["project"]["entry-points"]
    points = [
        f"[{group}]\n{name} = {value}" for group, named in declared.items() for name, value in named.items()
    ]
    (packages / "oncoflow_centroid-1.0.dist-info" / "entry_points.txt").write_text("\n".join(points))
    site.env["PYTHONPATH"] = f"{packages}:{EXAMPLES / 'plugin'}"
    study = write_study(
        site.root / "data", models=["centroid", {"bayes": "my_models.Bayes"}], tuning={"trials": 2}
    )
    (site.root / "my_models.py").write_text(MODULE)
    site.configure({"one": study})
    site.call("run")
    board = site.result("one", "leaderboard.csv").set_index("model")
    assert board.loc[["centroid", "bayes"], "auc"].min() > 0.8
    assert board.index[0] != "logistic"
    site.call("predict", "one", "--version=1", "--layer=a=data/a.csv", "--output=scores.csv")

    (site.root / "imported").unlink()
    for model, package in [("bayes", "my_models"), ("centroid", "oncoflow_centroid")]:
        command = [sys.executable, "-c", LOAD, f"stages/one/models/{model}.a.zip"]
        refused = subprocess.run(command, cwd=site.root, env=site.env, capture_output=True, text=True)
        assert "InputError" in refused.stderr
        assert (site.root / "imported").exists() == (model != "bayes")
        assert "FittedPipeline" in site.call(*command[1:], package, program="python")


def test_the_notebook(tmp_path, monkeypatch):
    for variable in ("JUPYTER_RUNTIME_DIR", "IPYTHONDIR"):
        monkeypatch.setenv(variable, str(tmp_path))
    notebook = nbformat.read(EXAMPLES / "notebook.ipynb", as_version=4)
    NotebookClient(notebook, timeout=600, resources={"metadata": {"path": tmp_path}}).execute()
    shown = [
        output.get("data", {}).get("text/html", "")
        for cell in notebook.cells
        for output in cell.get("outputs", [])
    ]
    assert any("The best model is" in html and "xgboost" in html for html in shown)
    assert "XGBClassifier" in (tmp_path / "report.html").read_text()
    with pytest.raises(InputError, match="would run the code of 'xgboost"):
        load_model(tmp_path / "model.oncoflow")
