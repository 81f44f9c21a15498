"""Below a detection limit is low and above it is high, from the file to the probability."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from oncoflow import DataWarning, InputError, differential_expression, evaluate_study, read_layer
from oncoflow.assays import assay_of, options_of
from oncoflow.cohort import Design
from oncoflow.scoring.batches import score_batch
from oncoflow.scoring.loading import load_model

SPELLINGS = {
    **dict.fromkeys(
        ["<LOD", "< LLOQ", "BDL", "ND", "n.d.", "N/D", "OOR <", "≤ LOQ", "Not detected"], -np.inf
    ),
    **dict.fromkeys(["> ULOQ", "OOR >", "ALQ", "above range", ">Max"], np.inf),
    **dict.fromkeys(["<0.05", "<0,05", "≤0.05", "<= 0.05", "<5E-2", "<LOD (0.05)"], 0.05),
    **dict.fromkeys([">1000", "≥ 1000"], 1000),
}
SAMPLES = pd.Index([f"s{row:02}" for row in range(40)], name="sample")
IS_CASE = np.arange(40) % 2 == 1
DESIGN = Design(
    pd.Series(pd.Categorical(["healthy", "cancer"] * 20, ["healthy", "cancer"]), SAMPLES),
    SAMPLES.to_series(),
    pd.DataFrame(index=SAMPLES),
)
WRITERS = {
    "csv": pd.DataFrame.to_csv,
    "txt": lambda table, path: table.to_csv(path, sep=";"),
    "xlsx": pd.DataFrame.to_excel,
    "parquet": lambda table, path: table.astype(str).to_parquet(path),
}
LAYERS = [
    ("table", {}),
    ("table", {"transform": "log"}),
    ("nmr", {"biofluid": "serum"}),
    ("nmr", {"biofluid": "urine"}),
    ("nmr", {"biofluid": "urine", "normalisation": "total"}),
    ("expression", {}),
    ("expression", {"scale": "log"}),
    ("isomir", {}),
    ("isomir", {"scale": "log"}),
]


def amounts(*, scale="linear", **_):
    logs = np.random.default_rng(0).normal(np.linspace(8, 12, 30), 0.4, size=(40, 30))
    return pd.DataFrame(logs if scale == "log" else np.rint(2**logs), SAMPLES).add_prefix("m")


def fitted(values, kind, options):
    settings = options_of(kind)(kind=kind, path="file.csv", **options)
    view = settings.default_views()[0]
    return assay_of(kind).featurizer(settings, [view], 0).fit(values, DESIGN), view


@pytest.mark.parametrize("suffix", WRITERS)
@pytest.mark.parametrize("transposed", [False, True])
def test_every_spelling_is_read_in_every_format(suffix, transposed, tmp_path):
    ids = list(SAMPLES[: len(SPELLINGS) + 2])
    table = pd.DataFrame({"Marker": [*SPELLINGS, 0.05, 1000], "Serine": 2.5, "Valine": 3.5}, ids)
    WRITERS[suffix](table.T if transposed else table, path := tmp_path / f"panel.{suffix}")
    marker = read_layer(path, kind="table", samples=ids, transform="log")["Marker"].to_numpy()
    np.testing.assert_allclose(marker[:-2], list(SPELLINGS.values()), rtol=1e-6)
    assert (marker[-10:-4] < marker[-2]).all()
    assert (marker[-4:-2] > marker[-1]).all()


def test_a_folder_keeps_each_files_own_limits_and_refuses_a_written_infinity(tmp_path):
    for sample in "ab":
        (tmp_path / f"{sample}.txt").write_text("g1\t<LOD\ng2\t5\ng3\t>90\n")
    np.testing.assert_allclose(read_layer(tmp_path, kind="table"), [[-np.inf, 5, 90]] * 2, rtol=1e-6)
    (tmp_path / "b.txt").write_text("g1\t<LOD\ng2\t-inf\ng3\t>90\n")
    with pytest.raises(InputError, match="1 infinite values, such as -inf for 'g2'"):
        read_layer(tmp_path, kind="table")


def test_a_beta_beyond_a_limit_is_at_the_end_of_its_range(tmp_path):
    (path := tmp_path / "betas.csv").write_text("probe,a,b\ncg001,<LOD,0.5\ncg002,>ULOQ,<0.05\n")
    np.testing.assert_allclose(read_layer(path, kind="methylation"), [[0, 1], [0.5, 0.05]], rtol=1e-5)


@pytest.mark.parametrize(("kind", "options"), LAYERS)
@pytest.mark.parametrize(("cell", "side"), [("<LOD", -1), (">ULOQ", 1)])
def test_a_marker_beyond_the_limit_in_one_class_leads(kind, options, cell, side, tmp_path):
    table = amounts(**options).astype(object)
    table.loc[IS_CASE, "m9"] = cell
    table.to_csv(path := tmp_path / "layer.csv")
    values = read_layer(path, kind=kind, samples=SAMPLES, **options)
    featurizer, view = fitted(values, kind, options)
    conformed = featurizer.conform(values)
    features = featurizer.transform(conformed, view)
    assert np.isfinite(features).all(axis=None)
    assert (side * features.loc[IS_CASE, "m9"]).min() > (side * features.loc[~IS_CASE, "m9"]).max()
    best = featurizer.markers_.nsmallest(1, "q_value").iloc[0]
    assert (best["marker"], np.sign(best["effect"])) == ("m9", side)
    assert (featurizer.problems(conformed) == "").all()
    pd.testing.assert_frame_equal(featurizer.transform(conformed[1:2], view), features[1:2])


@pytest.mark.parametrize(("kind", "options"), LAYERS)
def test_limits_first_met_in_scoring_lie_outside_the_training_values(kind, options):
    values = amounts(**options)
    values.loc[IS_CASE, "m9"] *= 1.5
    featurizer, view = fitted(values, kind, options)
    new = featurizer.conform(values[:3].assign(m9=[-np.inf, np.inf, -np.inf]))
    new.iloc[2] = -np.inf
    trained = featurizer.transform(featurizer.conform(values), view)["m9"]
    low, high = featurizer.transform(new[:2], view)["m9"]
    assert low < trained.min() < trained.max() < high
    assert list(featurizer.problems(new) != "") == [False, False, True]


def test_a_spectrum_is_averaged_with_its_undetected_points_on_the_baseline():
    values = pd.concat([amounts()] * 10, axis=1).set_axis(
        [f"{1 + at / 500:.3f}" for at in range(300)], axis=1
    )
    zeroed, censored = values.copy(), values.copy()
    zeroed.iloc[IS_CASE, 100:120], censored.iloc[IS_CASE, 100:120] = 0, -np.inf
    features = []
    for spectra in (zeroed, censored):
        featurizer, view = fitted(spectra, "nmr", {"biofluid": "urine"})
        features.append(featurizer.transform(featurizer.conform(spectra), view))
    pd.testing.assert_frame_equal(*features)


def test_differential_expression_finds_a_gene_that_one_class_lacks():
    values = amounts(scale="log")
    values.loc[IS_CASE, "m9"] = -np.inf
    table = differential_expression(values, IS_CASE, scale="log")
    assert list(table.index[table["q_value"] < 0.01]) == ["m9"]
    assert table.loc["m9", "log2_fold_change"] < -1


def test_a_study_finds_the_marker_that_only_cases_have(tmp_path):
    table = amounts().iloc[:, :7].astype(object).assign(diagnosis=DESIGN.labels)
    table.loc[~IS_CASE, "m3"] = "<LOD"
    table.to_csv(path := tmp_path / "cohort.csv")
    study = {
        "samples": {"path": path, "id": "sample", "label": "diagnosis", "positive": "cancer"},
        "layers": {"panel": {"kind": "table", "path": path, "transform": "log"}},
        "models": ["logistic"],
        "tuning": {"trials": 0},
        "evaluation": {"repeats": 1},
    }
    with pytest.warns(DataWarning, match="'m3' alone"):
        assert evaluate_study(study, workers=1)[0]["auc"].item() > 0.99


@pytest.mark.parametrize("kind", ["table", "nmr"])
def test_a_model_of_format_1_takes_them_as_3_sd_from_the_mean(kind):
    model = load_model(Path(__file__).parents[1] / f"scoring/stored/format1/logistic.{kind}.zip")
    ((name, layer),) = model.layers.items()
    old = layer.featurizer.scaler_
    low, high = old.transform(pd.DataFrame(np.outer([-np.inf, np.inf], np.ones(len(old.centre_))))).to_numpy()
    np.testing.assert_allclose(low, -high)
    assert np.sqrt(np.mean(high[old.weight_ > 0] ** 2)) == pytest.approx(3)
    inputs = layer.featurizer.inputs_
    undetected = pd.DataFrame(-np.inf, ["new"], inputs)
    scores = score_batch(model, {name: undetected}).scores.iloc[0]
    assert (scores["coverage"], scores["status"][:10]) == (1, "not scored")
