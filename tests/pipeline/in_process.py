"""Running a study's stages in this process, without DVC or Prefect."""

import shutil
import warnings
from contextlib import chdir

from oncoflow.engine.workers import in_this_process
from oncoflow.pipeline.stages import run_stage
from oncoflow.pipeline.workspace import Workspace
from tests.workspaces import Site


def run_stages(root, study, stages):
    """The study is called `one`."""
    Site(root).configure({"one": study})
    workspace = Workspace.at(root)
    # As DVC removes a stage's outputs before it runs the stage.
    for stage, output in [("ingest", "cohort"), ("evaluate", "results")]:
        if stage in stages:
            shutil.rmtree(workspace.stages("one") / output, ignore_errors=True)
    with chdir(root), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "(?s).*Any type hint")  # MLflow's, on import
        for stage in stages:
            run_stage(stage, workspace, "one", in_this_process)
    return workspace
