"""Tables of no known program: the sheet's ids, or one option, say how to read them."""

import numpy as np
import pandas as pd
import pytest
import rdata

from oncoflow import InputError, read_layer
from oncoflow.pipeline.inspecting import corner
from oncoflow.tables.matrices.options import StudyIds
from oncoflow.tables.sheets.sheet import read_sheet

IDS = ["P1", "P2", "P10"]
VALUES = pd.DataFrame({"urea": [1.0, 2, 3], "lactate": [4.0, 5, 6]}, index=IDS)
ROWS = "urea,1,2,3\nlactate,4,5,6\n"
LONG = "who,what,level\n" + "".join(
    f"{row},{name},{value}\n" for (row, name), value in VALUES.stack().items()
)
TWO_QUANTITIES = (
    "name,P1 area,P2 area,P10 area,P1 width,P2 width,P10 width\nurea,1,2,3,9,9,9\nlactate,4,5,6,9,9,9\n"
)
READABLE = {
    "suffix": ("name,P1_pos,P2_pos,P10_pos\n" + ROWS, {}),
    "paths": ("name,D:\\a\\x_P1.raw,D:\\a\\x_P2.raw,D:\\b\\x_P10.raw\n" + ROWS, {}),
    "folders": ("name,out/P1/q.txt,out/P2/q.txt,out/P10/q.txt\n" + ROWS, {}),
    "prefix in rows": ("file,urea,lactate\nrun_P1,1,4\nrun_P2,2,5\nrun_P10,3,6\n", {}),
    "classes above the header": ("group,ill,ill,ill\nname,P1,P2,P10\n" + ROWS, {}),
    "ids above the header": (",P1,P2,P10\nname,a,b,c\n" + ROWS, {}),
    "facts above the header": (
        ",,Class,a,a,b\n,,Order,7,8,9\nno,name,note,P1,P2,P10\n0,urea,x,1,2,3\n1,lactate,x,4,5,6\n",
        {},
    ),
    "totals beside the ids": (
        "no,name,P1,P2,P10\n1,urea,1,2,3\n2,lactate,4,5,6\nTotal,,5,7,9\n",
        {"feature_id": "name"},
    ),
    "an old index": (",name,P1,P2,P10\n7,urea,1,2,3\n12,lactate,4,5,6\n", {}),
    "a failed blank": ("name,P1,P2,P10,blank\nurea,1,2,3,fail\nlactate,4,5,6,-inf\n", {}),
    "sample_pattern": (TWO_QUANTITIES, {"sample_pattern": "{sample} area"}),
    "feature_id": ("code,name,P1,P2,P10\nu,urea,1,2,3\nl,lactate,4,5,6\n", {"feature_id": "name"}),
    "sample_id": ("a,b,urea,lactate\nP2,P1,1,4\nP10,P2,2,5\nP1,P10,3,6\n", {"sample_id": "b"}),
    "keep": ("id,urea,vial,lactate\nP1,1,7.5,4\nP2,2,x,5\nP10,3,8,6\n", {"keep": ["urea", "lac*"]}),
    "value": (LONG + "QC,urea,1\nQC,urea,2\n", {"value": "level"}),
    "repeats": ("name,P1,P2,P10\nurea,1,<LOD,1\nlactate,4,5,6\nurea,NA,2,2\n", {"repeats": "sum"}),
}


@pytest.mark.parametrize("form", READABLE)
def test_a_form_gives_the_clean_values(form, write):
    text, options = READABLE[form]
    pd.testing.assert_frame_equal(read_layer(write(text), kind="table", samples=IDS, **options), VALUES)


@pytest.mark.parametrize("form", [form for form, (_, options) in READABLE.items() if options])
def test_a_models_options_do_not_stand_in_the_way_of_a_plain_table(form):
    pd.testing.assert_frame_equal(read_layer(VALUES, kind="table", **READABLE[form][1]), VALUES)


@pytest.mark.parametrize(
    ("text", "options", "mend"),
    [
        (TWO_QUANTITIES, {}, r"'\{sample\} area', '\{sample\} width'.*`sample_pattern`"),
        ("name,P1_T,P2_T,P10_N\n" + ROWS, {}, "`sample_pattern`"),
        (LONG, {}, "`value`"),
        (LONG + "P1,urea,8\n", {"value": "level"}, "'P1' occurs more than once"),
        ("name,P1,P2,P10\n" + ROWS + "urea,7,8,9\n", {}, "`feature_id`.*`repeats`"),
        ("name,P1,P2,P10\n" + ROWS, {"feature_id": "nam"}, "Did you mean 'name'"),
        ("name,P1,P2,P10\n" + ROWS, {"sample_pattern": "{sample} area"}, "fits none"),
        ("name,P1,P2,P10\n" + ROWS, {"sample_pattern": "(.*) area"}, "write .sample. once"),
    ],
)
def test_a_refusal_names_what_mends_it(text, options, mend, write):
    with pytest.raises(InputError, match=mend):
        read_layer(write(text), kind="table", samples=IDS, **options)


def test_small_numbers_within_names_join_nothing(write):
    path = write("metabolite,run_1,run_2,run_3\nurea,7,8,9\nlactate,4,5,6\n")
    assert list(read_layer(path, kind="table", samples=["1", "2", "3"]).index) == ["run_1", "run_2", "run_3"]


def test_what_is_no_sample_of_a_study_is_not_judged(write, read):
    path = write("gene,P1,P2,P10,logFC\nAAA,100,200,300,-1.5\nBBB,400,500,600,0.25\n")
    assert list(read(path, "expression", study := StudyIds(IDS)).values.index) == IDS
    assert study.strangers == ["logFC"]


@pytest.mark.parametrize(("rule", "expected"), [("max", [3, 2]), ("mean", [2, 2]), ("first", [1, np.nan])])
def test_repeats_are_merged_within_each_sample(rule, expected, write):
    values = read_layer(write("gene,P1,P2\nA,1,NA\nB,5,5\nA,3,2\n"), kind="table", repeats=rule)
    np.testing.assert_array_equal(values["A"], expected)


@pytest.mark.parametrize(
    ("text", "heading"), [("no,P1,P2\n1,{},2\n2,3,4\n", "no"), ("sample,1,2\nP1,{},3\nP2,2,4\n", "header")]
)
def test_running_numbers_match_across_files_only_on_the_users_word(text, heading, write, notices):
    def features(value, **options):
        return set(read_layer(write(text.format(value)), kind="table", samples=IDS, **options))

    assert features(1) == features(1)
    assert features(1).isdisjoint(features(7))
    assert f"`feature_id: {heading}`" in notices[0]
    assert features(7, feature_id=heading) == {"1", "2"}


@pytest.mark.parametrize("ids", [(17, 904), ("Peak_1", "Peak_2")])
def test_peaks_are_known_by_mass_and_time_rather_than_by_number(ids, write):
    path = write("ID,m/z,RT,P1,P2\n{},100.1,2.1,1,2\n{},200.2,3,4,5\n".format(*ids))
    assert list(read_layer(path, kind="table")) == ["mz100.1_rt2.1", "mz200.2_rt3"]


@pytest.mark.parametrize("samples", [IDS, None])
@pytest.mark.parametrize("qc", ["QC", "Mix1"])
def test_many_qc_rows_hide_no_sample(qc, samples, write):
    rows = [f"{qc},7,8"] * 3 + ["P1,1,4", "P2,2,5", "P10,3,6"] + ["Pool,7,8"] * 6
    path = write("Order,Name,urea,lactate\n" + "".join(f"{at},{row}\n" for at, row in enumerate(rows)))
    pd.testing.assert_frame_equal(read_layer(path, kind="table", samples=samples), VALUES)


@pytest.mark.parametrize(
    "text",
    [
        "ID_REF,P1,P1_pval,P2,P2_pval\ncg00000001,0.5,0.5,0.25,0\ncg00000002,1,0,0,0\n",
        "ID_REF,P1,P2,Detection Pval P2,Detection Pval P1\ncg00000001,0.5,0.25,0,0.5\ncg00000002,1,0,0,0\n",
    ],
)
def test_detection_p_values_find_their_samples(text, write):
    betas = read_layer(write(text), kind="methylation")["cg00000001"]
    assert betas.fillna(-1).to_dict() == {"P1": -1, "P2": 0.25}


def test_entrez_ids_are_no_running_numbers(write):
    values = read_layer(write(",P1,P2\n7157,1,2\n672,3,4\n"), kind="table", samples=IDS)
    assert list(values) == ["7157", "672"]


def test_a_clinical_column_is_not_taken_for_a_signal(write):
    values = read_layer(write("sample,MGMT methylated,TERT methylated\nP1,0.5,1\nP2,0,1\n"), kind="table")
    assert values.shape == (2, 2)
    assert values.loc["P1", "MGMT methylated"] == 0.5


def test_r_files_give_their_numbers_to_a_layer_and_their_text_to_the_sheet(tmp_path):
    sheet = pd.DataFrame({"status": pd.Categorical(["ill", "well", "ill"])}, index=IDS)
    rdata.write_rda(both := tmp_path / "study.RData", {"pheno": sheet, "levels": VALUES.T})
    rdata.write_rds(one := tmp_path / "levels.rds", VALUES)
    for path in (both, one):
        pd.testing.assert_frame_equal(read_layer(path, kind="table", samples=IDS), VALUES)
    assert read_sheet(both).to_dict("list") == {"column 1": IDS, "status": ["ill", "well", "ill"]}
    one.write_bytes(one.read_bytes()[:60])
    with pytest.raises(InputError, match="damaged"):
        read_layer(one, kind="table")


def test_the_corner_shows_ids_and_values():
    assert [line.split() for line in corner(VALUES)][:2] == [["urea", "lactate"], ["P1", "1", "4"]]
