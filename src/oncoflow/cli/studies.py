"""The commands that take a study from its files to a leaderboard."""

from pathlib import Path
from typing import Annotated

import typer

from oncoflow.cli.arguments import StudyName, StudyNames, here

app = typer.Typer()


@app.command()
def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR")],
    demo: Annotated[bool, typer.Option("--demo", help="Add four simulated studies.")] = False,
) -> None:
    """Make a workspace. Files already in the folder are kept."""
    from oncoflow.pipeline.workspace import Workspace

    workspace = Workspace.create(folder)
    if demo:
        workspace.enter()
        workspace.add_demo()
    next_step = (
        "run `oncoflow run`" if demo else "describe your study in params.yaml, then run `oncoflow check`"
    )
    typer.echo(f"The workspace is ready. In {workspace.root}, {next_step}.")


@app.command()
def check(studies: StudyNames = None) -> None:
    """Read and audit the data. Trains nothing."""
    from oncoflow.cli.printing import console
    from oncoflow.errors import InputError

    workspace, faults = here(), []
    names = workspace.params(studies).studies
    from oncoflow.pipeline.inspecting import check_study, corner

    for name in names:
        try:
            cohort, findings = check_study(workspace, name)
        except InputError as error:
            faults.append(f"{name}: {error}")
            continue
        design = cohort.design
        console.print(
            f"{name}: {len(design.samples)} samples of {design.patients.nunique()} patients", style="bold"
        )
        console.print(
            ("  classes: " if design.outcome.predicts_labels else "  outcome: ")
            + ", ".join(f"{label} {count}" for label, count in design.labels.value_counts(sort=False).items())
        )
        for layer_name, layer in cohort.layers.items():
            console.print(
                f"  {layer_name}: {layer.values.shape[0]} samples x {layer.values.shape[1]} features"
            )
            for line in corner(layer.values):
                console.print(f"    {line}", style="dim", soft_wrap=True)
        for finding in findings:
            console.print(
                f"  {finding.level}: {finding.message}",
                style="yellow" if finding.level == "warning" else None,
            )
        if not any(finding.level == "warning" for finding in findings):
            console.print("  The audit is clean.")
    if faults:
        raise InputError("\n".join(faults))


@app.command()
def run(studies: StudyNames = None) -> None:
    """Train, evaluate and register. Repeats only what has changed."""
    from oncoflow.cli.printing import console, print_run, print_waiting, progress_bars
    from oncoflow.flows.session import session
    from oncoflow.pipeline.finished_run import FinishedRun
    from oncoflow.pipeline.stages import get_ready
    from oncoflow.pipeline.up_to_date import finish_if_up_to_date

    workspace, failure = here(), None
    params = workspace.params(studies)
    names = list(params.studies)
    with progress_bars(names), workspace.locked(print_waiting):
        if finish_if_up_to_date(workspace, names):
            finished_runs = [FinishedRun.of(workspace, name) for name in names]
        else:
            with session(workspace, meanwhile=lambda: get_ready(params)):
                from oncoflow.flows.training import StudiesFailed, run_studies

                try:
                    finished_runs = run_studies(str(workspace.root), names)
                except StudiesFailed as error:
                    finished_runs, failure = error.finished, error
    for finished in finished_runs:
        print_run(finished)
    if failure:
        raise failure
    console.print(
        "\nNext: `oncoflow up` starts the MLflow UI, and `oncoflow promote STUDY` puts a model in service."
    )


@app.command()
def compare(
    study: Annotated[str | None, typer.Argument(metavar="[STUDY]")] = None,
    top: Annotated[int, typer.Option(min=1, help="Rows to show for each study.")] = 30,
) -> None:
    """Show the leaderboard across all runs."""
    from datetime import datetime

    from oncoflow.cli.printing import console, print_table
    from oncoflow.pipeline.finished_run import leaderboard_columns, leaderboard_row
    from oncoflow.tracking.registry import Registry
    from oncoflow.tracking.runs import candidate_runs, shown_metrics
    from oncoflow.tracking.store import Store

    workspace = here()
    store = Store(workspace.mlruns)
    for name in [study] if study else workspace.params().studies:
        registry = Registry(store, name)
        if not (runs := candidate_runs(store, name)):
            workspace.params([name])
            console.print(f"{name} has no runs yet. Run `oncoflow run {name}`.")
            continue
        aliases, shown = registry.aliases(), shown_metrics(runs[0])
        versions = {
            found.run_id: " ".join(
                [str(number), *(alias for alias in sorted(aliases) if aliases[alias] == number)]
            )
            for number, found in registry.versions().items()
        }
        rows = [
            (
                *leaderboard_row(
                    past.data.tags["model"], past.data.tags["feature_set"], past.data.metrics, shown
                ),
                f"{datetime.fromtimestamp(past.info.start_time / 1000):%Y-%m-%d %H:%M}",
                past.data.tags["data_hash"][:8],
                versions.get(past.info.run_id, ""),
                past.info.run_id,
            )
            for rank, past in enumerate(runs)
            if rank < top or past.info.run_id in versions
        ]
        print_table(name, (*leaderboard_columns(shown), "Started", "Data", "Version", "Run"), rows)


@app.command()
def markers(study: StudyName) -> None:
    """Write the differential tables alone, without a classifier."""
    from oncoflow.pipeline.inspecting import write_markers

    workspace = here()
    written, notices = write_markers(workspace, study)
    for notice in notices:
        typer.echo(f"Note: {notice}")
    for path in written:
        typer.echo(f"Wrote {path.relative_to(workspace.root)}")


@app.command(hidden=True)
def stage(name: str, study: str) -> None:
    """Run one stage of dvc.yaml. This is what `dvc repro` calls."""
    from oncoflow.cli.printing import print_waiting
    from oncoflow.engine.workers import worker_processes
    from oncoflow.errors import InputError
    from oncoflow.pipeline.dvc_file import refresh_stages
    from oncoflow.pipeline.stages import run_stage

    workspace = here()
    with (
        workspace.locked(print_waiting),
        worker_processes(workspace.params([study]).compute.workers) as workers,
    ):
        if refresh_stages(workspace.root):
            raise InputError("DVC is still following the old dvc.yaml. Run `dvc repro` again.")
        run_stage(name, workspace, study, workers)
