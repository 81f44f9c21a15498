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
    from oncoflow.service.predicting import Predictor

    predictor = Predictor.load(workspace, workspace.registry(study), version or "champion")
    result = predictor.predict(paths, output=output, file_sheet=file_sheet)
    for notice in result.notices:
        typer.echo(f"Note: {notice}")
    doubts = result.scores["status"][result.scores["status"] != "ok"].value_counts()
    for status, count in doubts.head(5).items():
        typer.echo(f"{count} x {status}")
    scored = len(result.scored)
    typer.echo(f"Version {result.version} scored {scored} of {len(result.scores)} samples. Wrote {output}.")


@app.command()
def serve(study: StudyName, port: Port = 5001, version: Version = None) -> None:
    """Score over HTTP with whichever version is champion, on loopback, until Ctrl-C."""
    workspace = here()
    from oncoflow.service.serving import serve_model

    with suppress(KeyboardInterrupt):
        serve_model(workspace, study, which=version or "champion", port=port, say=typer.echo)
