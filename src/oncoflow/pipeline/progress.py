"""How far each study has come. The flows report here, and the command line listens."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from oncoflow.evaluation.workers import Workers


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

    def count(results: Iterable[Any], total: int) -> Iterator[Any]:
        report(Step(stage, "running", 0, total))
        for done, result in enumerate(results, start=1):
            report(Step(stage, "running", done, total))
            yield result

    return lambda jobs: count(workers(jobs), len(jobs))
