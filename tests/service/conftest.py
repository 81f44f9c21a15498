import shutil
import warnings
from contextlib import chdir

import pytest

from oncoflow.engine.workers import in_this_process
from oncoflow.pipeline.stages import STAGES, run_stage
from oncoflow.pipeline.workspace import Workspace
from tests.cohorts import write_study
from tests.workspaces import Site


@pytest.fixture(scope="session")
def two_versions(tmp_path_factory):
    """The folder of a workspace whose study `one` has two versions, the first of them champion."""
    site = Site(tmp_path_factory.mktemp("service"))
    for seed in range(2):
        study = write_study(site.root / "data", seed=seed, evaluation={"folds": 2, "repeats": 1})
        site.configure({"one": study | {"scoring": {"inbox": "inbox"}}})
        workspace = Workspace.at(site.root)
        # As DVC removes a stage's outputs before it runs the stage.
        shutil.rmtree(workspace.stages("one"), ignore_errors=True)
        with chdir(site.root), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "(?s).*Any type hint")  # MLflow's, on import
            for stage in STAGES:
                run_stage(stage, workspace, "one", in_this_process)
    workspace.registry("one").client.set_registered_model_alias("one", "champion", "1")
    return site.root


@pytest.fixture
def site(two_versions, tmp_path, monkeypatch):
    """A copy of that workspace, as the current folder."""
    site = Site(shutil.copytree(two_versions, tmp_path / "workspace"))
    monkeypatch.chdir(site.root)
    # Entering a workspace sets these, and they would outlive the test.
    for variable in ("DVC_SITE_CACHE_DIR", "PREFECT_HOME"):
        monkeypatch.setenv(variable, str(tmp_path / variable))
    return site
