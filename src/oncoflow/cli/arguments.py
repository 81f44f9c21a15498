"""What several commands take."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from oncoflow.pipeline.workspace import Workspace

StudyName = Annotated[str, typer.Argument(metavar="STUDY", show_default=False)]
StudyNames = Annotated[
    list[str] | None, typer.Argument(metavar="[STUDY...]", help="All studies, if none is named.")
]
Version = Annotated[int | None, typer.Option(min=1, help="Use this version of the registered model.")]
Port = Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")]


def here() -> Workspace:
    from oncoflow.pipeline.workspace import Workspace
    from oncoflow.service.servers import log_in

    workspace = Workspace.at()
    workspace.enter()
    log_in(workspace)
    return workspace
