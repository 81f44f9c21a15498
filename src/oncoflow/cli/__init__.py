"""The `oncoflow` command. It parses and prints; each command imports what it needs when it runs."""

import gc
import os
import platform
import signal
import sys
from pathlib import Path

import typer

from oncoflow.cli import fetch, promotion, scoring, service, sites, studies

_PLATFORMS = "oncoflow is tested on Linux, untested on macOS, and needs WSL on Windows."

app = typer.Typer(
    help="From an omics cohort to a cancer classifier that survives review. For research use only.",
    epilog=_PLATFORMS,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.add_typer(studies.app)
app.add_typer(promotion.app)
app.add_typer(scoring.app)
app.add_typer(sites.app)
app.add_typer(service.app)
app.add_typer(fetch.app, name="fetch")


def main() -> None:
    if platform.system() == "Windows":
        sys.exit(f"Error: {_PLATFORMS}")
    # Whatever a command writes may hold patient data, and is not for every account to read.
    os.umask(os.umask(0o077) | 0o007)
    # Prefect's logs go to its server; on the terminal they would bury the cause of a failure.
    os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")
    # A service manager's stop is as orderly as Ctrl-C, which a script's background job would ignore.
    for stop in signal.SIGTERM, signal.SIGINT:
        signal.signal(stop, signal.default_int_handler)
    # The libraries make a million long-lived objects, which the collector would walk again and again.
    gc.set_threshold(100_000)
    try:
        app()
    except Exception as error:
        from oncoflow.pipeline.failures import cause_of

        sys.exit(f"Error: {cause_of(error, Path('.oncoflow', 'logs', 'command.log'))}")
    finally:
        gc.freeze()
