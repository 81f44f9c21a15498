"""The stages of dvc.yaml as Prefect tasks."""

import time
from collections.abc import Sequence
from uuid import UUID

from prefect import get_run_logger, task
from prefect.artifacts import create_progress_artifact, update_progress_artifact
from prefect.cache_policies import NO_CACHE
from prefect.futures import PrefectFuture, wait
from prefect.states import Completed, State

from oncoflow.engine.workers import Workers
from oncoflow.pipeline import progress, runner
from oncoflow.pipeline.failures import cause_of
from oncoflow.pipeline.workspace import Workspace

_SECONDS_BETWEEN_REPORTS = 5


class _ProgressBar:
    """A stage's jobs, as a bar and as log lines in Prefect. They come in rounds, which each fill the bar."""

    def __init__(self) -> None:
        self.artifact: UUID | None = None
        self.shown = 0.0

    def show(self, step: progress.Step) -> None:
        midway = 0 < step.done < step.total
        if step.total < 2 or (midway and time.monotonic() - self.shown < _SECONDS_BETWEEN_REPORTS):
            return
        text, percent = f"{step.stage}: {step.done} of {step.total} jobs done", 100 * step.done / step.total
        get_run_logger().info(text)
        if self.artifact:
            update_progress_artifact(self.artifact, percent, text)
        else:
            self.artifact = create_progress_artifact(percent, description=text)
        self.shown = time.monotonic()


@task(name="stage", task_run_name="{stage}", cache_policy=NO_CACHE)
def run_stage(workspace: Workspace, stage: str, workers: Workers) -> State:
    progress.report(progress.Step(stage, "running"))
    try:
        ran = runner.reproduce(workspace, stage, progress.counted(workers, stage, _ProgressBar().show))
    except BaseException:
        progress.report(progress.Step(stage, "failed"))
        raise
    progress.report(progress.Step(stage, "done" if ran else "cached"))
    return Completed() if ran else Completed(name="Cached")


def run_stages(workspace: Workspace, graph: dict[str, list[str]], workers: Workers) -> dict[str, str]:
    """Run each stage once those before it have succeeded. Gives the cause of each failure, by stage."""
    futures: dict[str, PrefectFuture] = {}
    for stage, earlier in graph.items():
        futures[stage] = run_stage.submit(
            workspace, stage, workers, wait_for=[futures[name] for name in earlier]
        )
    wait(list(futures.values()))
    runner.order_lock_file(workspace, list(graph))
    return {
        stage: cause_of(future.result(raise_on_failure=False), workspace.private / "logs" / f"{stage}.log")
        for stage, future in futures.items()
        if future.state.is_failed() or future.state.is_crashed()
    }


def failure_lines(failures: dict[str, str]) -> str:
    return "\n".join(f"{stage} failed: {cause}" for stage, cause in failures.items())


def studies_in(stages: Sequence[str]) -> set[str]:
    return {stage.partition("@")[2] for stage in stages}
