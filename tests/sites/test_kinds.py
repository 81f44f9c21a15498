"""Every kind of layer adapts: in models of format 1, and beside other layers."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import oncoflow
from oncoflow.scoring.batches import score_batch
from oncoflow.scoring.sites import adapt
from oncoflow.tracking.packaged import layers_of
from tests.sites.laboratories import laboratory, quietly, shifted

FORMAT_1 = Path(__file__).parents[1] / "scoring/stored/format1"


@pytest.mark.parametrize("kind", ["table", "expression", "isomir", "methylation", "nmr"])
def test_a_released_model_makes_its_calls_in_another_unit(kind):
    model = oncoflow.load_model(FORMAT_1 / f"logistic.{kind}.zip")
    ((name, values),) = layers_of(pd.read_csv(FORMAT_1 / "samples.csv"), model).items()
    expected = score_batch(model, {name: values}).scores["predicted"]
    many = pd.concat([values.add_suffix(f".{copy}", axis=0) for copy in range(10)])
    many *= np.random.default_rng(0).uniform(0.97, 1, many.shape)
    local = adapt(model, {name: 100 * many}, prevalence=(expected == "tumour").mean())
    assert (score_batch(local, {name: 100 * values}).scores["predicted"] == expected).mean() >= 0.75


def test_clinical_values_stand_and_a_sample_may_lack_a_layer():
    def layers(values, labels, older):
        ages = 60 + older + 8 * (labels == "tumour") + np.random.default_rng(0).normal(0, 8, len(labels))
        return {"x": values, "clinic": ages.to_frame("age")}

    values, labels = laboratory((50, 50), seed=0)
    ours = layers(values, labels, 0)
    study = {
        "samples": {"data": labels.reset_index(), "id": "sample", "label": "label", "positive": "tumour"},
        "layers": {
            "x": {"kind": "table", "data": values},
            "clinic": {"kind": "clinical", "data": ours["clinic"], "columns": ["age"]},
        },
        "models": ["logistic"],
        "tuning": {"trials": 0},
        "evaluation": {"folds": 2},
    }
    model = quietly(oncoflow.fit_study, study, workers=1, progress=False).model
    assert model.layers.keys() == {"x", "clinic"}
    values, labels = laboratory((40, 40), seed=1)
    theirs = layers(shifted(values), labels, 5)
    local = quietly(model.adapt, theirs | {"clinic": theirs["clinic"][5:]})
    assert not local.layers["clinic"].featurizer.alignments
    assert (quietly(local.predict, theirs)["predicted"].to_numpy() == labels).mean() > 0.85
