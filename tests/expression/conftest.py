from pathlib import Path

import pandas as pd
import pytest

REFERENCE = Path(__file__).parent / "reference"


@pytest.fixture
def counts():
    return pd.read_csv(REFERENCE / "counts.csv", index_col=0).T


@pytest.fixture
def sheet():
    return pd.read_csv(REFERENCE / "samples.csv", index_col=0)


@pytest.fixture(scope="session")
def limma_results():
    return pd.read_csv(REFERENCE / "results.csv", index_col=[0, 1]).sort_index()
