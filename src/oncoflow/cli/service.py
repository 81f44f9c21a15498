"""The commands that keep a workspace in service."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from oncoflow.cli.arguments import Port, here

app = typer.Typer()


@app.command()
def up(prefect_port: Port = 4200, mlflow_port: Port = 5000) -> None:
    """Start Prefect, the MLflow UI and the schedules, on loopback, until Ctrl-C."""
    workspace = here()
    from oncoflow.flows.service import keep_up
    from oncoflow.service.servers import USER, is_own
    from oncoflow.tracking.links import home_page

    def announce(addresses: dict[str, str]) -> None:
        typer.echo(
            f"MLflow:  {home_page(addresses['mlflow'])}\nPrefect: {addresses['prefect'].removesuffix('/api')}"
        )
        if any(is_own(workspace, address) for address in addresses.values()):
            typer.echo(
                f"Log in as {USER}, with the password in {workspace.password_file}. "
                f"Prefect asks for both in one field, as {USER}:PASSWORD."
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
    from oncoflow.provenance import code_version
    from oncoflow.service import restoring

    study, code = restoring.restore(workspace, run_id, folder)
    typer.echo(f"Study {study} is restored in {folder}. Run `oncoflow run` there.")
    if code != code_version():
        typer.echo(f"It ran on code version {code}, and this is {code_version()}: figures may differ.")
