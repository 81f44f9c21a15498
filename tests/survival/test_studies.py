import re
from importlib import import_module

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator
from sklearn.naive_bayes import GaussianNB

import oncoflow
from oncoflow.config.study import Study
from oncoflow.errors import InputError
from oncoflow.ingest.join import read_cohort
from oncoflow.models.adapter import adapted
from oncoflow.models.survival.cox import Cox, RankCox
from oncoflow.models.survival.likelihood import RiskSets, fit_cox, follow_up
from oncoflow.outcomes.survival.markers import score_tests
from oncoflow.outcomes.survival.metrics import concordance
from oncoflow.outcomes.survival.report.hazards import hazard_tables
from oncoflow.outcomes.survival.simulate import simulated_cohort
from oncoflow.report import rendered
from oncoflow.report.subject import Subject
from tests.survival.cohorts import cohort_of, fitted, study_of, table

SHEET, VALUES = simulated_cohort(1, patients=200, genes=60)
MODELS = ["cox", "forest", "boosting", "ensemble"]


@pytest.fixture(scope="module")
def result():
    sheet = SHEET.assign(split=["train"] * 160 + ["test"] * 40, site=list("ab") * 100)
    layers = {
        "clinic": {"kind": "clinical", "data": SHEET, "columns": ["age", "stage"]},
        "rna": {"kind": "expression", "scale": "log", "data": VALUES[10:]},
    }
    return fitted(sheet, layers, {"split": "split", "batch": "site"}, models=MODELS)


def test_every_model_ranks_patients_and_joined_layers_lead(result):
    board = result.leaderboard
    assert list(board.columns[:5]) == ["model", "feature_set", "c_index", "c_index_low", "c_index_high"]
    assert board["feature_set"].iloc[0] == "all"
    assert (board.query("feature_set == 'all'")["c_index_low"] > 0.55).sum() == len(MODELS)
    assert (board["calibration[36]"].abs() < 0.05).all()
    assert list(result.predictions.columns[5:9]) == ["time", "event", "risk", "risk_group"]


def test_the_planted_genes_are_the_markers(result):
    called = result.markers.query("layer == 'rna' and q_value < 0.05")
    assert len(called) > 10
    assert ((called["marker"] < "GENE030") & (called["effect"] > 0)).mean() > 0.9


def test_a_saved_model_scores_alone_as_in_a_batch(result, tmp_path):
    sheet, values = simulated_cohort(1, patients=200, genes=60)
    result.model.save(tmp_path / "model.zip")
    batch = result.model.predict({"clinic": sheet, "rna": values})
    alone = oncoflow.load_model(tmp_path / "model.zip").predict({"clinic": sheet[:1], "rna": values[:1]})
    columns = ["risk", "risk_group", "survival_12", "survival_36", "survival_60"]
    pd.testing.assert_frame_equal(alone[columns], batch[columns][:1])
    ranked = batch.sort_values("risk")
    assert ranked["survival_36"].is_monotonic_decreasing
    assert (ranked["survival_12"] > ranked["survival_60"]).all()
    assert 0.35 < (batch["risk_group"] == "high").mean() < 0.65


def test_the_report(result, tmp_path):
    result.write_report(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    assert "_nolegend_" not in rendered(result._evaluated)[1]["curves_calibration"]
    for words in [
        "Survival by risk group",
        "Proportional hazards p",
        "Competing risks",
        "adjusted log-rank p",
    ]:
        assert words in page
    assert "could not be drawn" not in page
    assert "score test" in page
    assert not re.search("Welch|voom|moderated t", re.sub(r"(?s)<svg.*?</svg>", "", page))


def test_the_hazard_ratio_of_a_category_is_that_of_having_it():
    sheet = SHEET.assign(late=np.where(SHEET["age"] > SHEET["age"].quantile(0.85), "yes", "no"))
    sheet.loc[sheet.index[:20], "late"] = None
    found = fitted(sheet, {"clinic": {"kind": "clinical", "data": sheet, "columns": ["late"]}})
    *_, panel = hazard_tables(Subject(found._evaluated))
    known = sheet[20:]
    sets = RiskSets(known["months"].to_numpy(), known["vital_status"].to_numpy() == "Dead")
    (slope,) = fit_cox((known[["late"]] == "yes").to_numpy(float), sets).coefficients
    assert panel.content["Hazard ratio"].item().startswith(f"{np.exp(slope):.3f}")


def test_a_subgroup_that_misses_a_horizon_has_no_mean_over_them(result):
    held_out = result._evaluated.leaderboard.own[result._evaluated.leaderboard.winner]
    short = held_out.of(held_out.samples[held_out.time < 50])
    assert np.isfinite(short.estimate("brier", at=36).value)
    assert np.isnan(short.estimate("brier").value)


def test_a_useless_layer_does_not_drown_the_clinical_one():
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 300)), SHEET.index).add_prefix("g")
    layers = table(noise) | {"clinic": {"kind": "clinical", "data": SHEET, "columns": ["age", "stage"]}}
    scores = fitted(SHEET, layers).leaderboard.set_index("feature_set")["c_index"]
    assert scores["all"] > scores["clinic"] - 0.02 > scores["x"]


def test_ranks_serve_skewed_features_and_gaps_give_no_confident_risk():
    sheet, values = simulated_cohort(2, patients=600, genes=150)
    skewed = np.exp(2.5 * (values - values.mean()) / values.std()).assign(flat=1.0)
    skewed = ((skewed - skewed[:200].mean()) / skewed[:200].std()).fillna(0)
    target = follow_up(sheet["months"], sheet["vital_status"] == "Dead")
    fits = [model.fit(skewed[:200], target[:200]) for model in (Cox(), RankCox())]
    plain, ranked = (
        concordance(target["time"], target["event"], fit.predict(skewed), np.arange(600) < 200)
        for fit in fits
    )
    assert ranked.value > plain.value
    risks = fits[1].predict(skewed)
    assert fits[1].predict(skewed[:1].assign(flat=9.0)) == pytest.approx(risks[0])
    assert abs(fits[1].predict(skewed[:1] * 0)) < risks.std()


def test_an_expression_layer_passes_on_more_genes_unless_told_otherwise():
    rna = {"kind": "expression", "path": "rna.csv"}
    study = Study.checked(study_of(SHEET, {"a": rna, "b": rna | {"max_markers": 500}}), where="test")
    assert [layer.max_markers for layer in study.layers.values()] == [5000, 500]


def test_a_cohort_without_censoring_is_tuned_and_permuted():
    sheet = SHEET[SHEET["vital_status"] == "Dead"]
    found = fitted(sheet, table(VALUES), tuning={"trials": 2}, evaluation={"permutations": 1})
    assert found.leaderboard["c_index"].iloc[0] > 0.55


def test_replicates_are_no_further_evidence():
    twice = [pd.concat([part, part.rename(index="{}b".format)]) for part in (SHEET, VALUES)]
    cohorts = (
        cohort_of(SHEET, VALUES),
        cohort_of(twice[0].assign(p=[*SHEET.index] * 2), twice[1], patient="p"),
    )
    pd.testing.assert_frame_equal(*(score_tests(one.layers["x"].values, one.design) for one in cohorts))


def test_skewed_noise_gives_no_markers_and_a_covariate_explains_its_own():
    rng, design = np.random.default_rng(0), cohort_of(SHEET, VALUES).design
    assert not score_tests(pd.DataFrame(rng.lognormal(0, 2, (200, 3000))), design)["selected"].any()
    proxy = (VALUES["GENE000"] + rng.normal(0, 0.3, 200)).to_frame()
    assert score_tests(proxy, design)["p_value"].item() < 0.001
    adjusted = cohort_of(SHEET.assign(score=VALUES["GENE000"]), VALUES, covariates=["score"]).design
    assert score_tests(proxy, adjusted)["p_value"].item() > 0.01


def test_the_audit_sets_batches_against_survival_and_follow_up():
    is_short = SHEET["months"] < SHEET["months"].median()
    audit = fitted(SHEET.assign(site=np.where(is_short, "a", "b")), table(VALUES), {"batch": "site"}).audit
    levels = audit.set_index("check")["level"]
    assert (levels["survival by batch"], levels["follow-up by batch"]) == ("warning", "note")


def test_a_batch_that_was_only_followed_for_less_long_is_no_confounder():
    is_recent = np.arange(200) % 2 == 0
    cut = is_recent & (SHEET["months"] > 6)
    sheet = SHEET.assign(
        site=np.where(is_recent, "a", "b"),
        months=SHEET["months"].mask(cut, 6),
        vital_status=SHEET["vital_status"].mask(cut, "Alive"),
    )
    audit = fitted(sheet, table(VALUES), {"batch": "site"}).audit
    assert list(audit["check"][audit["check"].str.contains("batch")]) == ["follow-up by batch"]


def test_methylation_has_loci_and_regions(tmp_path):
    betas = 1 / (1 + np.exp(VALUES.mean() - VALUES))
    places = pd.DataFrame({"probe": betas.columns, "chr": "chr1", "pos": 1 + 100 * np.arange(60)})
    places.to_csv(tmp_path / "probes.csv", index=False)
    layer = {"kind": "methylation", "data": betas.round(3), "annotation": tmp_path / "probes.csv"}
    found = fitted(SHEET, {"dna": layer}, feature_sets={"both": ["dna.loci", "dna.regions"]})
    regions = found.markers.query("view == 'regions' and q_value < 0.01")
    assert sorted(regions["name"]) == ["chr1:1-901", "chr1:1001-1901", "chr1:2001-2901"]
    assert found.leaderboard["c_index_low"].item() > 0.55
    found.write_report(tmp_path / "report.html")
    assert "could not be drawn" not in (tmp_path / "report.html").read_text()


class FirstFeature(BaseEstimator):
    def fit(self, features, target):
        return self

    def predict(self, features):
        return 100 + features[:, 0]

    predict_survival_function = predict


def test_an_outside_model_must_suit_the_outcome():
    target = follow_up(SHEET["months"], SHEET["vital_status"] == "Dead")
    risks = adapted(FirstFeature()).fit(FirstFeature(), VALUES, target, SHEET.index).predict(VALUES)
    assert (risks.mean(), risks.std()) == pytest.approx((0, 1))
    with pytest.raises(InputError, match="Give a survival model"):
        fitted(SHEET, table(VALUES), models=[{"bayes": GaussianNB()}])


def test_whole_batches_repeats_and_a_test_split_without_events(tmp_path):
    is_test = (SHEET["vital_status"] == "Alive") & (np.arange(200) < 20)
    sheet = SHEET.assign(site=np.arange(200) % 8, split=np.where(is_test, "test", "train"))
    evaluation = {"group_by": "batch", "repeats": 2, "folds": 4}
    found = fitted(sheet, table(VALUES), {"batch": "site", "split": "split"}, evaluation=evaluation)
    assert found.leaderboard["c_index_low"].item() > 0.5
    assert found.leaderboard["test_c_index"].isna().all()
    found.write_report(tmp_path / "report.html")


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["isomir", "nmr"])
def test_other_kinds_of_layer(kind, tmp_path):
    """The demo's last class is given short lives."""
    demo = import_module(f"oncoflow.assays.{kind}.simulate").write_demo(tmp_path, 0)
    study = Study.checked(demo, where="demo").within(tmp_path)
    design, rng = read_cohort(study.samples, study.layers).design, np.random.default_rng(0)
    labels = design.labels[design.patients.drop_duplicates().index]
    months = rng.exponential(np.where(labels == design.classes[-1], 5, 50))
    sheet = pd.DataFrame({"months": months, "vital_status": rng.random(len(months)) < 0.75}, labels.index)
    layers = {name: options.model_dump(exclude_unset=True) for name, options in study.layers.items()}
    found = fitted(sheet.rename_axis("sample"), layers)
    assert found.leaderboard["c_index"].iloc[0] > 0.55
    assert found.markers["z"].notna().any()
    found.write_report(tmp_path / "report.html")
    assert "could not be drawn" not in (tmp_path / "report.html").read_text()
