import pytest

from benchmarks.quality.nmr import design_of, featurizer_for
from oncoflow.assays.nmr.simulate import simulate_serum


@pytest.fixture(scope="session")
def serum():
    """Spectra with their labels sorted as text, as the engine gives them."""
    spectra, labels = simulate_serum(160, 11)
    return spectra.sort_index(axis="columns"), labels


@pytest.fixture(scope="session")
def fitted(serum):
    return featurizer_for().fit(serum[0], design_of(serum[1]))


@pytest.fixture(scope="session")
def fine_serum():
    return simulate_serum(4, 12, step=0.0005).spectra
