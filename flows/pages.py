"""What a flow run shows in Prefect's UI: the leaderboard, the audit's warnings and the gates' ruling."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from prefect import get_run_logger
from prefect.artifacts import create_markdown_artifact

from oncoflow.pipeline.outcome import COLUMNS, Outcome
from oncoflow.pipeline.servers import running_servers
from oncoflow.pipeline.workspace import Workspace
from oncoflow.tracking import links
from oncoflow.tracking.markdown import as_text

if TYPE_CHECKING:
    from oncoflow.pipeline.promotion import Ruling


def show_outcome(workspace: Workspace, outcome: Outcome) -> None:
    lines = []
    for warning in outcome.warnings:
        get_run_logger().warning("The audit of %s warns: %s", outcome.study, warning)
        lines += [f"**Audit warning:** {as_text(warning)}", ""]
    rows = [COLUMNS, ("---",) * len(COLUMNS), *outcome.rows]
    lines += [*("|".join(["", *map(as_text, row), ""]) for row in rows), "", as_text(outcome.verdict), ""]
    if ui := _mlflow_ui(workspace):
        lines.append(
            f"In MLflow: [this run]({links.run_page(ui, outcome.experiment_id, outcome.run_id)}), "
            f"[all runs by AUC]({links.leaderboard_page(ui, outcome.experiment_id)})"
        )
    else:
        lines.append(f"In MLflow, which `oncoflow up` starts, this is run {outcome.run_id}.")
    _publish("leaderboard", outcome.study, lines)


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
