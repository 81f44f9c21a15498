"""A progress bar for a terminal or a notebook."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from tqdm import tqdm

from oncoflow.engine.workers import Job, Workers

_QUIET_SECONDS = 3


@contextmanager
def with_progress(workers: Workers, *, shown: bool) -> Iterator[Workers]:
    """The same workers, counting their jobs once the work has taken a few seconds."""
    with tqdm(
        total=0, desc="oncoflow", unit="job", delay=_QUIET_SECONDS, disable=not shown, leave=False
    ) as bar:

        def run(jobs: Sequence[Job]) -> Iterator[Any]:
            bar.total += len(jobs)
            for result in workers(jobs):
                bar.update()
                yield result

        yield run
