"""The commands that take a model to another laboratory."""

from pathlib import Path
from typing import Annotated

import typer

from oncoflow.cli.arguments import FileSheet, Layers, Site, StudyName, Version, layer_paths, registered
from oncoflow.errors import InputError

app = typer.Typer()

Names = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="Two columns: each feature's name in these files, and in the study."),
]


@app.command()
def validate(
    study: StudyName,
    *,
    samples: Annotated[Path, typer.Option(metavar="FILE", help="A sheet with the study's column names.")],
    layer: Layers,
    output: Annotated[Path, typer.Option(metavar="DIR", file_okay=False, help="The folder to write to.")],
    version: Version = None,
    site: Site = None,
    names: Names = None,
    unrelated_ids: Annotated[
        bool, typer.Option("--unrelated-ids", help="An id that the study also has is another patient's.")
    ] = False,
    file_sheet: FileSheet = None,
) -> None:
    """Judge the champion on a labelled cohort that it has not seen."""
    paths, predictor = layer_paths(layer), registered(study, version, site)
    from oncoflow.service.sites import SiteFiles, validate_version

    files = SiteFiles(paths, samples, names, file_sheet)
    typer.echo("\n".join(validate_version(predictor, files, output, unrelated_ids=unrelated_ids)))
    typer.echo(f"Validated version {predictor.version}. Wrote {output / 'report.html'}.")


@app.command()
def adapt(
    study: StudyName,
    *,
    site: Annotated[str, typer.Option(metavar="NAME", help="What to call the laboratory.")],
    layer: Layers,
    samples: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A sheet with the labels of any of the samples.")
    ] = None,
    prevalence: Annotated[
        list[str] | None,
        typer.Option(
            metavar="P", help="The positive class's share of the unlabelled samples, or CLASS=P for each."
        ),
    ] = None,
    version: Version = None,
    names: Names = None,
    file_sheet: FileSheet = None,
) -> None:
    """Register a version of the champion that is fitted to one laboratory."""
    from oncoflow.settings import checked_name

    try:
        checked_name(site)
    except ValueError as error:
        raise InputError(f"--site {error}") from None
    paths, shares, predictor = layer_paths(layer), _shares(prevalence or []), registered(study, version)
    from oncoflow.service.sites import SiteFiles, adapt_version

    typer.echo(
        "\n".join(adapt_version(predictor, site, SiteFiles(paths, samples, names, file_sheet), shares))
    )


def _shares(given: list[str]) -> float | dict[str, float] | None:
    try:
        shares = {name: float(share) for name, _, share in (text.rpartition("=") for text in given)}
    except ValueError:
        raise InputError("--prevalence takes a share, such as 0.2, or CLASS=0.2 for each class.") from None
    return shares[""] if list(shares) == [""] else shares or None
