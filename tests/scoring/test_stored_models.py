"""Models stored in each format version must give their recorded answers for ever.

The files in stored/ were trained on simulated data by store_models.py. They are never regenerated: a change
that breaks this test needs a migration in oncoflow.migrations.
"""

from pathlib import Path

import pandas as pd
import pytest

from oncoflow.assays import KINDS
from oncoflow.models.catalogue import MODELS, SURVIVAL_MODELS
from oncoflow.storage import FORMAT_VERSION
from oncoflow.tracking.packaged import PackagedPipeline

STORED = Path(__file__).with_name("stored")


@pytest.mark.parametrize(
    "path", sorted(STORED.glob("*/*.zip")), ids=lambda path: f"{path.parent.name}/{path.stem}"
)
def test_a_stored_model_gives_its_recorded_answers(path):
    expected = pd.read_csv(path.with_name("answers.csv"), index_col="model").loc[path.stem]
    scores = PackagedPipeline(path).predict(pd.read_csv(path.with_name("samples.csv")))
    for name, column in expected.dropna(axis="columns").items():
        assert list(scores[name]) == pytest.approx(list(column), abs=1e-6)


def test_every_model_and_kind_of_layer_is_stored_in_the_present_format():
    stored = [path.stem.split(".") for path in STORED.glob(f"format{FORMAT_VERSION}/*.zip")]
    assert {model for model, _ in stored} >= {
        *MODELS,
        "panel",
        "site",
        *(f"survival_{name}" for name in SURVIVAL_MODELS),
    }
    assert {kind for _, kind in stored} == set(KINDS)
