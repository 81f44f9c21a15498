import json
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from oncoflow import InputError, storage
from oncoflow.assays.scaling import Scaler


def test_values_and_estimators_come_back_equal(tmp_path):
    table = pd.DataFrame(
        {"name": ["007", None], "value": [1.5, np.nan], "kept": [True, False]}, index=["a", "b"]
    )
    scaler = Scaler(power=0.5).fit(table[["value"]])
    storage.save({("key", 1): [table, np.float32([1, 2]), (None, float("inf")), scaler]}, tmp_path / "x.zip")
    frame, array, pair, loaded = storage.load(tmp_path / "x.zip")["key", 1]
    pd.testing.assert_frame_equal(frame, table)
    assert (array.dtype, pair, loaded.power, list(loaded.centre_)) == (np.float32, (None, np.inf), 0.5, [1.5])


def test_nothing_is_pickled(tmp_path):
    with pytest.raises(TypeError, match="cannot be stored"):
        storage.save({"generator": np.random.default_rng(0)}, tmp_path / "x.zip")


@pytest.mark.parametrize(
    "document",
    [
        {"format": storage.FORMAT_VERSION + 1, "content": 1},
        {"format": 1, "content": {"estimator": "pathlib.Path", "parameters": {}, "fitted": {}}},
    ],
)
def test_a_later_format_or_an_unknown_class_is_refused(tmp_path, document):
    with zipfile.ZipFile(tmp_path / "x.zip", "w") as archive:
        archive.writestr("content.json", json.dumps(document))
    with pytest.raises(InputError, match="needs a newer oncoflow"):
        storage.load(tmp_path / "x.zip")


def test_loading_imports_the_classes_of_the_file_and_no_others():
    script = "import sys, oncoflow.storage as s; print(type(s.load(sys.argv[1])).__name__, *sys.modules)"
    model = Path(__file__).parents[1] / "scoring/stored/format1/logistic.table.zip"
    loaded, *modules = subprocess.check_output([sys.executable, "-c", script, model], text=True).split()
    assert loaded == "FittedPipeline"
    assert {"numba", "nmrglue"}.isdisjoint(modules)
