"""How far each study has come. The flows report here, and the command line listens."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from oncoflow.engine.workers import Workers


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


def counted(workers: Workers, stage: str, on_step: Callable[[Step], None]) -> Workers:
    """The same workers, reporting each job that ends to the listeners and to `on_step`."""

    def tell(done: int, total: int) -> None:
        report(step := Step(stage, "running", done, total))
        on_step(step)

    def count(results: Iterable[Any], total: int) -> Iterator[Any]:
        tell(0, total)
        for done, result in enumerate(results, start=1):
            tell(done, total)
            yield result

    return lambda jobs: count(workers(jobs), len(jobs))
