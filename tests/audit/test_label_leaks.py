from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from oncoflow import InputError
from oncoflow.audit.cohort import audit_cohort
from oncoflow.audit.giveaways import giveaways
from oncoflow.audit.sketch import sketch_of
from oncoflow.audit.study import audit_study
from oncoflow.cohort import Cohort, Design, Layer
from oncoflow.config.study import Study
from oncoflow.engine.training import study_folds
from oncoflow.ingest.recodings import without_recodings
from tests.made_up import cohort_of

ILL = np.arange(60) < 30
SIZES = np.random.default_rng(1).uniform(5, 30, 60)


def warnings_of(study, cohort):
    return {
        found.name: found.message
        for found in audit_study(study, cohort, study_folds(study, cohort, 0), seed=0)
        if found.level == "warning"
    }


@pytest.mark.parametrize("turned", [False, True])
@pytest.mark.parametrize("codes", [(1, 0), (1, 2), (-1, 1), (0.37, 12.5), (1, np.nan)])
def test_any_coding_of_the_label_is_left_out(read, sheet, noise, codes, turned):
    layer = noise.assign(Malignant=np.where(ILL, *codes))
    layer["Gapped"] = np.where(np.arange(60) % 7, ILL, np.nan)
    study, cohort = read(sheet, layer.T if turned else layer)
    assert list(cohort.layers["a"].values) == list(noise)
    assert any("left out 'Gapped', 'Malignant'" in notice for notice in cohort.notices)
    assert not warnings_of(study, cohort)


@pytest.mark.parametrize("kind", ["expression", "methylation", "isomir"])
def test_a_copy_is_left_out_of_other_kinds_of_layer(read, sheet, noise, kind):
    layer = (noise / 1000 if kind == "methylation" else noise.round()).add_prefix("hsa-mir-")
    values = read(sheet, layer.assign(Malignant=ILL * 1).T, kind=kind)[1].layers["a"].values
    assert list(values) == list(layer)


def test_one_hot_and_finer_codings_are_left_out(read, sheet, noise):
    sheet["label"] = np.repeat(["early", "late", "well", "polyp"], 15)
    layer = noise.join(pd.get_dummies(sheet["label"], dtype=int)).assign(fine=np.repeat([3, 7, 0, 1], 15))
    assert list(read(sheet, layer, positive=None)[1].layers["a"].values) == list(noise)
    merged = read(sheet, layer, relabel={"early": "ill", "late": "ill"}, classes=["ill", "well"])[1]
    assert list(merged.layers["a"].values) == [*noise, "polyp"]


def test_a_layer_of_nothing_but_the_label_is_refused(read, sheet):
    with pytest.raises(InputError, match="no measurements: 'Malignant'"):
        read(sheet, pd.DataFrame({"Malignant": ILL * 1}, index=sheet.index))


def test_perfect_markers_are_kept(sheet, noise):
    markers = {"high": SIZES + 100 * ILL, "zero": SIZES * ILL, "undetected": np.where(ILL, SIZES, -np.inf)}
    layer = Layer(noise.assign(**markers, beyond=np.where(ILL, np.inf, -np.inf)))
    assert without_recodings("a", layer, sheet["label"], sheet.index.to_series()) is layer


def test_a_match_among_many_discrete_features_of_a_small_cohort_is_chance(read, sheet):
    sheet = sheet[25:35]
    layer = pd.DataFrame(np.random.default_rng(0).integers(2, size=(10, 2000)), index=sheet.index).add_prefix(
        "v"
    )
    study, cohort = read(sheet, layer)
    assert cohort.layers["a"].values.shape[1] == 2000
    assert any("by chance, and were kept" in notice for notice in cohort.notices)
    assert not warnings_of(study, cohort)


def test_outcome_columns_are_named_and_each_can_be_accepted(read, sheet, noise):
    files = sheet, noise.assign(**{"Tumour size (mm)": SIZES * ILL, "Ki67": np.where(ILL, SIZES, np.nan)})
    found = warnings_of(*read(*files))
    assert found.keys() == {"giveaway.a.tumour_size_mm", "gaps.a"}
    assert "'Ki67'" in found["gaps.a"]
    assert all(name in message for name, message in found.items())

    study, cohort = read(*files, study={"audit": {"accept": [{"gaps.a": "By design"}, "gone"]}})
    assert Study.model_validate(study.model_dump(mode="json", exclude_none=True)) == study
    assert warnings_of(study, cohort).keys() == {"giveaway.a.tumour_size_mm"}
    notes = " ".join(
        found.message
        for found in audit_study(study, cohort, study_folds(study, cohort, 0), seed=0)
        if found.level == "note"
    )
    assert "gaps.a was accepted in audit.accept (By design). In layer 'a'" in notes
    assert "lists 'gone', but no warning" in notes


def planted(sizes, features, change):
    cohort = cohort_of(sizes, classes=list("abc")[: len(sizes)], features=features)
    rng = np.random.default_rng(2)
    values = cohort.layers["assay"].values
    values[:] = rng.normal(size=values.shape)
    change(values, (cohort.design.labels == "b").to_numpy(), rng)
    return [(found.name, found.level) for found in audit_cohort(replace(cohort, batches=None), seed=0)]


@pytest.mark.parametrize(("sizes", "features"), [((12, 12), 30), ((150, 20), 9000), ((30, 30, 30), 2000)])
def test_a_lone_marker_is_found_in_any_layer(sizes, features):
    def below_the_limit(values, is_case, rng):
        values.loc[~is_case, "f17"] = -np.inf

    assert planted(sizes, features, below_the_limit) == [("giveaway.assay.f17", "warning")]


def test_a_set_of_clinical_columns_is_no_signature():
    def zero_for_controls(values, is_case, rng):
        values.iloc[:, :6] = values.iloc[:, :6].abs() * is_case[:, None]

    assert planted((30, 30), 40, zero_for_controls) == [
        (f"giveaway.assay.f{at}", "warning") for at in range(6)
    ]


def test_a_copy_with_slips_is_a_warning():
    def copy(values, is_case, rng):
        values["f3"] = is_case ^ (np.arange(100) < 3)
        values["f3"] = values["f3"].astype(float)

    assert planted((50, 50), 40, copy) == [("giveaway.assay.f3", "warning")]


def test_gaps_spread_over_many_features_are_a_warning():
    def thin_out(values, is_case, rng):
        values.mask((rng.random(values.shape) < 0.2) & is_case[:, None], inplace=True)

    assert planted((40, 40), 100, thin_out) == [("gaps.assay", "warning")]


@pytest.mark.parametrize(
    ("shifts", "expected"), [([8] * 12, []), ([8, *[1] * 15], [("giveaway.assay.f0", "note")])]
)
def test_a_marker_in_good_company_is_no_warning(shifts, expected):
    def shift(values, is_case, rng):
        values.iloc[is_case, : len(shifts)] += shifts

    assert planted((40, 40), 40, shift) == expected


def test_the_sketch_ranks_values_beyond_a_limit_lowest_and_highest():
    ranks = sketch_of(pd.DataFrame({"x": [2, -np.inf, np.inf, 1, np.nan]})).ranks
    assert ranks[:, 0].tolist() == [0.125, -0.375, 0.375, -0.125, 0]


def test_among_many_classes_a_leak_is_found_but_the_signature_of_a_small_class_is_none():
    rng, codes = np.random.default_rng(0), np.repeat(np.arange(15), [8, *[40] * 14])
    values = rng.normal(size=(len(codes), 600))
    values[codes == 0, :60] += 2.3
    values[codes == 0, 0] += 5
    values[codes == 5, 100] += 9
    samples = pd.Index([f"S{number:03}" for number in range(len(codes))])
    labels = pd.Series([f"c{code:02}" for code in codes], samples, dtype="category")
    design = Design(labels, samples.to_series(), pd.DataFrame(index=samples))
    cohort = Cohort(design, {"a": Layer(pd.DataFrame(values, samples).add_prefix("m"))})
    assert [(found.about, found.level) for found in giveaways(cohort, seed=0)] == [("a.m100", "warning")]
