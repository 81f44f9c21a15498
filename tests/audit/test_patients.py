import numpy as np
import pytest

from oncoflow import InputError
from oncoflow.ingest.headings import heads_patients

VISITS = [f"P{number // 3}" for number in range(60)]


@pytest.mark.parametrize(
    "heading",
    [
        "Patient ID",
        "Patient.ID",
        "patientid",
        "PATIENT_ID",
        "_PATIENT",
        "subject",
        "SubjectID",
        "USUBJID",
        "donor",
        "Case ID",
        "participant",
        "MRN",
        "individual",
        "Source Name",
        "Characteristics[individual]",
        "patient id:ch1",
        "bcr_patient_barcode",
        "case_submitter_id",
        "Patient #",
        "PTID",
        "id_patient",
    ],
)
def test_headings_of_patients(heading):
    assert heads_patients(heading)


@pytest.mark.parametrize(
    "heading",
    [
        "patient age",
        "Patient sex",
        "patient_group",
        "case status",
        "source_name_ch1",
        "PT",
        "PID1",
        "donor type",
    ],
)
def test_other_headings(heading):
    assert not heads_patients(heading)


@pytest.mark.parametrize("ids", [VISITS, 7000 + np.arange(60) // 3], ids=["words", "numbers"])
@pytest.mark.parametrize("place", ["sheet", "one file", "rows", "columns", "xlsx", "parquet"])
def test_repeat_visits_are_grouped_wherever_the_column_is(read, sheet, noise, tmp_path, place, ids):
    layer = noise.assign(donor=ids)
    if place in ("xlsx", "parquet"):
        (layer.to_excel if place == "xlsx" else layer.to_parquet)(tmp_path / f"layer.{place}")
    files = {
        "sheet": (sheet.assign(donor=ids), noise),
        "one file": (sheet.join(layer), "sheet.csv"),
        "rows": (sheet, layer[::-1]),
        "columns": (sheet, layer.T),
    }
    _, cohort = read(*files.get(place, (sheet, f"layer.{place}")))
    assert list(cohort.design.patients.factorize()[0]) == list(np.arange(60) // 3)
    assert list(cohort.layers["a"].values) == list(noise)


def test_a_series_matrix_gives_its_patients_to_another_sheet(read, sheet, noise, tmp_path):
    lines = [
        "!Series_title\tVisits",
        "\t".join(["!Sample_geo_accession", *sheet.index]),
        "\t".join(["!Sample_characteristics_ch1", *(f"subject id: {id_}" for id_ in VISITS)]),
        "!series_matrix_table_begin",
        noise.T.to_csv(sep="\t", index_label="ID_REF") + "!series_matrix_table_end\n",
    ]
    (tmp_path / "series.txt").write_text("\n".join(lines))
    assert list(read(sheet, "series.txt")[1].design.patients) == VISITS


def test_visits_in_different_layers_are_one_patient(read, sheet, noise):
    layer = noise.assign(subject=[f"P{number // 2}" for number in range(60)])
    assert read(sheet, layer[::2], layer[1::2])[1].design.patients.nunique() == 30


def test_columns_that_agree_or_never_repeat_need_no_question(read, sheet, noise):
    sheet = sheet.assign(patient=VISITS, MRN=[f"x{id_}" for id_ in VISITS], case_id=range(60))
    sheet.loc[["S00", "S04"], "patient"] = None
    assert read(sheet, noise)[1].design.patients.value_counts().tolist() == [3] * 20


def test_columns_that_disagree_are_a_question_with_three_answers(read, sheet, noise):
    files = sheet.assign(patient=VISITS), noise.assign(donor=[f"D{number // 2}" for number in range(60)])
    with pytest.raises(InputError, match="'patient' and 'donor' could each name the patient"):
        read(*files)
    for name, count in {"patient": 20, "donor": 30, "sample": 60}.items():
        assert read(*files, patient=name)[1].design.patients.nunique() == count
    with pytest.raises(InputError, match=r"no column 'patiens'\. Did you mean 'patient'"):
        read(*files, patient="patiens")


def test_flags_groups_and_placeholders_are_not_patients(read, sheet, noise):
    others = {
        "patient": ["yes", "no"] * 30,
        "Source Name": list("abcd") * 15,
        "MRN": [*range(50), *["unknown"] * 10],
    }
    assert read(sheet.assign(**others), noise)[1].design.patients.nunique() == 60


def test_a_few_patients_with_many_samples_are_still_patients(read, sheet, noise):
    assert (
        read(sheet.assign(patient=np.repeat(["P1", "P2", "P3", "P4"], 15)), noise)[
            1
        ].design.patients.nunique()
        == 4
    )


def test_an_inferred_patient_may_not_span_the_split(read, sheet, noise):
    with pytest.raises(InputError, match=r"both sides of the split.*taken from column 'subject'"):
        read(sheet.assign(subject=VISITS, part=["train", "train", "test"] * 20), noise, split="part")
