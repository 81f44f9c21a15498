import numpy as np
import pandas as pd
import pytest

from oncoflow import InputError
from oncoflow.config.study import Study
from oncoflow.ingest.join import read_cohort
from oncoflow.ingest.stored import load_cohort, save_cohort


@pytest.fixture
def cohort_of(tmp_path):
    def read(sheet, matrix="id,x,z\n007,1,2\nb,3,4\nc,5,6\nd,7,8\n", **samples):
        (tmp_path / "sheet.csv").write_text(sheet)
        (tmp_path / "layer.csv").write_text(matrix or sheet)
        columns = {"path": tmp_path / "sheet.csv", "id": "id", "label": "label", "positive": "ill"}
        layers = {"t": {"kind": "table", "path": tmp_path / "layer.csv"}}
        study = Study.checked({"samples": columns | samples, "layers": layers}, where="test")
        return read_cohort(study.samples, study.layers)

    return read


def test_labels_follow_ids_and_every_absence_has_a_reason(cohort_of):
    cohort = cohort_of("id,label\nc,well\ne,ill\nb,\n007,ill\n")
    assert cohort.design.labels.to_dict() == {"007": "ill", "c": "well"}
    assert cohort.design.classes == ["well", "ill"]
    assert cohort.layers["t"].values["x"].to_dict() == {"007": 1, "c": 5}
    assert cohort.left_out == {
        "b": "no label",
        "d": "in layer 't', but not matched to the sample sheet",
        "e": "no data in any layer",
    }


def test_spellings_are_merged_and_said_to_be(cohort_of):
    cohort = cohort_of(
        "ID,Label,who\n007,ILL,P1\nb,very  well,p1\nc,Very well,P2\nd,sick,P3\n",
        relabel={"sick": "ill"},
        patient="who",
    )
    assert cohort.design.labels.value_counts().tolist() == [2, 2]
    assert cohort.design.patients.nunique() == 3
    assert any("'ILL'" in notice for notice in cohort.notices)


def test_where_and_classes_select_rows(cohort_of):
    sheet = "id,label,fluid\n007,ill,serum\nb,well,Serum\nc,odd,serum\nd,ill,plasma\n"
    cohort = cohort_of(sheet, where={"fluid": "serum"}, classes=["well", "ill"])
    assert cohort.left_out == {"c": "label 'odd' is not in samples.classes", "d": "fluid is plasma"}


def test_columns_of_the_sheet_never_become_features(cohort_of):
    sheet = "id,label,age,plate,x\na,1,60,1,0.5\nb,0,50,2,0.7\n"
    cohort = cohort_of(sheet, None, positive="1", covariates=["age"], batch="plate")
    assert list(cohort.layers["t"].values.columns) == ["x"]
    assert cohort.design.covariates["age"].tolist() == [60, 50]


def test_tcga_barcodes_give_the_patient(cohort_of):
    cohort = cohort_of("id,label,x\nTCGA-AA-0001-01A,ill,1\nTCGA-AA-0001-11A,well,2\n", None)
    assert set(cohort.design.patients) == {"TCGA-AA-0001"}


@pytest.mark.parametrize(
    ("sheet", "samples", "message"),
    [
        ("id,labels\nb,ill\n", {}, "no column 'label'. Did you mean 'labels'"),
        ('id,label,psa\nb,ill,"1,234"\nc,well,980\n', {"covariates": ["psa"]}, "decimals or thousands"),
        ("id,label\nb,ill\nb,well\n", {}, "id 'b' stands in rows that disagree"),
        ("id,label\nb,ill\nc,ill\n", {}, "the only class with data is 'ill'"),
        ("id,label\nb,ill\nc,well\n", {"positive": None}, "set samples.positive"),
        ("id,label\nb,ills\nc,well\n", {}, "samples.positive names 'ill'.*Did you mean 'ills'"),
        ("id,label\nb,ill\nc,well\nd,odd\n", {}, "positive is for two classes, but there are 3"),
        ("id,label,s\nb,ill,train\nc,well,val\n", {"split": "s"}, "sample 'c' has 'val'"),
        (
            "id,label,s,p\nb,ill,train,1\nc,well,test,1\n",
            {"split": "s", "patient": "p"},
            "patient '1' has samples on both",
        ),
    ],
)
def test_a_faulty_sheet_is_explained(cohort_of, sheet, samples, message):
    with pytest.raises(InputError, match=message):
        cohort_of(sheet, **samples)


def test_a_cohort_comes_back_from_disk_whole(cohort_of, tmp_path):
    sheet = "id,label,s,plate,sex\n007,ill,train,1,f\nb,well,test,1,\nc,well,gate,2,m\n"
    cohort = cohort_of(sheet, split="s", batch="plate", covariates=["sex"])
    save_cohort(cohort, tmp_path / "stored")
    loaded = load_cohort(tmp_path / "stored")
    assert (list(loaded.training), list(loaded.held_out), list(loaded.gate)) == (["007"], ["b"], ["c"])
    pd.testing.assert_series_equal(loaded.design.labels, cohort.design.labels)
    pd.testing.assert_series_equal(loaded.batches, cohort.batches)
    assert loaded.design.covariates["sex"].isna().tolist() == [False, True, False]
    np.testing.assert_array_equal(loaded.layers["t"].values, [[1, 2], [3, 4], [5, 6]])
