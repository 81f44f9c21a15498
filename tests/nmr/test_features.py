"""Preprocessing: what it corrects, what it must not depend on, and what it refuses."""

import numpy as np
import pandas as pd
import pytest

from benchmarks.quality.nmr import design_of, featurizer_for
from oncoflow import InputError, storage
from oncoflow.assays.nmr.axis import Axis, averaged, label_ends
from oncoflow.assays.nmr.referencing import reference_offsets


def features(featurizer, values):
    return featurizer.transform(featurizer.conform(values), "features")


def moved(spectra, ppm):
    return spectra.set_axis([f"{float(label) + ppm:.6f}" for label in spectra], axis="columns")


def binned(spectra, width):
    bins = Axis.even(0.2, 9.2, width)
    means = averaged(spectra.to_numpy(), Axis.of(label_ends(spectra.columns)), bins)
    return pd.DataFrame(means, index=spectra.index, columns=[f"{centre:.4f}" for centre in bins.centres])


def without(spectra, low, high):
    return spectra.loc[:, ~spectra.columns.astype(float).to_series().between(low, high).to_numpy()]


@pytest.mark.parametrize("landmark", ["glucose", "alanine"])
@pytest.mark.parametrize("error", [-0.08, 0.06])
def test_a_landmark_gives_the_axis_error(fine_serum, landmark, error):
    spectra, axis = fine_serum.to_numpy(), Axis.of(label_ends(fine_serum.columns))
    before = reference_offsets(spectra, axis, ["glucose"])
    after = reference_offsets(spectra, Axis(axis.low + error, axis.high + error), [landmark])
    np.testing.assert_allclose(after - before, error, atol=0.003)


def test_a_broad_lipid_is_not_taken_for_glucose():
    axis = Axis.even(4.9, 5.6, 0.001)
    lipid = 1 / (1 + ((axis.centres - 5.3) / 0.02) ** 2)
    assert np.isnan(reference_offsets(lipid[None], axis, ["glucose"]))


def test_dilution_and_axis_errors_are_undone(serum, fitted):
    spectra = serum[0][:10]
    np.testing.assert_allclose(features(fitted, spectra * 7), features(fitted, spectra), atol=1e-6)
    np.testing.assert_allclose(features(fitted, moved(spectra, 0.05)), features(fitted, spectra), atol=0.05)


def test_the_template_places_a_spectrum_without_landmarks(serum, fitted):
    whole = fitted.conform(serum[0][:5]).to_numpy()
    cut = fitted.conform(without(without(serum[0][:5], 5, 5.5), 1.35, 1.65)).to_numpy()
    np.testing.assert_allclose(fitted.bucketer_.offsets(cut), fitted.bucketer_.offsets(whole), atol=0.003)


def test_alignment_brings_a_wandering_peak_into_its_buckets(serum):
    def spread(max_shift):
        featurizer = featurizer_for(max_shift=max_shift).fit(serum[0][:40], design_of(serum[1][:40]))
        levels = featurizer.levels(featurizer.conform(serum[0][40:80]))
        return np.log(levels["7.055"] / levels["7.065"]).std()

    assert spread(0.01) < spread(0) / 3


def test_a_spectrum_scores_the_same_alone_and_among_other_grids(serum, fitted, fine_serum, tmp_path):
    parts = [serum[0][:2], without(serum[0][2:4], 7, 7.5), fine_serum[:2], moved(serum[0][4:6], 0.0007)]
    batch = pd.concat(parts, ignore_index=True).sample(frac=1, axis="columns", random_state=0)
    storage.save(fitted, tmp_path / "featurizer.zip")
    together = features(storage.load(tmp_path / "featurizer.zip"), batch)
    alone = pd.concat([features(fitted, part[row : row + 1]) for part in parts for row in range(2)])
    np.testing.assert_allclose(together, alone, atol=1e-9)


def test_another_grid_gives_the_same_features(fitted, fine_serum):
    expected = features(fitted, binned(fine_serum, 0.002))
    np.testing.assert_allclose(features(fitted, fine_serum), expected, atol=1e-6)


def test_coverage_counts_only_what_the_model_reads(serum, fitted, fine_serum):
    assert fitted.conform(without(serum[0], 4.6, 5.0)).notna().mean(axis=None) > 0.97
    assert fitted.conform(without(serum[0], 6, 10)).notna().mean(axis=None) < 0.7
    assert fitted.conform(binned(fine_serum, 0.04)).isna().all(axis=None)
    assert fitted.conform(pd.DataFrame({"lactate": [1.0], "alanine": [2.0]})).isna().all(axis=None)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda spectra: -spectra, "no positive signal"),
        (lambda spectra: spectra * 0, "no positive signal"),
        (lambda spectra: without(spectra, 0.7, 1.4), "lacks regions"),
        (lambda spectra: moved(spectra, 0.3), "referenced|unlike"),
        (lambda spectra: spectra.set_axis(spectra.columns[::-1], axis="columns"), "referenced|unlike"),
        (lambda spectra: np.log(spectra.clip(lower=1)), "referenced|unlike"),
    ],
)
def test_a_bad_spectrum_is_named(serum, fitted, fine_serum, spoil, message):
    assert (fitted.problems(fitted.conform(fine_serum)) == "").all()
    conformed = fitted.conform(spoil(serum[0][:5]))
    assert fitted.problems(conformed).str.contains(message).all()
    assert np.isfinite(fitted.transform(conformed, "features")).all(axis=None)


def test_wide_bins_keep_their_labels_and_take_finer_spectra(serum):
    bins = binned(serum[0], 0.04)
    featurizer = featurizer_for().fit(bins, design_of(serum[1]))
    assert "1.3400" in featurizer.names_
    assert "4.7000" not in featurizer.names_
    np.testing.assert_allclose(features(featurizer, serum[0]), features(featurizer, bins), atol=1e-6)


def test_bins_of_unequal_width_hold_areas(serum):
    edges = np.round(0.6 + np.cumsum(np.tile([0.02, 0.06], 40)), 2)
    bins = Axis(edges[:-1], edges[1:])
    areas = averaged(serum[0].to_numpy(), Axis.of(label_ends(serum[0].columns)), bins) * bins.widths
    table = pd.DataFrame(
        areas, index=serum[0].index, columns=[f"{low}...{high}" for low, high in zip(*bins, strict=True)]
    )
    featurizer = featurizer_for().fit(table, design_of(serum[1]))
    np.testing.assert_allclose(featurizer.conform(serum[0]), table)


def test_named_metabolites_in_blood_keep_their_units(serum):
    values = pd.DataFrame(np.random.default_rng(0).lognormal(range(12), 0.2, (160, 12)), index=serum[1].index)
    values = values.add_prefix("acid ")
    values.loc[serum[1] == "cancer", "acid 3"] *= 2
    featurizer = featurizer_for().fit(
        values, design_of(serum[1]), pd.DataFrame({"name": {"acid 3": "Lactate"}})
    )
    best = featurizer.markers_.sort_values("p_value").iloc[0]
    assert (best["name"], best["fold_change"]) == ("Lactate", pytest.approx(2, rel=0.1))
    assert featurizer.problems(values * 1000).str.contains("another scale").all()


def test_centred_values_are_neither_normalised_nor_transformed(serum):
    centred = serum[0] - serum[0].mean()
    featurizer = featurizer_for(reference="none", max_shift=0).fit(centred, design_of(serum[1]))
    np.testing.assert_allclose(
        features(featurizer, 2 * centred), 2 * features(featurizer, centred), atol=1e-6
    )
    with pytest.raises(InputError, match="normalisation: none"):
        featurizer_for(normalisation="pqn").fit(centred, design_of(serum[1]))


@pytest.mark.parametrize(
    "options",
    [
        {"reference": "none", "normalisation": "total", "transform": "sqrt", "scaling": "unit"},
        {"normalisation": "none", "transform": "none", "scaling": "centre", "bucket_width": 0.001},
        {"biofluid": "urine", "exclude": [], "ppm_range": [4, 1], "bucket_width": 0.5},
    ],
)
def test_options_on_a_fold_of_four_with_an_empty_spectrum(serum, options):
    spectra = serum[0][:4].mul([1, 1, 1, 0], axis="index")
    featurizer = featurizer_for(**options).fit(spectra, design_of(serum[1][:4]))
    result = features(featurizer, serum[0][:8])
    assert list(result.columns) == list(featurizer.markers_["marker"])
    assert np.isfinite(result).all(axis=None)
    assert result.std().max() > 0


@pytest.mark.parametrize("options", [{"exclude": [[-1, 11]]}, {"ppm_range": [1.1, 1.3], "bucket_width": 0.5}])
def test_options_that_leave_nothing_are_refused(serum, options):
    with pytest.raises(InputError, match="leave nothing"):
        featurizer_for(**options).fit(serum[0], design_of(serum[1]))
