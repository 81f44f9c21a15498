"""Public files as they were published, against the facts recorded with them."""

import numpy as np
import pandas as pd
import pytest

from benchmarks.quality.nmr import design_of, featurizer_for, fid_correlations
from oncoflow import read_layer
from oncoflow.assays.nmr.axis import Axis, label_ends
from oncoflow.assays.nmr.jcamp import read_jcamp
from oncoflow.assays.nmr.referencing import reference_offsets


@pytest.fixture
def read(real_data):
    return lambda name, **options: read_layer(real_data / "nmr" / name, kind="nmr", **options)


def position(spectra, landmark):
    spectra = spectra[sorted(spectra, key=float)]
    return reference_offsets(spectra.to_numpy(), Axis.of(label_ends(spectra.columns)), [landmark])


def dry_correlation(first, second):
    ppm = first.index.astype(float)
    dry = (ppm > 0.5) & (ppm < 9.5) & (abs(ppm - 4.8) > 0.3)
    return first[dry].rolling(20).mean().corr(second[dry].rolling(20).mean())


@pytest.mark.parametrize(
    ("name", "shape"),
    [
        ("crc_serum/colorectal_cancer_nmr.csv", (208, 1456)),
        ("covid_plasma/spectra.tsv.gz", (10, 27819)),
        ("formats/ST000022_AN000041.txt", (36, 216)),
        ("isatab_mtbls1", (132, 186)),  # of 219 rows one is blank and 32 repeat a bin
        ("mendez2019/MTBLS161.xlsx", (59, 29)),
        ("rcc_urine/binned_NMRfeatures_22JAN2020.xlsx", (284, 48)),
    ],
)
def test_tables_are_read_and_featurized(read, name, shape):
    values = read(name).sort_index(axis="columns")
    assert values.shape == shape
    labels = pd.Series(np.resize(["a", "b"], len(values)), index=values.index)
    featurizer = featurizer_for().fit(values, design_of(labels))
    conformed = featurizer.conform(values)
    assert np.isfinite(featurizer.transform(conformed, "features")).all(axis=None)
    assert (featurizer.problems(conformed) == "").mean() > 0.9


def test_landmarks_lie_where_they_were_measured(read):
    np.testing.assert_allclose(
        position(read("covid_plasma/spectra.tsv.gz"), "glucose") + 5.233, 5.230, atol=0.001
    )
    np.testing.assert_allclose(
        position(read("plasma_bruker/intact_ivdr_2.tar.xz"), "glucose") + 5.233, 5.261, atol=0.003
    )
    alanine = position(read("crc_serum/colorectal_cancer_nmr.csv"), "alanine") + 1.476
    assert np.nanmedian(alanine) == pytest.approx(1.450, abs=0.002)


@pytest.mark.filterwarnings("ignore:JCAMP-DX key without value")
@pytest.mark.parametrize(("name", "first"), [("urine_1.dx", 14.80254), ("mestrenova_1h.jcamp", 14.99135)])
def test_jcamp_equals_nmrglue(real_data, name, first):
    from nmrglue import jcampdx

    path = real_data / "nmr" / "formats" / name
    spectrum = read_jcamp(path)
    np.testing.assert_allclose(spectrum.intensities, np.atleast_2d(jcampdx.read(str(path))[1])[0])
    assert spectrum.first == pytest.approx(first, abs=1e-5)


def test_nmrml_fids_give_the_stored_spectrum(read):
    stored = read("formats/ADG10003u_007-full-jnmrML.nmrML").iloc[0]
    assert float(stored[stored.index.astype(float) < 0.3].idxmax()) == pytest.approx(0, abs=0.001)
    for name in ["ADG10003u_007-full-jnmrML.nmrML", "ADG10003u_007.nmrML"]:
        assert dry_correlation(stored, read(f"formats/{name}", from_fid=True).iloc[0]) > 0.99


@pytest.mark.parametrize(("name", "first"), [("edta_blood_4", "blood_01"), ("intact_ivdr_2", "100")])
def test_fids_give_the_spectrometers_own_spectra(read, name, first):
    stored, ours = (read(f"plasma_bruker/{name}.tar.xz", from_fid=from_fid) for from_fid in (False, True))
    assert stored.index[0] == first
    assert min(dry_correlation(stored.loc[sample], ours.loc[sample]) for sample in stored.index) > 0.995


def test_cpmg_fids_give_the_published_spectra(real_data):
    correlations = fid_correlations(real_data / "nmr" / "serum_cpmg_fids")
    assert len(correlations) == 32
    assert correlations["best shift"].min() >= 0.98


def test_bruker_folders_give_the_features_of_their_published_bins(real_data, read):
    sheet = pd.read_csv(real_data / "nmr/rcc_urine/samples.tsv", sep="\t", dtype=str).set_index(
        "bruker_folder"
    )
    folders = read("rcc_urine/bruker_60.tar.xz").rename(index=sheet["sample_id"])
    table = read("rcc_urine/spectra_0.002ppm.tsv.gz").loc[folders.index]
    design = design_of(sheet.set_index("sample_id")["group"][table.index])
    featurizer = featurizer_for(biofluid="urine").fit(table, design)
    first, second = (featurizer.transform(featurizer.conform(part), "features") for part in (table, folders))
    assert len(folders) == 60
    assert first.corrwith(second, axis="columns").median() > 0.999
    assert not featurizer_for(biofluid="serum").fit(table, design).bucketer_.referenced_
