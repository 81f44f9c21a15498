"""The main flow: every stage of some studies, from their files to a registered model."""

import os

from prefect import flow
from prefect.artifacts import create_markdown_artifact

from oncoflow.errors import InputError
from oncoflow.flows.compute import open_workers
from oncoflow.flows.promotion import judge
from oncoflow.flows.session import untagged
from oncoflow.flows.stage_tasks import failure_lines, run_stages, studies_in
from oncoflow.pipeline import runner
from oncoflow.pipeline.outcome import COLUMNS, Outcome
from oncoflow.pipeline.servers import running_servers
from oncoflow.pipeline.workspace import Workspace
from oncoflow.tracking import links


class StudiesFailed(InputError):
    """Some studies failed. `finished` holds the outcomes of the others."""

    finished: list[Outcome]


@flow(name="run", persist_result=False)
def run_studies(folder: str, studies: list[str] | None = None, unattended: bool = False) -> list[Outcome]:
    """Bring studies up to date. An unattended run then promotes, where `promotion.automatic` asks for it."""
    workspace = Workspace.at(folder)
    workspace.enter()
    with workspace.locked(), untagged():
        params = workspace.params(studies)
        graph = runner.stage_graph(workspace, list(params.studies))
        with open_workers(params) as workers:
            failures = run_stages(workspace, graph, workers)
            failed = studies_in(list(failures))
            # A stage that several studies share, added by the user, stops them all.
            finished = (
                []
                if "" in failed
                else [Outcome.of(workspace, name) for name in params.studies if name not in failed]
            )
            for outcome in finished:
                _show(workspace, outcome)
                # A version is judged once, so a refusal or a rollback stands.
                if unattended and params.studies[outcome.study].promotion.automatic and not outcome.decided:
                    judge(workspace, outcome.study, workers=workers)
        try:
            runner.push(workspace, [stage for stage in graph if not studies_in([stage]) & failed])
        except InputError as error:
            failures["push"] = str(error)
    if failures:
        stopped = StudiesFailed(failure_lines(failures))
        stopped.finished = finished
        raise stopped
    return finished


def _show(workspace: Workspace, outcome: Outcome) -> None:
    table = ["|".join(["", *row, ""]) for row in [COLUMNS, ("---",) * len(COLUMNS), *outcome.rows]]
    tracking = os.environ.get("MLFLOW_TRACKING_URI", "")
    ui = (
        tracking
        if tracking.startswith("http")
        else running_servers(workspace).get("mlflow", "http://127.0.0.1:5000")
    )
    link = (
        f"In MLflow: [this run]({links.run_page(ui, outcome.experiment_id, outcome.run_id)}), "
        f"[all runs by AUC]({links.leaderboard_page(ui, outcome.experiment_id)})"
    )
    create_markdown_artifact(
        "\n".join([f"## {outcome.study}", "", *table, "", outcome.verdict, "", link]),
        key=f"leaderboard-{outcome.study.lower().replace('_', '-')}",
    )
