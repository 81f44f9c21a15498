"""What the commands show. Users' text is never read as markup."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn
from rich.table import Table

from oncoflow.pipeline import progress
from oncoflow.pipeline.finished_run import FinishedRun

console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)


def print_table(title: str, columns: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    table = Table(
        *columns, title=title, title_justify="left", title_style="bold", box=box.SIMPLE_HEAD, pad_edge=False
    )
    for row in rows:
        table.add_row(*row)
    # A figure or a run id that was cut to fit the terminal would be worse than a long line.
    width = console.measure(table, options=console.options.update(width=500)).maximum
    Console(markup=False, highlight=False, emoji=False, width=max(width, len(title))).print(table)


def print_run(run: FinishedRun) -> None:
    console.print()
    print_table(run.study, run.columns, run.rows)
    console.print(run.verdict)
    for warning in run.warnings:
        console.print(f"Warning: {warning}", style="yellow")
    console.print(f"Report: results/{run.study}/report.html")


def print_waiting() -> None:
    console.print("Another run is using this workspace. Waiting for it to end.")


@contextmanager
def progress_bars(studies: Iterable[str]) -> Iterator[None]:
    """A bar for each study, and a line for each stage that ends."""
    columns = (
        TextColumn("{task.description}"),
        BarColumn(),
        TextColumn("{task.fields[stage]}"),
        TimeElapsedColumn(),
    )
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bars:
        tasks = {study: bars.add_task(study, total=None, stage="starting") for study in studies}

        def show(step: progress.Step) -> None:
            stage, _, study = step.stage.partition("@")
            if (step.state != "running" and stage != "plan") or step.state == "failed":
                console.print(f"{step.stage}: {step.state}", style="red" if step.state == "failed" else "dim")
            if study in tasks:
                label = f"{stage} {step.done}/{step.total}" if step.total > 1 else f"{stage} {step.state}"
                # One more than there are jobs: a bar that fills up stops its clock.
                bars.update(
                    tasks[study], completed=step.done if step.total else 0, total=step.total + 1, stage=label
                )

        progress.listeners.append(show)
        try:
            yield
        finally:
            progress.listeners.remove(show)
