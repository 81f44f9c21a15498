"""The stages of dvc.yaml. Each is imported when first needed, so a run with nothing to do stays quick."""

import threading
from pkgutil import resolve_name

from oncoflow.evaluation.workers import Workers
from oncoflow.pipeline.workspace import Workspace

STAGES = {
    "plan": "plan:write_plans",
    "ingest": "fitting:ingest_study",
    "features": "fitting:call_markers",
    "train": "fitting:train_models",
    "evaluate": "reporting:evaluate_models",
    "register": "registering:register_study",
}
_USE_WORKERS = ("features", "train", "evaluate")

# Studies run in threads. Stages that work in this process take turns: their libraries are not safe to
# import side by side, MLflow keeps state in globals, and one large file in memory at a time is enough.
_turn = threading.Lock()


def run_stage(stage: str, workspace: Workspace, study: str, workers: Workers) -> None:
    with _turn:
        body = resolve_name(f"oncoflow.pipeline.{STAGES[stage]}")
        if stage not in _USE_WORKERS:
            body(workspace, study)
            return
    body(workspace, study, workers)
