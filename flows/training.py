"""The main flow: every stage of some studies, from their files to a registered model."""

from prefect import flow
from prefect.states import State

from oncoflow.errors import InputError
from oncoflow.flows.compute import open_workers
from oncoflow.flows.pages import show_run
from oncoflow.flows.promotion import ending, judge
from oncoflow.flows.stage_tasks import failure_lines, run_stages, studies_in
from oncoflow.pipeline import runner
from oncoflow.pipeline.finished_run import FinishedRun
from oncoflow.pipeline.up_to_date import note_registered
from oncoflow.pipeline.workspace import Workspace
from oncoflow.service.prefect_internals import untagged


class StudiesFailed(InputError):
    """Some studies failed. `finished` holds the others."""

    finished: list[FinishedRun]


@flow(name="run", persist_result=False)
def run_studies(folder: str, studies: list[str] | None = None, unattended: bool = False) -> State:
    """Bring studies up to date, and give what each came to.

    An unattended run then promotes, where `promotion.automatic` asks for it.
    """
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
            else [FinishedRun.of(workspace, name) for name in params.studies if name not in failed]
        )
        note_registered(workspace, [run.study for run in finished])
        rulings = []
        for run in finished:
            show_run(workspace, run)
            if unattended and params.studies[run.study].promotion.automatic:
                rulings.append(judge(workspace, run.study, unattended=True, return_state=True).result())
        try:
            runner.push(workspace, [stage for stage in graph if not studies_in([stage]) & failed])
        except InputError as error:
            failures["push"] = str(error)
    if failures:
        stopped = StudiesFailed(failure_lines(failures))
        stopped.finished = finished
        raise stopped
    return ending(finished, rulings)
