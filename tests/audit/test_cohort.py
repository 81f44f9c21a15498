from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from oncoflow.audit.cohort import audit_cohort
from oncoflow.audit.confounders import predictive_power
from oncoflow.audit.duplicates import near_duplicates
from oncoflow.cohort import Cohort, Design, Layer
from tests.made_up import cohort_of, prediction_findings, predictions_of


def warnings_of(cohort):
    return {found.check: found.message for found in audit_cohort(cohort, seed=0) if found.level == "warning"}


@pytest.mark.parametrize("sizes", [(60, 40), (10, 10), (200, 20), (30, 30, 12)])
def test_clean_cohorts_get_no_warning(sizes):
    for seed in range(5):
        assert not warnings_of(cohort_of(sizes, classes=list("abc")[: len(sizes)], seed=seed))


@pytest.mark.parametrize("sizes", [(60, 40), (5, 5)])
def test_a_batch_that_coincides_with_the_label_is_a_warning(sizes):
    cohort = cohort_of(sizes)
    batches = cohort.design.labels.map({"healthy": "p1", "cancer": "p2"}).astype(str).rename("plate")
    assert (
        "batch (plate) alone predicts the label with a cross-validated AUC of 1.00"
        in warnings_of(replace(cohort, batches=batches))["batch"]
    )


def test_one_class_of_many_on_its_own_plate_is_a_warning():
    cohort = cohort_of((30,) * 6, classes=list("uvwxyz"))
    batches = cohort.batches.where(cohort.design.labels != "w", "apart")
    assert (
        "30 of the 30 samples marked 'apart' are 'w'"
        in warnings_of(replace(cohort, batches=batches))["batch"]
    )


def test_a_batch_for_each_patient_predicts_nothing():
    cohort = cohort_of()
    design = cohort.design
    patients = design.labels.astype(str) + (
        design.labels.groupby(design.labels, observed=True).cumcount() // 4
    ).astype(str)
    cohort = replace(cohort, design=replace(design, patients=patients), batches=patients)
    assert predictive_power(cohort, seed=0)["auc"][0] == 0.5


@pytest.mark.parametrize(("years", "level"), [(5, "note"), (20, "warning")])
def test_a_covariate_is_judged_by_how_much_it_predicts(years, level):
    cohort = cohort_of((300, 300))
    cohort.design.covariates["age"] += years * cohort.design.labels.cat.codes
    assert [found.level for found in audit_cohort(cohort, seed=0) if "'age'" in found.message] == [level]


def test_layers_missing_in_one_class_are_noted_and_ones_missing_at_random_are_not():
    cohort = cohort_of()
    values, labels = cohort.layers["assay"].values, cohort.design.labels
    cohort.layers["second"] = Layer(values.groupby(labels, observed=True).sample(frac=0.5, random_state=0))
    assert audit_cohort(cohort, seed=0) == []
    cohort.layers["second"] = Layer(values[labels == "cancer"])
    (found,) = audit_cohort(cohort, seed=0)
    assert (found.check, found.level) == ("missing layers", "note")
    assert "40 of the 40 samples marked 'assay + second' are 'cancer'" in found.message


def test_a_copy_is_a_warning_unless_it_is_from_the_same_patient():
    cohort = cohort_of()
    values = cohort.layers["assay"].values
    values.loc["s0007"] = values.loc["s0003"]
    assert "'s0003 = s0007'" in warnings_of(cohort)["duplicates"]
    cohort.design.patients["s0007"] = "s0003"
    assert [found.level for found in audit_cohort(cohort, seed=0) if found.check == "duplicates"] == ["note"]


def test_reruns_at_another_depth_are_found_even_with_gaps_and_in_threes():
    rng = np.random.default_rng(0)
    rates = rng.lognormal(5, 1, 3000) * rng.lognormal(0, 0.6, (80, 3000))
    rates[[11, 12]] = rates[10] * [[0.5], [3]]
    counts = pd.DataFrame(rng.poisson(rates)).mask(rng.random(rates.shape) < 0.01)
    assert {sample for pair in near_duplicates(counts) for sample in pair} == {10, 11, 12}


def test_a_cohort_entered_twice_is_found():
    values = np.random.default_rng(0).normal(size=(30, 20))
    assert near_duplicates(pd.DataFrame(np.vstack([values, values]))) == [
        (row, row + 30) for row in range(30)
    ]


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng: rng.normal(size=(600, 2)),
        lambda rng: rng.normal(size=(600, 3)) @ rng.normal(size=(3, 200)),
        lambda rng: rng.integers(2, size=(600, 8)),
        lambda rng: rng.random((600, 150)) < 0.01,
        lambda rng: np.ones((20, 5)),
    ],
    ids=["two features", "three factors", "yes or no", "rare mutations", "constant"],
)
def test_samples_alike_by_chance_are_not_duplicates(draw):
    assert near_duplicates(pd.DataFrame(draw(np.random.default_rng(0)), dtype=float)) == []


def test_what_reading_dropped_or_assumed_is_noted():
    cohort = replace(
        cohort_of(), left_out={"x": "no label", "y": "no label"}, notices=["Two genes were merged."]
    )
    messages = [found.message for found in audit_cohort(cohort, seed=0)]
    assert messages == ["2 samples left out (no label): 'x', 'y'.", "Two genes were merged."]


def test_a_swapped_label_is_named_only_if_every_model_agrees():
    cohort = cohort_of()
    rows = predictions_of(cohort, {("logistic", "a"): 6, ("svm", "a"): 6})
    swapped = (rows["sample"] == "s0004") | ((rows["sample"] == "s0009") & (rows["model"] == "svm"))
    rows.loc[swapped, ["p_healthy", "p_cancer"]] = rows.loc[swapped, ["p_cancer", "p_healthy"]].to_numpy()
    (found,) = prediction_findings(rows, cohort)
    assert "s0004" in found.message
    assert "s0009" not in found.message


def test_a_rare_class_is_not_suspect_just_for_being_rare():
    cohort = cohort_of((190, 10))
    rows = predictions_of(cohort, {("logistic", "a"): 0}).assign(p_healthy=0.95, p_cancer=0.05)
    assert prediction_findings(rows, cohort) == []


def test_feature_sets_without_shared_samples_are_noted():
    cohort = cohort_of()
    rows = predictions_of(cohort, {("logistic", "a"): 9, ("logistic", "b"): 9})
    rows = rows[(rows["feature_set"] == "a") == (rows["sample"] < "s0050")]
    assert [(found.check, found.level) for found in prediction_findings(rows, cohort)] == [
        ("missing layers", "note")
    ]


def test_a_collapse_on_the_test_split_is_noted():
    cohort = cohort_of()
    cohort = replace(cohort, held_out=cohort.design.samples[:40])
    good, poor = (predictions_of(cohort, {("logistic", "a"): strength}) for strength in (4, 0))
    assert "test split" in [
        found.check for found in prediction_findings(good.where(good["fold"] != "test", poor), cohort)
    ]


@pytest.mark.parametrize(
    ("sheet", "columns", "classes"),
    [
        ("nmr/rcc_urine/samples.tsv", ["group", "sample_id", "collection"], ["Control", "RCC"]),
        (
            "isomir/tcga_kidney_mirna/labels.tsv",
            ["class4", "patient", "plate"],
            ["KICH", "KIRC", "KIRP", "normal"],
        ),
    ],
)
def test_the_known_confounders_of_real_cohorts_are_warnings(real_data, sheet, columns, classes):
    table = pd.read_csv(real_data / sheet, sep="\t", dtype=str)
    table = table[table[columns[0]].isin(classes)]
    labels, patients, batches = (table[column] for column in columns)
    design = Design(labels.astype("category"), patients, table[[]])
    assert columns[2] in warnings_of(Cohort(design, {}, batches))["batch"]
    assert "covariate" in warnings_of(Cohort(replace(design, covariates=batches.to_frame()), {}))
