"""Where a flow's folds, trials and permutations run: local processes, or Dask."""

import pickle
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import copy_context
from typing import Any

from prefect import get_run_logger, task
from prefect.cache_policies import NO_CACHE

from oncoflow.config.study import Params
from oncoflow.engine.workers import Job, Workers, run_job, worker_processes
from oncoflow.errors import InputError
from oncoflow.files import tell
from oncoflow.network import LOOPBACK
from oncoflow.pipeline.stages import worker_imports

_WORKER_SECONDS = 60


@task(name="job", cache_policy=NO_CACHE)
def job_on_dask(job: bytes) -> bytes:
    # As bytes both ways, since Prefect would otherwise walk through every array and frame in them.
    return pickle.dumps(run_job(pickle.loads(job)))


@contextmanager
def open_workers(params: Params) -> Iterator[Workers]:
    compute = params.compute
    if compute.dask is None:
        with worker_processes(compute.workers, modules=worker_imports(params)) as workers:
            yield workers
        return

    from prefect_dask import DaskTaskRunner

    if compute.dask == "local":
        cluster = {"n_workers": compute.workers, "threads_per_worker": 1, "host": LOOPBACK}
        runner = DaskTaskRunner(cluster_kwargs=cluster | {"dashboard_address": f"{LOOPBACK}:0"})
    else:
        runner = DaskTaskRunner(address=compute.dask)

    # Submitted as from the flow: a stage's context would travel with each job, and cannot be pickled.
    flow_context = copy_context()
    logger = get_run_logger()

    def require_a_worker() -> None:
        if runner.client.nthreads():
            return
        lack = f"compute.dask: the scheduler at {compute.dask} has no worker"
        for say in (tell, logger.warning):
            say(f"{lack}. Waiting {_WORKER_SECONDS} s for one.")
        try:
            runner.client.wait_for_workers(1, timeout=_WORKER_SECONDS)
        except TimeoutError:
            raise InputError(f"{lack}. Start one with `dask worker {compute.dask} --nthreads 1`.") from None

    def result_of(future: Any) -> Any:
        # Asked again and again, since the last worker may leave at any time.
        future.wait(timeout=2)
        while not future.wrapped_future.done():
            require_a_worker()
            future.wait(timeout=2)
        return pickle.loads(future.result())

    def on_dask(jobs: Sequence[Job]) -> Iterator[Any]:
        context = flow_context.copy()
        futures = [context.run(runner.submit, job_on_dask, {"job": pickle.dumps(job)}) for job in jobs]
        return map(result_of, futures)

    with runner:
        try:
            runner.client.nthreads()
        except OSError as error:
            raise InputError(f"compute.dask: no scheduler answers at {compute.dask} ({error}).") from None
        yield on_dask
