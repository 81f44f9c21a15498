"""The commands that score new samples."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from oncoflow.cli.arguments import Port, StudyName, Version, here
from oncoflow.errors import InputError

app = typer.Typer()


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
