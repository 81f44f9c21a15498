"""How far each study has come. The flows report here, and the command line listens."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from oncoflow.evaluation.workers import Job, Workers


@dataclass(frozen=True)
class Step:
    """`state` is running, done, cached or failed. `done` of `total` jobs of the present batch have ended."""

    stage: str
    state: str
    done: int = 0
    total: int = 0


listeners: list[Callable[[Step], None]] = []


def report(step: Step) -> None:
    for listener in listeners:
        listener(step)


def counted(workers: Workers, stage: str) -> Workers:
    """The same workers, reporting each job that ends."""

    def run(jobs: Sequence[Job]) -> Iterator[Any]:
        report(Step(stage, "running", 0, len(jobs)))
        for done, result in enumerate(workers(jobs), start=1):
            report(Step(stage, "running", done, len(jobs)))
            yield result

    return run
