"""Running jobs side by side. Each job gets one thread, so its result does not depend on where it runs."""

import multiprocessing
import os
import signal
import tempfile
import threading
import time
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from functools import partial
from multiprocessing import forkserver
from typing import Any

Job = Callable[[], Any]
Workers = Callable[[Sequence[Job]], Iterable[Any]]
"""Runs jobs, and gives their results in order. Other processes begin at once; this one when asked."""

# About what other processes take to import the libraries.
_START_SECONDS = 2
_starting = threading.Lock()


class LocalJob(partial):
    """A job that opens the workspace's files itself, and so is never sent to another machine."""


def run_job(job: Job) -> Any:
    from threadpoolctl import threadpool_limits

    with threadpool_limits(1):
        return job()


def in_this_process(jobs: Sequence[Job]) -> Iterable[Any]:
    return map(run_job, jobs)


def on_demand(count: int | None) -> Workers:
    """This process at first, and up to `count` others once the work has proved long enough to pay for them.

    They are joblib's, which need no `__main__` guard in a script and can run a class from a notebook.
    """
    from joblib import Parallel, delayed

    deadline = time.monotonic() + _START_SECONDS

    def run(jobs: Sequence[Job]) -> Iterator[Any]:
        for done, job in enumerate(jobs):
            if time.monotonic() > deadline:
                # joblib replaces a worker that has grown, as on importing torch, and warns of it in a thread.
                # Where warnings are errors, that thread would die and leave this one waiting for ever.
                warnings.filterwarnings("ignore", "A worker stopped while some jobs were given")
                yield from Parallel(count or -1, return_as="generator")(map(delayed(run_job), jobs[done:]))
                return
            yield run_job(job)

    return run


def warm_up(modules: Sequence[str]) -> None:
    """Have modules imported, in the background and once, by the process from which workers are forked."""
    multiprocessing.set_forkserver_preload(["oncoflow.engine.worker_template", *modules])
    with _starting:
        # That process listens on a socket, whose path the system limits to about 100 bytes.
        chosen = tempfile.gettempdir()
        tempfile.tempdir = chosen if len(os.fsencode(chosen)) < 60 else "/tmp"
        try:
            forkserver.ensure_running()
        finally:
            tempfile.tempdir = chosen


@contextmanager
def worker_processes(count: int | None = None, *, modules: Sequence[str] = ()) -> Iterator[Workers]:
    """A pool of `count` processes, by default one for each core, that share these imported modules.

    Nothing starts before the first call. One without jobs gives the workers a head start.
    """
    from joblib import cpu_count

    pool = ProcessPoolExecutor(count or cpu_count(), multiprocessing.get_context("forkserver"), _start_worker)

    def run(jobs: Sequence[Job]) -> Iterable[Any]:
        warm_up(modules)
        return pool.map(run_job, jobs)

    try:
        yield run
    except BaseException:
        # Waiting for a long fit would make Ctrl-C seem dead.
        for worker in multiprocessing.active_children():
            worker.kill()
        raise
    finally:
        pool.shutdown(cancel_futures=True)


def _start_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)
