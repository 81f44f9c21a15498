"""Running jobs side by side. Each job gets one thread, so its result does not depend on where it runs."""

import atexit
import gc
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import Any

Job = Callable[[], Any]
Workers = Callable[[Sequence[Job]], Iterable[Any]]
"""Runs jobs, and gives their results in order."""


def run_job(job: Job) -> Any:
    import numba
    from threadpoolctl import threadpool_limits

    threads = numba.get_num_threads()
    numba.set_num_threads(1)
    try:
        with threadpool_limits(1):
            return job()
    finally:
        numba.set_num_threads(threads)


def in_this_process(jobs: Sequence[Job]) -> Iterable[Any]:
    return map(run_job, jobs)


@contextmanager
def worker_processes(count: int | None = None) -> Iterator[Workers]:
    """A pool of `count` processes, by default one for each core. They start with the first job."""
    from joblib import cpu_count

    pool = ProcessPoolExecutor(count or cpu_count(), multiprocessing.get_context("spawn"), _start_worker)
    try:
        yield partial(pool.map, run_job)
    except BaseException:
        # Waiting for a long fit would make Ctrl-C seem dead.
        for worker in multiprocessing.active_children():
            worker.kill()
        raise
    finally:
        pool.shutdown(cancel_futures=True)


def _start_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # A worker holds nothing that needs closing, and tearing down torch takes a second.
    atexit.register(gc.freeze)
    for library in ("OMP", "OPENBLAS", "MKL"):
        os.environ[f"{library}_NUM_THREADS"] = "1"
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)
