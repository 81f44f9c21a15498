"""What several commands take."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from oncoflow.errors import InputError

if TYPE_CHECKING:
    from oncoflow.pipeline.workspace import Workspace
    from oncoflow.service.predicting import Predictor

StudyName = Annotated[str, typer.Argument(metavar="STUDY", show_default=False)]
StudyNames = Annotated[
    list[str] | None, typer.Argument(metavar="[STUDY...]", help="All studies, if none is named.")
]
Version = Annotated[int | None, typer.Option(min=1, help="Use this version of the registered model.")]
Site = Annotated[str | None, typer.Option(metavar="NAME", help="Use this laboratory's version.")]
Layers = Annotated[
    list[str], typer.Option(metavar="NAME=PATH", help="New data for a layer. Give one for each.")
]
FileSheet = Annotated[Path | None, typer.Option(help="The GDC sample sheet of a download that lacks one.")]
Port = Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")]


def layer_paths(layers: list[str]) -> dict[str, Path]:
    paths = {}
    for given in layers:
        name, _, path = given.partition("=")
        if not path or name in paths:
            raise InputError(f"--layer {given}: write NAME=PATH, once for each layer, such as rna=new.tsv.")
        paths[name] = Path(path).expanduser()
    return paths


def here() -> Workspace:
    from oncoflow.pipeline.workspace import Workspace
    from oncoflow.service.servers import log_in

    workspace = Workspace.at()
    workspace.enter()
    log_in(workspace)
    return workspace


def registered(study: str, version: int | None, site: str | None = None) -> Predictor:
    """The champion, or the version that the options ask for, from the workspace here."""
    workspace = here()
    from oncoflow.service.predicting import Predictor

    registry = workspace.registry(study)
    return Predictor.load(workspace, registry, registry.which(version, site))
