"""A model of format 1 still finds its features in a file that the readers now take otherwise."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import oncoflow
from tests.sites.laboratories import laboratory, quietly, trained

VALUES, LABELS = laboratory((20, 20), seed=0)
NUMBERS = range(1, 61)
# The columns before the samples'. Format 1 named the features by the first of them that told rows apart.
LEADING = {
    "running numbers": ("Index", {"Index": NUMBERS}),
    "FragPipe": (
        "Protein",
        {"Protein": [f"sp|Q9{n:04}|A" for n in NUMBERS], "Protein ID": [f"Q9{n:04}" for n in NUMBERS]},
    ),
    "NanoString": (
        "Name",
        {"CodeClass": ["Positive"] * 6 + ["Endogenous"] * 54, "Name": [f"G{n}" for n in NUMBERS]},
    ),
}


def of_format_1(model):
    layer = model.layers["x"]
    options = {key: value for key, value in layer.options.items() if key != "plain"}
    return replace(model, layers={"x": replace(layer, options=options)})


def written(folder, leading):
    table = pd.concat([pd.DataFrame(leading), VALUES.T.reset_index(drop=True)], axis="columns")
    table.to_csv(folder / "x.tsv", sep="\t", index=False)
    return folder / "x.tsv"


@pytest.mark.parametrize(("ids", "leading"), LEADING.values(), ids=LEADING)
def test_it_gives_its_own_file_the_same_probabilities(tmp_path, ids, leading):
    values = VALUES.set_axis(list(map(str, leading[ids])), axis="columns")
    model = trained(values, LABELS)
    found = quietly(of_format_1(model).predict, {"x": written(tmp_path, leading)})
    np.testing.assert_allclose(found["p_tumour"], quietly(model.predict, {"x": values})["p_tumour"])


def test_a_later_model_still_matches_no_running_number(tmp_path):
    model = trained(VALUES.set_axis(list(map(str, NUMBERS)), axis="columns"), LABELS)
    with pytest.raises(oncoflow.InputError, match="none of the features"):
        model.predict({"x": written(tmp_path, {"Index": NUMBERS})})
