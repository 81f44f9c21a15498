import numpy as np
import pandas as pd
import pytest


def serum_cohort(size=60):
    """A sheet and 12 simulated metabolites, of which three are raised in cancer."""
    ids = pd.Index([f"S{number:02}" for number in range(size)], name="sample")
    is_cancer = np.arange(size) % 2
    values = np.random.default_rng(0).normal(10, 1, (size, 12)) + 1.5 * np.outer(is_cancer, np.arange(12) < 3)
    sheet = pd.DataFrame({"sample": ids, "diagnosis": np.where(is_cancer, "cancer", "control")})
    return sheet, pd.DataFrame(values, ids).add_prefix("m").round(4)


@pytest.fixture
def sheet():
    return serum_cohort()[0]


@pytest.fixture
def values():
    return serum_cohort()[1]


@pytest.fixture
def study(sheet, values):
    return {
        "samples": {"data": sheet, "id": "sample", "label": "diagnosis", "positive": "cancer"},
        "layers": {"serum": {"kind": "table", "data": values}},
        "models": ["logistic"],
        "tuning": {"trials": 0},
    }
