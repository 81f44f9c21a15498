"""Spectrometer formats: round trips, sample names, refusals and damage."""

import base64
import re
import shutil
import zlib
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.nmr_files import MEGAHERTZ, write_1r, write_fid, write_jcamp
from oncoflow import InputError, read_layer
from oncoflow.assays.nmr.jcamp import read_jcamp
from oncoflow.assays.nmr.nmrml import read_nmrml
from oncoflow.notices import collect_notices

POINTS, FIRST = 8192, 11.7
STEP = 14 / POINTS
PPM = FIRST - np.arange(POINTS) * STEP
LINES = {0.0: 3, 1.33: 8, 2.05: 2, 3.04: 5, 3.56: 2, 4.05: 3, 7.5: 1, 8.45: 1}
TRACE = sum(1e6 * height / (1 + ((PPM - ppm) / 0.004) ** 2) for ppm, height in LINES.items())
TRACE += np.random.default_rng(0).normal(0, 1e3, POINTS)


def read(path, **options):
    return read_layer(path, kind="nmr", **options)


def on_labels(frame):
    return np.interp(frame.columns.astype(float), PPM[::-1], TRACE[::-1])


def write_nmrml(path, intensities, *, number_type="float64", compressed=True):
    content = np.asarray(
        intensities, {"float64": "<f8", "class java.lang.Integer": ">i4"}[number_type]
    ).tobytes()
    text = base64.b64encode(zlib.compress(content) if compressed else content).decode()
    path.write_text(
        '<nmrML xmlns="http://nmrml.org/schema"><acquisition><acquisition1D/></acquisition><spectrumList>'
        f'<spectrum1D numberOfDataPoints="{len(intensities)}"><spectrumDataArray byteFormat="{number_type}" '
        f'compressed="{str(compressed).lower()}">{text}</spectrumDataArray>'
        f'<xAxis startValue="{PPM[0]}" endValue="{PPM[-1]}"/></spectrum1D></spectrumList></nmrML>'
    )


runs = st.lists(
    st.tuples(st.integers(-(2**30), 2**30), st.integers(-9, 9), st.integers(1, 15)), min_size=16, max_size=30
)
integer_lists = runs.map(
    lambda runs: [start + step * at for start, step, length in runs for at in range(length)]
)


@pytest.mark.parametrize("form", ["AFFN", "PAC", "SQZ", "DIFDUP"])
@given(integers=integer_lists)
def test_jcamp_round_trip(tmp_path_factory, form, integers):
    path = tmp_path_factory.getbasetemp() / "round.dx"
    write_jcamp(path, integers, 10, -1, form=form)
    spectrum = read_jcamp(path)
    assert spectrum.intensities.tolist() == integers
    assert (spectrum.first, spectrum.last) == pytest.approx((10, -1))


@given(integer_lists, st.sampled_from(["float64", "class java.lang.Integer"]), st.booleans())
def test_nmrml_round_trip(tmp_path_factory, integers, number_type, compressed):
    path = tmp_path_factory.getbasetemp() / "round.nmrML"
    write_nmrml(path, integers, number_type=number_type, compressed=compressed)
    assert read_nmrml(path).intensities.tolist() == integers


@given(st.sampled_from(["<i4", ">i4", "<f8", ">f8"]), st.integers(1, 999), st.floats(1e-6, 1e6))
def test_1r_round_trip(tmp_path_factory, number_type, processing, scale):
    folder = tmp_path_factory.mktemp("bruker") / "S1"
    write_1r(folder, TRACE * scale, FIRST, STEP, number_type=number_type, processing=processing)
    frame = read(folder)
    assert list(frame.index) == ["S1"]
    assert frame.loc["S1"].sum() == pytest.approx(scale * on_labels(frame).sum(), rel=1e-3)
    assert float(frame.loc["S1"].idxmax()) == pytest.approx(1.33, abs=STEP)


@given(st.floats(-np.pi, np.pi), st.sampled_from(["<i4", ">f8"]), st.floats(-0.1, 0.1))
def test_an_fid_is_phased_and_referenced(tmp_path_factory, phase, number_type, error):
    folder = tmp_path_factory.mktemp("fid") / "S1"
    write_fid(folder, TRACE, FIRST + error, STEP, phase=phase, number_type=number_type)
    frame = read(folder)
    assert np.corrcoef(frame.loc["S1"], on_labels(frame))[0, 1] > 0.99


def test_formats_agree_and_a_batch_changes_nothing(tmp_path):
    integers = TRACE.round()
    write_1r(tmp_path / "a", integers, FIRST, STEP)
    write_jcamp(tmp_path / "b.dx", integers[::-1].astype(int).tolist(), PPM[-1], PPM[0])
    write_nmrml(tmp_path / "c.nmrML", integers)
    write_1r(tmp_path / "narrow", integers[1500:7000], PPM[1500], STEP)
    batch, alone = read(tmp_path), read(tmp_path / "narrow")
    assert list(batch.index) == ["a", "b", "c", "narrow"]
    np.testing.assert_allclose(batch.loc[["b", "c"]], batch.loc[["a", "a"]], atol=1e-3)
    pd.testing.assert_series_equal(batch.loc["narrow"].dropna(), alone.loc["narrow"], check_exact=True)


@pytest.mark.parametrize(
    ("folders", "samples", "expected"),
    [
        (["rack/10", "rack/20"], None, ["10", "20"]),
        (["P1/10", "P2/10"], None, ["P1", "P2"]),
        (["P1/10", "P2/11"], ["10", "11"], ["10", "11"]),
        (["P1/10", "P1/11", "P2/10"], None, ["P1/10", "P1/11", "P2/10"]),
        (["10", "20"], ["title 0", "title 1"], ["title 0", "title 1"]),
    ],
)
def test_bruker_sample_names(tmp_path, folders, samples, expected):
    for number, folder in enumerate(folders):
        write_1r(tmp_path / folder, TRACE, FIRST, STEP)
        (tmp_path / folder / "pdata/1/title").write_text(f"title {number}\nserum")
    assert list(read(tmp_path, samples=samples).index) == expected


def test_an_archive_of_one_experiment_names_it(tmp_path):
    write_1r(tmp_path / "x", TRACE, FIRST, STEP)
    assert list(read(shutil.make_archive(tmp_path / "P7", "gztar", tmp_path / "x")).index) == ["P7"]


def test_several_experiments_need_a_choice(tmp_path):
    for folder in ["P1/10", "P1/11", "P2/10", "P2/11"]:
        write_1r(tmp_path / folder, TRACE * int(folder[-2:]), FIRST, STEP)
    with pytest.raises(InputError, match=r"'P1' has several experiments.*`experiment`"):
        read(tmp_path, samples=["P1", "P2"])
    ten, eleven = (read(tmp_path, experiment=number).loc["P1"].max() for number in (10, 11))
    assert eleven / ten == pytest.approx(1.1)
    (tmp_path / "P2/10/acqus").write_text("##$PULPROG= <cpmgpr1d>\n")
    with pytest.raises(InputError, match="mixes the pulse programs"):
        read(tmp_path, experiment=10)


def test_other_experiments_and_broken_strangers_are_skipped_with_a_notice(tmp_path):
    for name in ["good", "carbon", "broken"]:
        write_1r(tmp_path / name, TRACE, FIRST, STEP)
    (tmp_path / "carbon/acqus").write_text("##$NUC1= <13C>\n")
    (tmp_path / "broken/pdata/1/1r").write_bytes(bytes(400))
    with collect_notices() as notices:
        assert list(read(tmp_path, samples=["good"]).index) == ["good"]
    assert "carbon" in notices[0]
    assert "broken" in notices[1]
    with pytest.raises(InputError, match=r"broken.*do not fit procs"):
        read(tmp_path, samples=["good", "broken"])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("NMR SPECTRUM", "NMR FID", "no processed 1D spectrum"),
        ("^1H", "^13C", "not a 1D proton"),
        ("NPOINTS= 8192", "NPOINTS= 1e12", "declares"),
        ("NPOINTS= 8192", "NPOINTS= 8193", "cut short"),
        ("\n8180", "s999999999999\n8180", "damaged"),
        ("\n8180", "J00\n8180", "damaged"),
        (f"FREQUENCY= {MEGAHERTZ}", "FREQUENCY=", "no number"),
    ],
)
def test_jcamp_refusals(tmp_path, old, new, message):
    write_jcamp(path := tmp_path / "a.dx", TRACE.astype(int).tolist(), PPM[0], PPM[-1])
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(InputError, match=rf"a\.dx.*{message}"):
        read(path)


def test_a_changed_digit_in_a_compressed_table_is_refused(tmp_path):
    write_jcamp(path := tmp_path / "a.dx", [7 * step**2 for step in range(40)], 10, -1)
    path.write_text(path.read_text().replace("K1L5", "K9L5"))
    with pytest.raises(InputError, match="damaged"):
        read(path)


@pytest.mark.parametrize("ending", ["##$AMP= (0..31)\n100 100", "##$AUNM= <au_"])
def test_a_parameter_file_that_ends_inside_a_value_is_refused(tmp_path, ending):
    write_1r(tmp_path / "a", TRACE, FIRST, STEP)
    (tmp_path / "a/pdata/1/procs").write_text(ending)
    with pytest.raises(InputError, match="procs gives no number"):
        read(tmp_path / "a")


def test_nmrml_pairs_of_shift_and_intensity_are_their_own_axis(tmp_path):
    path = tmp_path / "a.nmrML"
    write_nmrml(path, np.c_[PPM, TRACE].ravel())
    text = path.read_text().replace("float64", "complex128").replace(f'"{2 * POINTS}"', f'"{POINTS}"')
    for content in (text, re.sub("<xAxis[^>]*>", "", text)):
        path.write_text(content)
        intensities, *ends = read_nmrml(path)
        assert (intensities.tolist(), ends) == (TRACE.tolist(), [PPM[0], PPM[-1]])


def test_nmrml_without_an_axis_is_read_from_its_fid(tmp_path):
    path = tmp_path / "a.nmrML"
    write_nmrml(path, TRACE)
    path.write_text(re.sub(' startValue="[^"]*"', "", path.read_text()))
    with pytest.raises(InputError, match="no FID, and no startValue"):
        read_nmrml(path)
    fid = (
        '<acquisition1D><sweepWidth value="7000"/><irradiationFrequency value="500"/>'
        f'<fidData byteFormat="complex128">{base64.b64encode(TRACE.tobytes()).decode()}</fidData>'
    )
    path.write_text(path.read_text().replace("<acquisition1D/>", f"{fid}</acquisition1D>"))
    assert read_nmrml(path)[0].tolist() == TRACE.view(complex).tolist()


def test_nmrml_that_inflates_without_limit_is_refused(tmp_path):
    write_nmrml(tmp_path / "a.nmrML", np.zeros(2**21 + 8))
    with pytest.raises(InputError, match="damaged or over"):
        read(tmp_path / "a.nmrML")


@pytest.mark.parametrize("part", ["a.dx", "a.nmrML", "r/pdata/1/procs", "r/pdata/1/1r", "f/acqus", "f/fid"])
def test_damage_ends_in_a_spectrum_or_an_input_error(tmp_path, part):
    write_jcamp(tmp_path / "a.dx", TRACE[::64].astype(int).tolist(), PPM[0], PPM[-1])
    write_nmrml(tmp_path / "a.nmrML", TRACE[::256], compressed=False)
    write_1r(tmp_path / "r", TRACE[::64], FIRST, STEP * 64, number_type="<f8")
    write_fid(tmp_path / "f", TRACE, FIRST, STEP, number_type="<f8")
    original, rng = (tmp_path / part).read_bytes().split(b"##$UNUSED")[0], np.random.default_rng(0)
    insertions = [
        b"",
        b"-",
        b"0",
        b"e300",
        b"e-300",
        b"999999",
        b"nan",
        b"\n",
        b"##",
        b"\xff\x7f",
        b"<",
        b"s9",
        b".",
    ]
    refused = trials = 40
    for _ in range(trials):
        at = rng.integers(len(original))
        insertion = insertions[rng.integers(len(insertions))]
        removed = rng.choice([0, len(insertion), len(insertion), 5, len(original)])
        (tmp_path / part).write_bytes(original[:at] + insertion + original[at + removed :])
        with suppress(InputError):
            assert not np.isinf(read(tmp_path / part.split("/")[0]).to_numpy()).any()
            refused -= 1
    assert 0 < refused < trials
