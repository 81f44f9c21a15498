import numpy as np
import pandas as pd
import pytest

from oncoflow.audit.study import audit_study
from oncoflow.engine.training import study_folds
from oncoflow.ingest.headings import heads_technical
from oncoflow.ingest.stored import load_cohort, save_cohort
from tests.audit.test_label_leaks import ILL, warnings_of

DAYS = pd.date_range("2021-01-20", periods=60)
PLATES = np.repeat(["A101", "A102", "A103", "A104", "A105", "A106"], 10)


@pytest.mark.parametrize(
    "heading",
    [
        "Centre",
        "Sample_Plate",
        "RunOrder",
        "scan date:ch1",
        "Sentrix_ID",
        "Parameter Value[Instrument]",
        "operator",
        "batchid",
    ],
)
def test_technical_headings(heading):
    assert heads_technical(heading)


@pytest.mark.parametrize(
    "heading", ["tumour site", "date of birth", "platelets", "RUNX", "time", "disorder", "Lactate", "label"]
)
def test_other_headings(heading):
    assert not heads_technical(heading)


@pytest.mark.parametrize(
    ("heading", "values"),
    [
        ("site", np.where(ILL, "Leeds", "Boston")),
        ("plate", np.repeat([1, 3, 5, 2, 4, 6], 10)),
        ("run_order", (np.arange(60) + 15) % 60),
        ("date", DAYS.strftime("%d/%m/%Y")),
        ("acquired", DAYS.strftime("%Y-%m-%d 10:00:00")),
    ],
)
def test_an_unnamed_confounder_is_a_warning_in_the_sheet_or_the_layer(read, sheet, noise, heading, values):
    column = {heading: values}
    for files in [(sheet.assign(**column), noise), (sheet, noise.assign(**column))]:
        assert warnings_of(*read(*files)).keys() == {f"technical.{heading}"}


def test_unrelated_columns_and_the_label_by_another_name_are_no_warning(read, sheet, noise):
    rng = np.random.default_rng(0)
    columns = {
        f"{name} id": rng.integers(4, size=60) for name in ["plate", "run", "lane", "kit", "slide", "lab"]
    }
    columns |= {
        "site": np.where(ILL, "liver", "colon"),
        "study": sheet["label"],
        "cohort": np.where(ILL, "x", "y"),
    }
    study, cohort = read(sheet.assign(**columns), noise)
    assert cohort.technical.shape[1] == 6
    assert not warnings_of(study, cohort)


def test_the_gene_kit_is_no_technical_variable(read, sheet, noise):
    counts = noise.round().assign(KIT=np.arange(60))
    assert read(sheet, counts.T, kind="expression")[1].technical.empty


def test_the_named_batch_is_not_reported_twice(read, sheet, noise):
    assert warnings_of(*read(sheet.assign(plate=PLATES, run=PLATES), noise, batch="plate")).keys() == {
        "batch"
    }


def barcoded(sheet, noise, sites, plates):
    samples = [f"TCGA-{site}-{number:04}-01A" for number, site in enumerate(sites)]
    aliquots = [f"{sample}-11R-{plate}-07" for sample, plate in zip(samples, plates, strict=True)]
    return sheet.set_axis(pd.Index(samples, name="sample")), noise.set_axis(aliquots)


def test_plates_are_read_from_the_barcodes_of_a_layer_and_stored(read, sheet, noise, tmp_path):
    study, cohort = read(*barcoded(sheet, noise, ["AA", "BB"] * 30, PLATES))
    save_cohort(cohort, tmp_path / "stored")
    assert warnings_of(study, load_cohort(tmp_path / "stored")).keys() == {"technical.tcga_plate_of_a"}


@pytest.mark.parametrize(("size", "expected"), [(15, {"technical.tcga_site"}), (5, set())])
def test_sites_in_barcodes_warn_unless_the_classes_are_studies(read, sheet, noise, size, expected):
    sites = [f"{number // size:02}" for number in range(60)]
    assert warnings_of(*read(*barcoded(sheet, noise, sites, ["A101"] * 60))).keys() == expected


@pytest.mark.parametrize(
    ("plates", "group_by", "advised"),
    [(PLATES, "patient", True), (PLATES, "batch", False), (np.where(ILL, "a", "b"), "patient", False)],
)
def test_grouping_by_batch_is_advised_only_where_it_would_help(read, sheet, noise, plates, group_by, advised):
    study, cohort = read(
        sheet.assign(plate=plates), noise, batch="plate", study={"evaluation": {"group_by": group_by}}
    )
    assert (
        "group_by: batch" in audit_study(study, cohort, study_folds(study, cohort, 0), seed=0)[0].message
    ) == advised
