"""The commands that keep a model in service."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from oncoflow.cli.studies import StudyName, here
from oncoflow.errors import InputError

app = typer.Typer()

Version = Annotated[int | None, typer.Option(min=1, help="Use this version of the registered model.")]
Port = Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")]


@app.command()
def promote(
    study: StudyName,
    version: Version = None,
    force: Annotated[
        bool, typer.Option("--force", help="Promote whatever the gates say. This is recorded.")
    ] = False,
) -> None:
    """Make the challenger the champion, if it passes the gates."""
    from oncoflow.cli.printing import print_waiting
    from oncoflow.flows.session import session

    workspace = here()
    workspace.params([study])
    with session(workspace, on_wait=print_waiting, meanwhile=lambda: workspace.registry(study)):
        from oncoflow.flows.promotion import promote_study

        ruling = promote_study(str(workspace.root), study, version, force)
    typer.echo("\n".join(ruling.reasons))
    if ruling.decision == "refused":
        raise InputError(
            f"Version {ruling.version} was refused. `--force` overrides the gates, and is recorded."
        )
    typer.echo(f"Version {ruling.version} is the champion of {study} ({ruling.decision}).")


@app.command()
def rollback(study: StudyName) -> None:
    """Restore the champion before the present one."""
    from oncoflow.cli.printing import print_waiting
    from oncoflow.flows.session import session

    workspace = here()
    workspace.params([study])
    with session(workspace, on_wait=print_waiting, meanwhile=lambda: workspace.registry(study)):
        from oncoflow.flows.promotion import roll_back_study

        deposed, restored = roll_back_study(str(workspace.root), study)
    typer.echo(f"Version {restored} is the champion of {study} again, in place of version {deposed}.")


@app.command()
def predict(
    study: StudyName,
    layer: Annotated[
        list[str], typer.Option(metavar="NAME=PATH", help="New data for a layer. Give one for each.")
    ],
    output: Annotated[Path, typer.Option(metavar="FILE", dir_okay=False, help="The CSV file to write.")],
    version: Version = None,
    file_sheet: Annotated[
        Path | None, typer.Option(help="The GDC sample sheet of a download that lacks one.")
    ] = None,
) -> None:
    """Score new samples with the champion."""
    paths = {}
    for given in layer:
        name, _, path = given.partition("=")
        if not path or name in paths:
            raise InputError(f"--layer {given}: write NAME=PATH, once for each layer, such as rna=new.tsv.")
        paths[name] = Path(path).expanduser()
    workspace = here()
    from oncoflow.pipeline import predicting

    result = predicting.predict(
        workspace.registry(study), paths, output=output, which=version or "champion", file_sheet=file_sheet
    )
    for notice in result.notices:
        typer.echo(f"Note: {notice}")
    doubts = result.scores["status"][result.scores["status"] != "ok"].value_counts()
    for status, count in doubts.head(5).items():
        typer.echo(f"{count} x {status}")
    scored = result.scores["predicted"].notna().sum()
    typer.echo(f"Version {result.version} scored {scored} of {len(result.scores)} samples. Wrote {output}.")


@app.command()
def serve(study: StudyName, port: Port = 5001, version: Version = None) -> None:
    """Score with the champion over HTTP, on loopback, until Ctrl-C."""
    workspace = here()
    from oncoflow.pipeline.serving import serve_model

    def announce(number: int, url: str) -> None:
        typer.echo(f"Version {number} of {study} answers POST requests at {url}")

    with suppress(KeyboardInterrupt):
        serve_model(workspace, study, which=version or "champion", port=port, on_ready=announce)


@app.command()
def up(prefect_port: Port = 4200, mlflow_port: Port = 5000) -> None:
    """Start Prefect, the MLflow UI and the schedules, on loopback, until Ctrl-C."""
    workspace = here()
    from oncoflow.flows.service import keep_up
    from oncoflow.tracking.links import home_page

    def announce(addresses: dict[str, str]) -> None:
        typer.echo(
            f"MLflow:  {home_page(addresses['mlflow'])}\nPrefect: {addresses['prefect'].removesuffix('/api')}"
        )
        typer.echo("The schedules of params.yaml are running. Ctrl-C stops everything.")

    with suppress(KeyboardInterrupt):
        keep_up(workspace, prefect_port=prefect_port, mlflow_port=mlflow_port, on_ready=announce)


@app.command()
def restore(
    run_id: Annotated[str, typer.Argument(metavar="RUN_ID")],
    folder: Annotated[Path, typer.Argument(metavar="DIR")],
) -> None:
    """Make a workspace with a past run's exact data and parameters."""
    workspace = here()
    from oncoflow.pipeline import restoring
    from oncoflow.pipeline.plan import code_version

    study, code = restoring.restore(workspace, run_id, folder)
    typer.echo(f"Study {study} is restored in {folder}. Run `oncoflow run` there.")
    if code != code_version():
        typer.echo(f"It ran on code version {code}, and this is {code_version()}: figures may differ.")
