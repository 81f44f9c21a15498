"""The commands that score new samples."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from oncoflow.cli.arguments import FileSheet, Layers, Port, Site, StudyName, Version, here, layer_paths

app = typer.Typer()


@app.command()
def predict(
    study: StudyName,
    layer: Layers,
    output: Annotated[Path, typer.Option(metavar="FILE", dir_okay=False, help="The CSV file to write.")],
    version: Version = None,
    site: Site = None,
    file_sheet: FileSheet = None,
) -> None:
    """Score new samples with the champion."""
    paths, workspace = layer_paths(layer), here()
    from oncoflow.service.predicting import Predictor

    registry = workspace.registry(study)
    predictor = Predictor.load(workspace, registry, registry.which(version, site))
    result = predictor.predict(paths, output=output, file_sheet=file_sheet)
    for notice in result.notices:
        typer.echo(f"Note: {notice}")
    doubts = result.scores["status"][result.scores["status"] != "ok"].value_counts()
    for status, count in doubts.head(5).items():
        typer.echo(f"{count} x {status}")
    scored = len(result.scored)
    typer.echo(f"Version {result.version} scored {scored} of {len(result.scores)} samples. Wrote {output}.")


@app.command()
def serve(study: StudyName, port: Port = 5001, version: Version = None, site: Site = None) -> None:
    """Score over HTTP with whichever version is champion, on loopback, until Ctrl-C."""
    workspace = here()
    from oncoflow.service.serving import serve_model

    which = workspace.registry(study).which(version, site)
    with suppress(KeyboardInterrupt):
        serve_model(workspace, study, which=which, port=port, say=typer.echo)
