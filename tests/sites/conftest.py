import pytest

from tests.sites.laboratories import laboratory, trained


@pytest.fixture(scope="session")
def home():
    return laboratory((60, 60), seed=0, prefix="S")


@pytest.fixture(scope="session")
def model(home):
    return trained(*home)
