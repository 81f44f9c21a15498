import numpy as np
import pandas as pd
import pytest

from oncoflow.config.study import Study
from oncoflow.ingest.join import read_cohort


@pytest.fixture
def sheet():
    ids = pd.Index([f"S{number:02}" for number in range(60)], name="sample")
    return pd.DataFrame({"label": np.repeat(["ill", "well"], 30)}, index=ids)


@pytest.fixture
def noise(sheet):
    return pd.DataFrame(np.random.default_rng(0).lognormal(3, 0.5, (60, 8)), index=sheet.index).add_prefix(
        "m"
    )


@pytest.fixture
def read(tmp_path):
    """The study and cohort of a sheet and its layers, each a frame or the name of a file already written."""

    def study_and_cohort(sheet, *layers, kind="table", study=None, **samples):
        def written(table, name):
            if isinstance(table, str):
                return tmp_path / table
            table.to_csv(tmp_path / name)
            return tmp_path / name

        columns = {"path": written(sheet, "sheet.csv"), "id": "sample", "label": "label", "positive": "ill"}
        files = {
            name: {"kind": kind, "path": written(layer, f"{name}.csv")}
            for name, layer in zip("ab", layers, strict=False)
        }
        settings = Study.checked(
            {"samples": columns | samples, "layers": files} | (study or {}), where="test"
        )
        return settings, read_cohort(settings.samples, settings.layers)

    return study_and_cohort
