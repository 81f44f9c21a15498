"""A patient gets one answer: alone, in a batch, with shuffled columns, after reloading, and over HTTP."""

import json
import re

import httpx
import numpy as np
import pandas as pd
import pytest

from oncoflow import InputError, fit_study
from oncoflow.assays import KINDS
from oncoflow.config.study import Study
from oncoflow.ingest.join import read_cohort
from oncoflow.notices import collect_notices
from oncoflow.scoring.batches import score_batch
from oncoflow.scoring.loading import load_model
from oncoflow.scoring.new_samples import read_new_samples
from oncoflow.scoring.self_check import require_scorable
from tests.cohorts import edit, write_study
from tests.scoring.training import every_layer_study, train
from tests.workspaces import Site


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """A classifier for each kind of layer, with the files that it was trained on and their values."""
    root = tmp_path_factory.mktemp("scoring")
    study = every_layer_study(root / "data")
    folder, found = train(root, study), {}
    for kind in [*KINDS, "all"]:
        classifier = load_model(folder / f"logistic.{kind}.zip")
        paths = {name: root / study["layers"][name]["path"] for name in classifier.layers}
        found[kind] = classifier, read_new_samples(classifier, paths)
    return found


def probabilities(scores):
    return scores.set_index("sample").filter(like="p_").astype(float)


@pytest.mark.parametrize("kind", [*KINDS, "all"])
def test_a_patient_scores_the_same_alone_and_with_shuffled_columns(trained, kind):
    classifier, layers = trained[kind]
    batch = score_batch(classifier, layers).scores
    assert (batch["status"] == "ok").mean() > 0.95
    assert batch["drivers"].str.contains("high|low").mean() > 0.9
    for sample in batch["sample"][:3]:
        alone = {
            name: values.loc[[sample]].sample(frac=1, axis=1, random_state=0)
            for name, values in layers.items()
        }
        scored = probabilities(score_batch(classifier, alone).scores)
        pd.testing.assert_frame_equal(scored, probabilities(batch).loc[[sample]], rtol=0, atol=1e-6)


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "clinical"])
def test_a_sample_with_few_features_gets_a_reason_and_no_score(trained, kind):
    classifier, layers = trained[kind]
    values = layers[kind].iloc[:2].copy()
    values.iloc[0, values.shape[1] // 6 :] = np.nan
    values.iloc[0, :1] = 0.5
    scores = score_batch(classifier, {kind: values}).scores
    assert re.match(r"not scored: .* below the floor of 70%", scores.loc[0, "status"])
    assert scores["p_tumour"].isna().tolist() == [True, False]


@pytest.mark.parametrize(
    ("kind", "spoil"),
    [("expression", np.log1p), ("isomir", np.log1p), ("methylation", lambda x: 100 * x), ("table", np.exp)],
)
def test_a_sample_on_the_wrong_scale_gets_no_score(trained, kind, spoil):
    classifier, layers = trained[kind]
    scores = score_batch(classifier, {kind: spoil(layers[kind].iloc[:3])}).scores
    assert scores["predicted"].isna().all()
    assert scores["status"].str.startswith(f"not scored: {kind}: ").all()


def test_a_sample_that_lacks_a_layer_is_scored_on_the_others(trained):
    classifier, layers = trained["all"]
    scores = score_batch(classifier, {"table": layers["table"]}).scores
    assert scores["status"].str.contains("scored without nmr").all()
    pd.testing.assert_frame_equal(
        probabilities(scores), probabilities(score_batch(trained["table"][0], layers).scores)
    )


def test_a_shifted_batch_shows_as_novelty_and_drift(trained):
    classifier, layers = trained["table"]
    shifted = {"table": layers["table"] + np.resize([3, -3], layers["table"].shape[1])}
    assert score_batch(classifier, layers).drift["table.features"] < 0.2
    assert score_batch(classifier, shifted).drift["table.features"] > 2
    assert score_batch(classifier, shifted).scores["status"].str.contains("unlike the training").mean() > 0.9


def test_the_model_s_features_settle_the_orientation_of_new_files(trained, tmp_path):
    classifier, layers = trained["table"]
    for number, table in enumerate([layers["table"], layers["table"].T]):
        table.rename_axis("id").to_csv(tmp_path / f"{number}.csv")
        read = read_new_samples(classifier, {"table": tmp_path / f"{number}.csv"})
        np.testing.assert_array_equal(read["table"], layers["table"])
    layers["table"].add_prefix("other_").to_csv(tmp_path / "other.csv")
    with pytest.raises(InputError, match="none of the features"):
        read_new_samples(classifier, {"table": tmp_path / "other.csv"})


_RELOAD = """
import mlflow, pandas
mlflow.set_tracking_uri("sqlite:///mlruns/mlflow.db")
mlflow.pyfunc.load_model("models:/one@champion").predict(pandas.read_parquet("wide.parquet")).to_csv("reloaded.csv")
"""


def test_the_champion_gives_the_same_answers_through_every_interface(trained, tmp_path):
    site, (classifier, layers) = Site(tmp_path / "a é"), trained["all"]
    study = every_layer_study(site.root / "data") | {"feature_sets": {"all": list(KINDS)}}
    site.configure({"one": study})
    site.call("run")
    site.call("promote", "one", "--force")
    site.call(
        "predict",
        "one",
        *(f"--layer={name}={layer['path']}" for name, layer in study["layers"].items()),
        "--output=scored.csv",
    )
    pd.testing.assert_frame_equal(
        probabilities(pd.read_csv(site.root / "scored.csv")),
        probabilities(score_batch(classifier, layers).scores),
        rtol=0,
        atol=1e-6,
    )
    assert site.query("SELECT count(*) FROM metrics WHERE key = 'drift.nmr.features'") == [(1,)]

    # Each of these samples has one layer, so that every kind decides an answer.
    single = {name: values.iloc[[row]] for row, (name, values) in enumerate(layers.items())}
    wide = pd.concat([values.add_prefix(f"{name}:") for name, values in single.items()], axis=1)
    wide = wide.reindex([*wide.index, "blank"])
    wide.to_parquet(site.root / "wide.parquet")
    site.call("-c", _RELOAD, program="python")
    with site.running("serve", "one", "--port", 0) as server:
        url = re.search(r"http://127\.0\.0\.1:\S+", server.stdout.readline())[0]
        reply = httpx.post(
            url, json={"dataframe_split": json.loads(wide.to_json(orient="split"))}, timeout=60
        )
        refusal = httpx.post(url, json={"dataframe_records": [{"unknown": 1}]})
    assert "NaN" not in reply.text
    assert (refusal.status_code, "No column is named like" in refusal.text) == (400, True)
    expected = probabilities(score_batch(classifier, single).scores).reindex(wide.index.rename("sample"))
    for scores in pd.read_csv(site.root / "reloaded.csv"), pd.DataFrame(reply.json()["predictions"]):
        pd.testing.assert_frame_equal(probabilities(scores), expected, rtol=0, atol=1e-6)


def test_features_that_a_batch_lacks_are_named_with_their_look_alikes(trained, tmp_path):
    classifier, layers = trained["table"]
    layers["table"].rename(columns={"f03": "F-03"}).to_csv(tmp_path / "new.csv")
    with collect_notices() as notices:
        read_new_samples(classifier, {"table": tmp_path / "new.csv"})
    assert "lacks 1 of the model's 12 features: 'f03'" in notices[-2]
    assert "F-03 for f03" in notices[-1]


def test_a_view_without_features_validates_and_scores(tmp_path):
    study = every_layer_study(tmp_path)
    layer = study["layers"]["methylation"]
    # Probes a megabase apart form no region.
    edit(layer["annotation"], lambda probes: probes.assign(pos=np.arange(1, 81) * 1_000_000))
    study |= {
        "layers": {"dna": layer},
        "feature_sets": {"both": ["dna.loci", "dna.regions"], "none": ["dna.regions"]},
    }
    models = fit_study(study).models
    assert models["logistic", "both"].views[1].estimator is None
    assert models["logistic", "both"].predict({"dna": layer["path"]})["predicted"].notna().all()
    assert models["logistic", "none"].predict({"dna": layer["path"]})["p_tumour"].nunique() == 1


def test_a_model_must_score_its_own_files_whichever_worksheet_they_are_on(tmp_path):
    study = write_study(tmp_path)
    values = pd.read_csv(tmp_path / "a.csv", index_col=0)
    with pd.ExcelWriter(tmp_path / "a.xlsx") as workbook:
        (1000 * values).to_excel(workbook, sheet_name="raw")
        values.to_excel(workbook, sheet_name="scaled")
    study["layers"]["a"] |= {"path": tmp_path / "a.xlsx", "worksheet": "scaled"}
    settings, model = Study.model_validate(study), fit_study(study).model
    cohort = read_cohort(settings.samples, settings.layers)
    require_scorable(model, cohort, settings.layers)
    (1000 * values).to_excel(tmp_path / "a.xlsx")
    with pytest.raises(InputError, match="cannot score its own training file of layer 'a'"):
        require_scorable(model, cohort, settings.layers)
