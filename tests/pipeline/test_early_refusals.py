"""A setting that cannot work is refused by `check`, and by a run before it fits anything."""

from contextlib import chdir

import pytest

from oncoflow import InputError
from oncoflow.pipeline.inspecting import check_study
from oncoflow.pipeline.workspace import Workspace
from tests.pipeline.in_process import run_stages
from tests.pipeline.updates import patients, write_files


@pytest.mark.parametrize(
    ("settings", "sets", "message"),
    [
        ({"panel": {"size": 3, "require": ["F00"]}}, None, "panel.require: no layer offers 'F00'"),
        ({"panel": {"size": 3, "forbid": ["g7"]}}, None, "panel.forbid: no layer offers 'g7'"),
        ({"scoring": {"prevalence": {"tumor": 0.1}}}, None, "prevalence of each class by name"),
        ({}, "glycolysis,about,f00,f01", "no tab follows"),
    ],
)
def test_refused_before_any_fit(tmp_path, settings, sets, message):
    study = write_files(tmp_path / "data", patients(40), **settings)
    if sets:
        (tmp_path / "sets.gmt").write_text(sets)
        study["layers"]["a"]["sets"] = "sets.gmt"
    with pytest.raises(InputError, match=message):
        run_stages(tmp_path, study, ("plan", "ingest", "features"))
    workspace = Workspace.at(tmp_path)
    assert not list(workspace.private.glob("fits/one/*"))
    with chdir(tmp_path), pytest.raises(InputError, match=message):
        check_study(workspace, "one")
