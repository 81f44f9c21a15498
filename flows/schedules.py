"""Serves a workspace's flows as Prefect deployments, with the schedules of params.yaml."""

import sys
from typing import Any

from prefect import serve
from prefect.client.schemas.objects import ConcurrencyLimitConfig
from prefect.schedules import Cron
from prefect.types.entrypoint import EntrypointType
from tzlocal import get_localzone_name

from oncoflow.errors import InputError
from oncoflow.flows.promotion import promote_study, roll_back_study
from oncoflow.flows.scoring import score_study
from oncoflow.flows.session import close_dead_runs
from oncoflow.flows.training import run_studies
from oncoflow.pipeline.workspace import Workspace


def deployments(workspace: Workspace, suffix: str = "") -> list[Any]:
    """For each study: run, promote, rollback and, with an inbox, score. All can be started from the UI."""
    made = []
    for name, study in workspace.params().studies.items():
        flows: list[tuple[Any, dict[str, Any], str | None]] = [
            (run_studies, {"studies": [name], "unattended": True}, study.schedule),
            (promote_study, {"study": name}, None),
            (roll_back_study, {"study": name}, None),
        ]
        if study.scoring.inbox:
            flows.append((score_study, {"study": name}, study.scoring.schedule))
        for flow, parameters, cron in flows:
            try:
                schedule = Cron(cron, timezone=get_localzone_name()) if cron else None
            except ValueError:
                raise InputError(
                    f'Study {name!r}: {cron!r} is no cron schedule. Write five fields, like "0 2 * * 1".'
                ) from None
            made.append(
                flow.to_deployment(
                    name=name + suffix,
                    description=f"Study {name} in {workspace.root}.",
                    schedule=schedule,
                    parameters={"folder": str(workspace.root), **parameters},
                    tags=[f"served:{workspace.key}"],
                    # A tick that finds its last run still going is dropped, so no backlog can build up.
                    concurrency_limit=ConcurrencyLimitConfig(limit=1, collision_strategy="CANCEL_NEW"),
                    entrypoint_type=EntrypointType.MODULE_PATH,
                )
            )
    return made


def main(suffix: str) -> None:
    workspace = Workspace.at()
    close_dead_runs(f"served:{workspace.key}")
    serve(*deployments(workspace, suffix))


if __name__ == "__main__":
    main(sys.argv[1])
