"""ppm labels of tables."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from oncoflow import InputError, read_layer
from oncoflow.assays.nmr.axis import Axis, averaged, is_ppm, label_ends
from oncoflow.notices import collect_notices


@pytest.mark.parametrize(
    ("label", "low", "high"),
    [
        *(
            (label, 1.25, 1.25)
            for label in ["1.25 ", "1,25", "X1.25", "ppm_1.25", "1.25 ppm", "B1_25", "Bin.1.25"]
        ),
        *((label, -0.05, -0.05) for label in ["-0.05", "X.0.05", "\u22120.05", "-5e-02"]),
        *(
            (label, 0.4, 0.46)
            for label in ["0.4...0.46", "[0.40 .. 0.46]", "0.46-0.40", "0.4_0.46", "(0.4,0.46]"]
        ),
        ("0.96...1", 0.96, 1),
        ("1...1.02", 1, 1.02),
        ("-0.04--0.02", -0.04, -0.02),
        *(
            (label, np.nan, np.nan)
            for label in ["M1", "3-hydroxybutyrate", "1,5-anhydroglucitol", "4500.2", "nan"]
        ),
    ],
)
def test_label_ends(label, low, high):
    np.testing.assert_array_equal(label_ends([label, "name"])[0], [low, high])


def test_serial_numbers_are_not_shifts():
    assert not is_ppm(label_ends([f"V{number}" for number in range(1, 20)]))


@given(st.integers(0, 1000), st.integers(1, 97))
def test_averaging_keeps_the_area(seed, cells):
    spectrum = np.random.default_rng(seed).normal(size=(1, 50))
    means = averaged(spectrum, Axis.even(0, 1, 0.02), Axis.even(0, 1, 1 / cells))
    assert means.mean() == pytest.approx(spectrum.mean())


def test_a_gap_stays_empty():
    axis = Axis.of(label_ends(["1.05", "1.15", "1.25", "1.75", "1.85", "1.95"]))
    means = averaged(np.arange(6.0)[None], axis, Axis.even(1, 2, 0.2))
    np.testing.assert_allclose(means[0], [0.5, 2, np.nan, 3, 4.5])


def table(path, labels):
    values = np.random.default_rng(0).uniform(1, 2, (3, len(labels)))
    pd.DataFrame(values, index=["S1", "S2", "S3"], columns=labels).to_csv(path, index_label="sample")
    return path


def test_a_number_among_ranges_is_no_feature(tmp_path):
    labels = [f"{low:.1f}-{low + 0.1:.1f}" for low in np.arange(1, 2, 0.1)]
    with collect_notices() as notices:
        frame = read_layer(table(tmp_path / "t.csv", [*labels, "dose"]), kind="nmr", samples=["S1", "S2"])
    assert list(frame.columns) == labels
    assert "'dose'" in notices[-1]


def test_one_shift_spelt_twice_is_refused(tmp_path):
    with pytest.raises(InputError, match="share a chemical shift"):
        read_layer(table(tmp_path / "t.csv", ["1.1", "1.2", "1.20"]), kind="nmr", samples=["S1", "S2"])
