"""A run with nothing to compute, which is over before Prefect could have been imported."""

import json
import os
from collections.abc import Sequence

from oncoflow.files import fingerprint, write_json
from oncoflow.pipeline import progress
from oncoflow.pipeline.plan import plans_of
from oncoflow.pipeline.publishing import publish
from oncoflow.pipeline.stages import STAGES
from oncoflow.pipeline.workspace import Workspace


def finish_if_up_to_date(workspace: Workspace, studies: Sequence[str]) -> bool:
    """If the plans stand and DVC finds nothing changed, do what every run does, and say so.

    Whatever is amiss is left for the flow to mend or to explain. So are stages that the user added.
    """
    if workspace.open_session.exists() or not all(_plans_stand(workspace, name) for name in studies):
        return False
    from oncoflow.pipeline import dvc_internals, runner

    stages = list(runner.stage_graph(workspace, studies))
    if len(stages) != len(STAGES) * len(studies) or dvc_internals.has_changes(workspace.root, stages):
        return False
    for name in studies:
        publish(workspace.stages(name) / "results", workspace.results(name))
        if os.environ.get("MLFLOW_TRACKING_URI") or _noted(workspace, name) != _registration(workspace, name):
            from oncoflow.pipeline.registering import register_study

            register_study(workspace, name)
    note_registered(workspace, studies)
    for stage in stages:
        progress.report(progress.Step(stage, "done" if stage.startswith("register@") else "cached"))
    runner.push(workspace, stages)
    return True


def note_registered(workspace: Workspace, studies: Sequence[str]) -> None:
    """Until anything writes to the workspace's MLflow database, registering again would change nothing."""
    for name in studies:
        write_json(_registration(workspace, name), workspace.private / "registered" / f"{name}.state")


def _noted(workspace: Workspace, name: str) -> str | None:
    note = workspace.private / "registered" / f"{name}.state"
    return json.loads(note.read_text()) if note.exists() else None


def _registration(workspace: Workspace, name: str) -> str:
    files = [*workspace.mlruns.glob("mlflow.db*"), *workspace.private.glob(f"registered/{name}.json")]
    stamps = sorted((str(file), file.stat().st_size, file.stat().st_ctime_ns) for file in files)
    return fingerprint(stamps, os.environ.get("MLFLOW_TRACKING_URI"))


def _plans_stand(workspace: Workspace, name: str) -> bool:
    # Compared as text, since the order of layers and of feature sets counts, and since 1 == 1.0 == True.
    try:
        written = {path.stem: path.read_text() for path in workspace.stages(name).glob("*.json")}
        return bool(written) and all(
            json.dumps(json.loads(written[stage])) == json.dumps(plan)
            for stage, plan in plans_of(workspace, name).items()
        )
    except (OSError, KeyError, ValueError):
        return False
