"""What a flow run shows in Prefect's UI: the leaderboard, the audit's warnings and the gates' ruling."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from prefect import get_run_logger
from prefect.artifacts import create_markdown_artifact

from oncoflow.pipeline.finished_run import FinishedRun
from oncoflow.pipeline.workspace import Workspace
from oncoflow.service.servers import running_servers
from oncoflow.tracking import links
from oncoflow.tracking.markdown import as_text

if TYPE_CHECKING:
    from oncoflow.service.promotion import Ruling


def show_run(workspace: Workspace, run: FinishedRun) -> None:
    lines = []
    for warning in run.warnings:
        get_run_logger().warning("The audit of %s warns: %s", run.study, warning)
        lines += [f"**Audit warning:** {as_text(warning)}", ""]
    rows = [run.columns, ("---",) * len(run.columns), *run.rows]
    lines += [*("|".join(["", *map(as_text, row), ""]) for row in rows), "", as_text(run.verdict), ""]
    if ui := _mlflow_ui(workspace):
        lines.append(
            f"In MLflow: [this run]({links.run_page(ui, run.experiment_id, run.run_id)}), "
            f"[all runs, best first]({links.leaderboard_page(ui, run.experiment_id, run.metric)})"
        )
    else:
        lines.append(f"In MLflow, which `oncoflow up` starts, this is run {run.run_id}.")
    _publish("leaderboard", run.study, lines)


def show_ruling(workspace: Workspace, ruling: Ruling) -> None:
    lines = [f"Version {ruling.version}: **{ruling.decision}**", ""]
    lines += [f"- {as_text(reason)}" for reason in ruling.reasons]
    if ui := _mlflow_ui(workspace):
        lines += ["", f"In MLflow: [this version]({links.version_page(ui, ruling.study, ruling.version)})"]
    _publish("gates", ruling.study, lines)


def _mlflow_ui(workspace: Workspace) -> str | None:
    address = running_servers(workspace).get("mlflow") or os.environ.get("MLFLOW_TRACKING_URI", "")
    return address if address.startswith(("http://", "https://")) else None


def _publish(kind: str, study: str, lines: list[str]) -> None:
    key = f"{kind}-{study.lower().replace('_', '-')}"
    create_markdown_artifact("\n".join([f"## {as_text(study)}", "", *lines]), key=key)
