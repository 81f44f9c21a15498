import pytest
from hypothesis import given
from hypothesis import strategies as st

from oncoflow.tables.sheets.sample_ids import id_mismatch_hint, match_samples, tcga_patient

PATIENT = "TCGA-AB-1234"


@pytest.mark.parametrize(
    ("ids", "known", "expected"),
    [
        (
            ["-01A-11R-A100-07", "-11A-11R-A100-07"],
            ["-01A", "-11"],
            {"-01A-11R-A100-07": "-01A", "-11A-11R-A100-07": "-11"},
        ),
        (["-01"], ["-01A-11D-A100-05", "-11A-11D-A100-05"], {"-01": "-01A-11D-A100-05"}),
        (["-01A-11R-A100-07"], ["-01A-11D-A200-05"], {"-01A-11R-A100-07": "-01A-11D-A200-05"}),
        (
            ["-01A-11R-A100-07", "-01A-11R-A200-07", "-01A-21T-A300-07"],
            ["-01A"],
            {"-01A-11R-A200-07": "-01A"},
        ),
        (["-01B", "-01A"], ["-01"], {"-01A": "-01"}),
        (["-06A", "-11A", "-01A"], [""], {"-01A": ""}),
        (["-01A", "-01A-11R-A100-07"], ["-01A"], {"-01A": "-01A"}),
        (["-11A"], [""], {}),
        ([""], ["-11A"], {}),
        (["-01B"], ["-01A"], {}),
    ],
)
def test_barcodes_of_other_lengths_match_by_the_stated_rule(ids, known, expected):
    matched = match_samples([PATIENT + end for end in ids], [PATIENT + end for end in known])
    assert matched == {PATIENT + sample: PATIENT + other for sample, other in expected.items()}


BARCODES = st.lists(
    st.from_regex(r"TCGA-AB-000[12](-[01]1([AB](-[12]1[RT]-A10[01]-07)?)?)?", fullmatch=True), unique=True
)


@given(BARCODES, BARCODES)
def test_matching_is_one_to_one_whatever_the_order(ids, known):
    matched = match_samples(ids, known)
    assert matched == match_samples(ids[::-1], known[::-1])
    assert len(set(matched.values())) == len(matched)
    assert all(
        sample[:12] == other[:12] and (sample[13:14] == "1") == (other[13:14] == "1")
        for sample, other in matched.items()
    )


def test_other_ids_match_only_exactly():
    assert match_samples(["s1", "S2", "7"], ["s1", "s2", "007"]) == {"s1": "s1"}
    assert [tcga_patient(sample) for sample in ("TCGA.AB.1234.01A", "TCGA-AB", "s1")] == [PATIENT, None, None]


@pytest.mark.parametrize(
    ("sample", "known", "cause"),
    [
        ("X1.a", "1-a", "check.names"),
        ("7", "007", "as text"),
        ("s1", "S1", "upper and lower case"),
        ("S_1", "S1", "punctuation"),
        ("bams/S1.bam", "S1", "file suffix"),
        (f"{PATIENT}-01B", f"{PATIENT}-01A", "vials"),
        ("S1", "2.01E+11", "scientific notation"),
        ("run_S1", "S1", "prefix or suffix"),
        ("GSM1", "S1", "samples.id"),
    ],
)
def test_a_mismatch_shows_both_ids_and_its_cause(sample, known, cause):
    hint = id_mismatch_hint([sample], [known])
    assert all(part in hint for part in (repr(sample), repr(known), cause))
