"""`oncoflow fetch`: a public cohort becomes a study of the workspace."""

from collections.abc import Callable
from functools import partial
from typing import Annotated, Any

import typer

app = typer.Typer(help="Download a public cohort and add its study to params.yaml.", no_args_is_help=True)

Name = Annotated[str | None, typer.Option(help="The study's name. By default it follows the cohort's.")]
Factor = Annotated[str | None, typer.Option(help="The factor that holds the classes, if that is not plain.")]
Positive = Annotated[str | None, typer.Option(help="Of two classes, the one to detect.")]
BaseUrl = Annotated[str | None, typer.Option(help="A mirror to send every request to instead.")]


@app.command()
def gdc(
    projects: Annotated[
        list[str], typer.Argument(help="Ids such as TCGA-LIHC, or kidney for KIRC, KIRP, KICH.")
    ],
    *,
    assay: Annotated[list[str], typer.Option(help="expression, methylation or isomir. May be repeated.")],
    platform: Annotated[str, typer.Option(help="The methylation array: 450k, 27k, epic or epic2.")] = "450k",
    label: Annotated[
        str | None, typer.Option(help="tissue, class, project, project_tissue, sample_type or survival.")
    ] = None,
    positive: Positive = None,
    name: Name = None,
    base_url: BaseUrl = None,
) -> None:
    """Open-access files of the Genomic Data Commons, such as TCGA's."""
    from oncoflow.sources import fetch_gdc

    assays = [one.strip() for given in assay for one in given.split(",")]
    fetch = partial(fetch_gdc, projects, assays=assays, platform=platform)
    _run(fetch, name=name, label=label, positive=positive, base_url=base_url)


@app.command()
def metabolights(
    accession: Annotated[str, typer.Argument(help="A study such as MTBLS1.")],
    *,
    label: Factor = None,
    positive: Positive = None,
    name: Name = None,
    base_url: BaseUrl = None,
) -> None:
    """A MetaboLights study's samples and metabolite tables."""
    from oncoflow.sources import fetch_metabolights

    _run(partial(fetch_metabolights, accession), name=name, label=label, positive=positive, base_url=base_url)


@app.command()
def workbench(
    accession: Annotated[
        str, typer.Argument(help="A study such as ST000369, or one analysis such as AN000603.")
    ],
    *,
    label: Factor = None,
    positive: Positive = None,
    name: Name = None,
    base_url: BaseUrl = None,
) -> None:
    """A Metabolomics Workbench study's mwTab files."""
    from oncoflow.sources import fetch_workbench

    _run(partial(fetch_workbench, accession), name=name, label=label, positive=positive, base_url=base_url)


def _run(fetch: Callable[..., Any], **options: str | None) -> None:
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    from oncoflow.notices import collect_notices
    from oncoflow.pipeline.workspace import Workspace

    root = Workspace.at().root
    bar = Progress(
        *Progress.get_default_columns(), MofNCompleteColumn(), console=Console(stderr=True), transient=True
    )
    with collect_notices() as notices, bar:
        task = bar.add_task("Downloading files", total=None)
        fetched = fetch(
            workspace=root,
            progress=lambda done, total: bar.update(task, completed=done, total=total),
            **options,
        )
    for notice in notices:
        typer.echo(f"Note: {notice}")
    classes = ", ".join(f"{label!r} ({count})" for label, count in fetched.classes.items())
    typer.echo(f"Added the study {fetched.name} to params.yaml, with the classes {classes}.")
    typer.echo(f"Next: oncoflow check {fetched.name}")
