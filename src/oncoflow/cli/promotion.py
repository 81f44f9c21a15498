"""The commands that move the champion."""

from typing import Annotated

import typer

from oncoflow.cli.arguments import StudyName, Version, here
from oncoflow.errors import InputError

app = typer.Typer()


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
