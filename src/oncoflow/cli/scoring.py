"""The commands that score new samples."""

import gc
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from oncoflow.cli.arguments import (
    FileSheet,
    Layers,
    Port,
    Site,
    StudyName,
    Version,
    here,
    layer_paths,
    registered,
)
from oncoflow.errors import InputError
from oncoflow.notices import collect_notices

app = typer.Typer()


@app.command()
def predict(
    study: Annotated[str | None, typer.Argument(metavar="[STUDY]", show_default=False)] = None,
    *,
    layer: Layers,
    output: Annotated[Path, typer.Option(metavar="FILE", dir_okay=False, help="The CSV file to write.")],
    version: Version = None,
    site: Site = None,
    model: Annotated[
        Path | None, typer.Option(metavar="FILE", help="An exported model, in place of a study.")
    ] = None,
    file_sheet: FileSheet = None,
) -> None:
    """Score new samples with the champion, or with an exported model."""
    # Most of this command is imports, which leave the collector nothing to find.
    gc.set_threshold(1_000_000)
    paths = layer_paths(layer)
    if model and not (study or version or site):
        from oncoflow.scoring.exported import predict_with_file

        with collect_notices() as notices:
            result = predict_with_file(model, paths, output=output, file_sheet=file_sheet)
        scorer = str(model)
    elif study and not model:
        predictor = registered(study, version, site)
        result = predictor.predict(paths, output=output, file_sheet=file_sheet)
        scorer, notices = f"Version {predictor.version}", result.notices
    else:
        raise InputError("Name a study, or else give --model FILE, without --version or --site.")
    for notice in notices:
        typer.echo(f"Note: {notice}")
    doubts = result.scores["status"][result.scores["status"] != "ok"].value_counts()
    for status, count in doubts.head(5).items():
        typer.echo(f"{count} x {status}")
    scored = len(result.scored)
    typer.echo(f"{scorer} scored {scored} of {len(result.scores)} samples. Wrote {output}.")


@app.command()
def export(
    study: StudyName,
    output: Annotated[Path, typer.Option(metavar="FILE", dir_okay=False, help="The file to write.")],
    version: Version = None,
    site: Site = None,
) -> None:
    """Write the champion as one file, for `predict --model` and `load_model`."""
    predictor = registered(study, version, site)
    from oncoflow.scoring.exported import PATIENT_DATA

    predictor.export(output)
    for notice in [*predictor.notices, PATIENT_DATA]:
        typer.echo(f"Note: {notice}")
    typer.echo(f"Wrote version {predictor.version} of {study} to {output}.")


@app.command()
def serve(study: StudyName, port: Port = 5001, version: Version = None, site: Site = None) -> None:
    """Score over HTTP with whichever version is champion, on loopback, until Ctrl-C."""
    workspace = here()
    from oncoflow.service.serving import serve_model

    which = workspace.registry(study).which(version, site)
    with suppress(KeyboardInterrupt):
        serve_model(workspace, study, which=which, port=port, say=typer.echo)
