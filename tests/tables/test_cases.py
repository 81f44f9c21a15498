"""Small copies of what instruments and portals export, each with the result that is right for it."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from oncoflow import DataWarning, InputError, evaluate_study, fit_study, read_layer
from oncoflow.assays.methylation.manifest import read_manifest
from oncoflow.audit.study import audit_study
from oncoflow.config.study import Study
from oncoflow.engine.training import study_folds
from oncoflow.ingest.join import read_cohort
from oncoflow.tables.files.yaml_file import read_yaml
from oncoflow.tables.sheets.sheet import read_sheet

CASES = Path(__file__).with_name("cases")
# The samples and features, and one value.
RIGHT = {
    "below_lod_becomes_mean": (40, 7, "S01", "Marker", 20.09),
    "biocrates_bookkeeping_columns": (12, 6, "S01", "Alanine", 20.7),
    "cbioportal_blank_symbols": (12, 10, "S01", "9001", 8.001),
    "cbioportal_clinical_header": (12, 8, "S01", "GENEA", 8.001),
    "cbioportal_repeated_symbols": (12, 9, "S01", "GENEA (9001)", 8.001),
    "detection_p_not_applied": (12, 8, "SAMPLE 3", "cg90000000", np.nan),
    "genomestudio_final_report": (12, 8, "S01", "cg90000000", 0.5325),
    "ids_in_last_column": (12, 8, "S01", "Q90000", 25.001),
    "label_copy_separate_sheet": (40, 6, None, None, None),
    "length_scaled_counts": (12, 8, "S01", "ENSG90000000001", 1097.307879),
    "limit_as_number": (12, 7, "S02", "Marker", 0.05),
    "limit_spellings": (12, 7, "S02", "Marker", -np.inf),
    "maxquant_protein_groups": (12, 8, "S01", "Q90000", 10191538),
    "mirdeep2_quantifier": (12, 8, "S01", "hsa-miR-900-5p", 634),
    "msdial_alignment": (12, 20, "S01", "mz120.05_rt1", 29882),
    "mzmine_peak_area_suffix": (12, 8, "S01.mzML", "mz150.1_rt1.1", 59910.98),
    "nanostring_controls": (12, 8, "S01", "GENEA", 632),
    "nanostring_rcc_folder": (12, 8, "S01", "GENEA", 657),
    "nightingale_flags": (12, 6, "S01", "LDL-C", 1.094),
    "not_available_is_a_class": (24, 6, None, None, None),
    "olink_long": (12, 6, "S01", "PROTA", 5.001),
    "olink_wide": (12, 6, "S01", "PROTA", 5.001),
    "repeated_qc_id": (12, 6, "S01", "Alanine", 20.1),
    "row_numbers_as_feature_ids": (12, 8, "S01", "Q90000", 3608700.6),
    "signals_without_word_signal": (12, 8, "S01", "cg90000000", 0.5325),
    "stray_column_stops_read": (12, 8, "S01", "Q90000", 10001347),
    "tcgabiolinks_mirna": (12, 8, "TCGA-ZZ-A000-01A-11R-A900-13", "hsa-mir-900", 632),
}


@pytest.fixture
def study_of(monkeypatch):
    def study(case):
        monkeypatch.chdir(CASES / case)
        return read_yaml(Path("params.yaml"))["studies"]["demo"] | {"evaluation": {"repeats": 1}}

    return study


def cohort_of(study):
    settings = Study.checked(study, where="test")
    return read_cohort(settings.samples, settings.layers)


@pytest.mark.parametrize("case", RIGHT)
def test_an_export_is_read_alike_with_its_sheet_and_without(case, study_of):
    *shape, sample, feature, value = RIGHT[case]
    values = cohort_of(study := study_of(case)).layers["data"].values
    assert list(values.shape) == shape
    if sample:
        assert values.loc[sample, feature] == pytest.approx(value, nan_ok=True)
    as_new = read_layer(**study["layers"]["data"])
    pd.testing.assert_frame_equal(as_new.loc[values.index, values.columns], values, check_names=False)
    assert len(as_new) == len(read_sheet(study["samples"]["path"]))


def test_the_second_channel_gives_the_labels(study_of):
    study = study_of("geo_two_channel")
    sheet = read_sheet("series_matrix.txt")
    study["samples"]["label"] = sheet.columns[sheet.eq("cancer").any()][0]
    cohort = cohort_of(study)
    assert cohort.design.labels.value_counts().tolist() == [6, 6]
    assert cohort.layers["data"].values.shape == (12, 8)


def test_characteristics_named_like_geos_own_fields_are_kept():
    sheet = read_sheet(CASES / "geo_status_key/series_matrix.txt")
    assert (set(sheet["status"]), set(sheet["type"])) == ({"tumor", "normal"}, {"HCC", "liver"})


def test_the_27k_manifest_places_its_probes():
    places = read_manifest(CASES / "manifest_27k/manifest.csv", pd.Index(["cg00000292"]))
    assert places.loc["cg00000292", ["chr", "pos"]].tolist() == ["chr16", 28797601]


@pytest.mark.parametrize("samples", [["P1", "P2", "P3", "P4"], ["P1", "P2", "P3", "P4", "QC"]])
def test_a_qc_sample_run_twice_leaves_the_others_their_names(samples):
    values = read_layer(CASES / "isatab_repeated_qc", kind="table", samples=samples)
    assert values["met0"].iloc[:4].to_dict() == {"P1": 0.83, "P2": 0.33, "P3": 0.48, "P4": 0.03}


def test_what_gives_the_label_away_is_left_out_or_named(study_of):
    settings = Study.checked(study := study_of("outcome_column_among_features"), where="test")
    cohort = cohort_of(study)
    findings = audit_study(settings, cohort, study_folds(settings, cohort, 0), seed=0)
    assert "rfsMo" not in cohort.layers["data"].values
    assert any("Tumour size (mm)" in finding.message for finding in findings if finding.level == "warning")


def test_a_column_of_patients_groups_the_samples(study_of):
    assert cohort_of(study_of("patient_column_not_named")).design.patients.nunique() == 20


@pytest.mark.filterwarnings("ignore", category=DataWarning)
def test_the_depth_in_logged_counts_tells_no_class(study_of):
    assert evaluate_study(study_of("xena_log_counts_depth"), workers=1)[0]["auc"].item() < 0.75


@pytest.mark.filterwarnings("ignore", category=DataWarning)
def test_a_running_number_never_matches_another_file(study_of, tmp_path):
    study = study_of("row_numbers_as_feature_ids")
    files = ["combined_protein.tsv", "next_month.tsv"]
    model = fit_study(study, workers=1, progress=False).model
    first, second = (model.predict({"data": file}) for file in files)
    pd.testing.assert_frame_equal(first, second)

    for file in files:
        pd.read_csv(file, sep="\t").filter(regex=r"Group$|^S\d").drop(columns="SubGroup").to_csv(
            tmp_path / file, index=False
        )
    study["layers"]["data"]["path"] = tmp_path / files[0]
    model = fit_study(study, workers=1, progress=False).model
    assert len(model.predict({"data": tmp_path / files[0]})) == 12
    with pytest.raises(InputError, match="none of the features"):
        model.predict({"data": tmp_path / files[1]})
