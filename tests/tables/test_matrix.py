"""Orientation, metadata, and exact round trips."""

import tempfile
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from hypothesis import example, given
from hypothesis import strategies as st

from oncoflow.assays.layer_options import FileOptions
from oncoflow.errors import InputError
from oncoflow.tables.files.writing import write_csv
from oncoflow.tables.matrices.matrix_files import read_matrix
from oncoflow.tables.sheets.sheet import read_sheet

NAMES = st.text("abXY019 -_,;'\"é", min_size=1, max_size=6).map(lambda name: f"{name.strip()}1")
NUMBERS = st.floats(allow_infinity=False) | st.integers(-(10**6), 10**6).map(lambda whole: whole / 1000)


@st.composite
def matrices(draw):
    samples = ["007", *(f"s{name}" for name in draw(st.lists(NAMES, min_size=1, max_size=4, unique=True)))]
    features = [f"f{name}" for name in draw(st.lists(NAMES, min_size=2, max_size=4, unique=True))]
    rows = [[0.5, *draw(st.lists(NUMBERS, min_size=len(features), max_size=len(features)))] for _ in samples]
    return pd.DataFrame(rows, index=samples, columns=["f", *features])


WRITERS = {
    "a.csv": lambda frame, path: frame.to_csv(path),
    "a.tsv.gz": lambda frame, path: frame.to_csv(path, sep="\t", na_rep="NA", lineterminator="\r\n"),
    "european.csv": lambda frame, path: frame.to_csv(path, sep=";", decimal=","),
    "a.parquet": lambda frame, path: frame.to_parquet(path),
    "a.xlsx": lambda frame, path: frame.to_excel(path),
    "a.h5ad": lambda frame, path: anndata.AnnData(frame).write_h5ad(path),
}


@pytest.mark.parametrize("name", WRITERS)
@given(values=matrices(), transposed=st.booleans())
def test_what_was_written_is_read(name, values, transposed):
    if name.endswith("xlsx"):
        # A workbook holds 16 digits.
        values = values.clip(-1e300, 1e300).map(lambda value: float(f"{value:.15g}"))
    with tempfile.TemporaryDirectory() as folder:
        WRITERS[name](values.T if transposed else values, path := Path(folder, name))
        found = read_matrix(FileOptions(path=path), list(values.index))
    pd.testing.assert_frame_equal(found, values, check_exact=True)


@given(
    st.lists(
        st.from_regex(
            r"[+-]?([0-9]{1,22}\.?[0-9]{0,22}|\.[0-9]{1,22})([eE][+-]?[0-9]{1,2})?", fullmatch=True
        ),
        min_size=1,
    )
)
@example(["9007199254740993", "1e23", "4.9e-324", "1e-999", "0.000000000000000000000000000001", "1" * 30])
def test_every_spelling_of_a_number_is_rounded_as_python_rounds_it(cells):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "numbers.csv")
        path.write_text("gene,S1,S2\n" + "".join(f"g{at},{cell},0.5\n" for at, cell in enumerate(cells)))
        found = read_matrix(FileOptions(path=path), ["S1"])
    assert found.loc["S1"].tolist() == list(map(float, cells))


@given(st.lists(st.tuples(NAMES, NAMES, NAMES), min_size=1, max_size=8), st.sampled_from("\t,;"))
def test_a_sheet_keeps_its_text(rows, separator):
    sheet = pd.DataFrame(rows, columns=["id", "label", "site"]).map("t{}".format)
    with tempfile.TemporaryDirectory() as folder:
        sheet.to_csv(path := Path(folder, "sheet.txt"), sep=separator, index=False)
        pd.testing.assert_frame_equal(read_sheet(path), sheet)


def test_sparse_h5ad_holds_both_data_and_labels(tmp_path, read):
    samples = pd.DataFrame({"label": pd.Categorical(["a", None]), "age": [50.0, 61.5]}, index=["01", "02"])
    data = anndata.AnnData(
        scipy.sparse.csr_matrix([[0, 7], [3, 0]]), samples, pd.DataFrame(index=["x", "y1"])
    )
    data.write_h5ad(path := tmp_path / "cohort.h5ad")
    assert read(path).values.to_dict("index") == {"01": {"x": 0, "y1": 7}, "02": {"x": 3, "y1": 0}}
    assert read_sheet(path).fillna("").to_numpy().tolist() == [["01", "a", "50"], ["02", "", "61.5"]]


def test_the_known_ids_settle_a_square_matrix(write, read):
    path = write("id,a,b\nc,1,2\nd,3,4\n")
    assert read(path, samples=["a", "b"]).values.loc["b", "c"] == 2
    assert read(path, samples=["c", "d"]).values.loc["d", "a"] == 3
    with pytest.raises(InputError, match="Set `samples_in`"):
        read(path, samples=["a", "c"])
    assert list(read(path, samples=["a", "c"], samples_in="columns").values.index) == ["a", "b"]


def test_mangled_ids_settle_the_orientation_and_stay_as_they_are(write, read):
    assert list(read(write("id,X1.a,X2.a\nf,1,2\ng,3,4\n"), samples=["1-a", "2-a"]).values.index) == [
        "X1.a",
        "X2.a",
    ]


def test_numbered_samples_are_not_confused_with_entrez_ids(write, read):
    path = write("id,1,2,3\n" + "".join(f"{gene},5,6,7\n" for gene in range(1, 40)))
    assert list(read(path, samples=["1", "2", "3"]).values.index) == ["1", "2", "3"]


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("x,a,b\ncg00000029,0,1\ncg00000108,1,0\n", "table"),
        ("x,ENSG00000000003,ENSG00000000005\na,1,2\nb,3,4\n", "expression"),
        ("x,a,b\n1.33,1,2\n1.34,3,4\n", "table"),
        ("Metabolite,a,b\nu,1,2\nv,3,4\n", "table"),
        ("Sample,a,b\nLabel,0,1\nu,1,2\nv,3,4\n", "table"),
        ("x,u,diagnosis,v\na,1,ill,2\nb,3,well,4\n", "expression"),
        ("sample_id,TP53,MYC\na,1,2\nb,3,4\n", "expression"),
        ("x,a,b\nu,1,2\nv,3,4\n", "expression"),
        ("x,u,v\na,1,2\nb,3,4\n", "table"),
    ],
)
def test_without_ids_the_labels_or_the_assay_decide(text, kind, write, read, notices):
    assert list(read(write(text), kind).values.index) == ["a", "b"]
    assert "samples were taken to be in" in notices[0]


def test_metadata_never_become_features(tmp_path, read, notices):
    rng = np.random.default_rng(0)
    ill = np.arange(12) % 2
    features = pd.DataFrame(rng.random((12, 4)), columns=["tissue factor", "SET", "ID1", "lactic acid"])
    about = {
        "Idx": range(1, 13),
        "tube": range(112, 100, -1),
        "dx": ["well", "ill", "Well", "very ill"] * 3,
        "flag": ill + 1,
    }
    about |= {
        "Run_Order": rng.permutation(12),
        "Age (years)": rng.random(12),
        "Set": rng.random(12),
        "Class": ill,
    }
    pd.concat([pd.DataFrame(about), features], axis=1).to_csv(path := tmp_path / "a.csv", index=False)
    ids = [str(tube) for tube in about["tube"]]
    values = read(path, samples=ids, ignore=["set"]).values
    pd.testing.assert_frame_equal(values, features.set_axis(ids))
    assert "'Idx', 'dx', 'flag', 'Run_Order', 'Age (years)', 'Set', 'Class'" in notices[0]


def test_two_columns_that_could_be_the_ids_are_refused_until_one_is_ignored(write, read):
    path = write("tube,donor,u\n1,2,0.5\n2,3,1.5\n3,1,2.5\n")
    with pytest.raises(InputError, match="'tube' and 'donor' both hold"):
        read(path, samples=["1", "2", "3"])
    assert read(path, samples=["1", "2", "3"], ignore=["tube"]).values["u"].to_dict() == {
        "2": 0.5,
        "3": 1.5,
        "1": 2.5,
    }


def test_a_class_row_makes_a_matrix_its_own_sheet(write, read):
    path = write("Sample,a,b,c\nLabel,0,1,1\nSite,x,y,x\nu,1,2,3\nv,4,5,6\n")
    assert read_sheet(path).to_dict("list") == {
        "Sample": list("abc"),
        "Label": list("011"),
        "Site": list("xyx"),
    }
    assert read(path, samples=list("abc")).values.to_dict("list") == {"u": [1, 2, 3], "v": [4, 5, 6]}


def test_written_text_is_no_formula_and_the_frame_is_unchanged(tmp_path):
    cells = ["=1+1", "+cmd", "-x", "@a", " =1", "-1.5", "+", "a=b"]
    frame = pd.DataFrame({"=name": pd.Categorical(cells), "effect": -1.0})
    write_csv(frame, path := tmp_path / "out.csv")
    assert pd.read_csv(path).to_dict("list") == {
        "'=name": ["'=1+1", "'+cmd", "'-x", "'@a", "' =1", "-1.5", "+", "a=b"],
        "effect": [-1.0] * 8,
    }
    assert frame["=name"].tolist() == cells
