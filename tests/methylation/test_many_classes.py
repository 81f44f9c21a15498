"""The test and the choice of markers for an atlas, and a whole small atlas."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit

import oncoflow
from benchmarks.simulated_atlas import atlas_study, write_atlas
from oncoflow.assays.methylation.cosine import direction
from oncoflow.assays.methylation.features import MethylationFeatures
from oncoflow.cohort import Design

SIZES = [5, 6, 8, 8, 10, 10, 15, 20, 20, 30, 60, 80]
CODES = np.repeat(np.arange(len(SIZES)), SIZES)
SAMPLES = pd.Index([f"S{number:03d}" for number in range(len(CODES))])
LABELS = pd.Series([f"c{code:02d}" for code in CODES], SAMPLES, dtype="category")


def noise(probes=3000, seed=0):
    rng = np.random.default_rng(seed)
    return rng.choice([-2, 0, 2], probes) + rng.normal(0, 0.4, (len(CODES), probes))


def betas_of(logits, outliers=0.0):
    rng, betas = np.random.default_rng(1), expit(logits)
    betas = np.where(rng.random(betas.shape) < outliers, rng.random(betas.shape), betas)
    betas[rng.random(betas.shape) < outliers] = np.nan
    return pd.DataFrame(betas.astype(np.float32), SAMPLES).add_prefix("cg")


def design_of(samples=SAMPLES):
    return Design(LABELS, SAMPLES.to_series(), pd.DataFrame(index=SAMPLES)).of(samples)


def test_a_large_class_gets_welchs_test():
    logits = noise(200)
    logits[CODES == 11, :20] += 0.3
    betas = betas_of(logits)
    loci = oncoflow.differential_methylation(betas, LABELS).head(20).query("contrast == 'c11'")
    cases, others = (betas.loc[side, loci.index] for side in (CODES == 11, CODES != 11))
    welch = stats.ttest_ind(direction(cases), direction(others), equal_var=False).pvalue
    assert len(loci) >= 18
    np.testing.assert_allclose(np.log(loci["p_value"] / len(SIZES)), np.log(welch), rtol=0.3)
    np.testing.assert_allclose(loci["delta_beta"], cases.mean() - others.mean(), atol=1e-5)


@pytest.mark.parametrize("outliers", [0, 0.02])
def test_small_classes_get_their_loci_and_few_others_are_called(outliers):
    logits = noise()
    for code in range(4):
        own = slice(30 * code, 30 * code + 30)
        logits[code == CODES, own] += np.where(logits[:, own].mean(axis=0) > 1, -2.5, 2.5)
    loci = oncoflow.differential_methylation(betas_of(logits, outliers), LABELS)
    called = (loci["q_value"] < 0.05).to_numpy()
    assert called[:120].mean() > 0.8
    assert called[120:].sum() <= 0.05 * called.sum()
    assert (loci["contrast"][:120] == np.repeat(["c00", "c01", "c02", "c03"], 30))[called[:120]].all()


def test_a_small_class_that_is_only_wider_is_not_called():
    logits = np.random.default_rng(0).normal(0, 0.3, (len(CODES), 3000)) * np.where(CODES < 2, 4, 1)[:, None]
    loci = oncoflow.differential_methylation(betas_of(logits), LABELS)
    assert (loci["q_value"] < 0.05).sum() <= 3


def test_covariates_and_replicates_make_no_loci():
    rng = np.random.default_rng(2)
    age = rng.normal(size=len(CODES)) + 2 * (CODES == 9)
    logits = 0.3 * noise(500)
    aged = betas_of(logits + 0.3 * age[:, None])
    assert (oncoflow.differential_methylation(aged, LABELS)["q_value"] < 0.05).mean() > 0.9
    assert (oncoflow.differential_methylation(aged, LABELS, covariates=age)["q_value"] < 0.05).sum() <= 2
    patients = 100 * CODES + np.arange(len(CODES)) % 4
    copies = betas_of(logits[np.unique(patients, return_index=True)[1]][pd.factorize(patients, sort=True)[0]])
    assert (oncoflow.differential_methylation(copies, LABELS)["q_value"] < 0.05).mean() > 0.5
    assert (oncoflow.differential_methylation(copies, LABELS, patients=patients)["q_value"] < 0.05).sum() <= 2


def test_a_region_of_one_class_is_found():
    logits = noise(400)
    logits[CODES == 2, 10:15] += 2
    betas = betas_of(logits, 0.01)
    places = pd.DataFrame({"chr": "chr1", "pos": np.arange(400) // 5 * 5000 + np.arange(400)}, betas.columns)
    called = oncoflow.methylated_regions(betas, LABELS, places).query("q_value < 0.05")
    assert called[["contrast", "probes"]].to_numpy().tolist() == [["c02", "cg10;cg11;cg12;cg13;cg14"]]


@pytest.fixture(scope="module")
def sisters():
    """Two classes share 600 strong loci, and differ in 10 weaker ones."""
    logits = 0.2 * noise(2000) + np.random.default_rng(3).normal(0, 0.3, (len(CODES), 2000))
    logits[np.isin(CODES, [7, 8]), :600] += 3
    logits[CODES == 8, 600:610] += 1.2
    logits[:, 610:1000] += np.random.default_rng(4).normal(0, 1, (len(SIZES), 390))[
        np.where(CODES == 8, 7, CODES)
    ]
    return betas_of(logits, 0.005)


def test_sister_classes_get_the_markers_that_part_them(sisters):
    markers = MethylationFeatures(max_markers=48).fit(sisters, design_of()).markers_
    parting = markers[markers["marker"].isin(sisters.columns[600:610])]
    assert len(parting) >= 5
    assert set(parting["chosen_for"]) | set(parting["against"]) == {"c07", "c08"}
    assert markers["chosen_for"].value_counts().tolist() == [4] * len(SIZES)


def test_neither_other_samples_nor_any_order_changes_a_fit(sisters):
    train = SAMPLES[np.arange(len(SAMPLES)) % 5 > 0]
    places = pd.DataFrame({"chr": "chr1", "pos": 100 * np.arange(2000), "gene": "A"}, sisters.columns)
    alone = MethylationFeatures(("loci", "regions"), max_markers=24).fit(
        sisters.loc[train], design_of(train), places
    )
    others = sisters.copy()
    others[~SAMPLES.isin(train)] = 0.99
    among = MethylationFeatures(alone.views, max_markers=24)
    among.fit_among(others.iloc[::-1, ::-1], design_of(train), places)
    for view, features in among.features(sisters, alone.views).items():
        pd.testing.assert_frame_equal(features, alone.features(sisters, [view])[view], atol=1e-4)


@pytest.mark.slow
def test_an_atlas_is_learned_and_reported_without_a_false_alarm(tmp_path):
    write_atlas(tmp_path, 0, samples=360, probes=3000, classes=34)
    study = atlas_study(tmp_path, regions=True) | {"models": ["svm"], "feature_sets": {"loci": ["dna.loci"]}}
    result = oncoflow.fit_study(study, workers=1, progress=False)
    assert result.leaderboard["auc"].iloc[0] > 0.97
    assert "warning" not in set(result.audit["level"])
    result.write_report(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    assert "The commonest errors" in page
    assert "could not be drawn" not in page
