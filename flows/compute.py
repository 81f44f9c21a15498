"""Where a flow's folds, trials and permutations run: local processes, or Dask."""

import pickle
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from typing import Any

from prefect import get_run_logger, task
from prefect.cache_policies import NO_CACHE

from oncoflow.config.study import Compute, Params
from oncoflow.engine.workers import Job, LocalJob, Workers, worker_processes
from oncoflow.errors import InputError
from oncoflow.files import tell
from oncoflow.network import LOOPBACK
from oncoflow.pipeline.stages import worker_imports

_WORKER_SECONDS = 60


@contextmanager
def open_workers(params: Params) -> Iterator[Workers]:
    with worker_processes(params.compute.workers, modules=worker_imports(params)) as local:
        if params.compute.dask is None:
            yield local
            return
        with _dask_workers(params.compute) as on_dask:
            yield lambda jobs: (local if all(isinstance(job, LocalJob) for job in jobs) else on_dask)(jobs)


@task(name="job", cache_policy=NO_CACHE)
def job_on_dask(result: Callable[[], bytes]) -> bytes:
    """Prefect's record is kept from here, so that workers need neither its address nor its login."""
    # As bytes, since Prefect would otherwise walk through every array and frame in the result.
    return result()


@contextmanager
def _dask_workers(compute: Compute) -> Iterator[Workers]:
    from distributed import Client, Future, KilledWorker, LocalCluster

    from oncoflow.engine.relay import Relay

    def require_a_worker() -> None:
        if client.nthreads():
            return
        lack = f"compute.dask: the scheduler at {compute.dask} has no worker"
        for say in (tell, get_run_logger().warning):
            say(f"{lack}. Waiting {_WORKER_SECONDS} s for one.")
        try:
            client.wait_for_workers(1, timeout=_WORKER_SECONDS)
        except TimeoutError:
            raise InputError(f"{lack}. Start one with `dask worker {compute.dask} --nthreads 1`.") from None

    def result_of(future: Future) -> bytes:
        # Asked again and again, since the last worker or the scheduler may leave at any time.
        while not (future.done() or serving.done()):
            with suppress(TimeoutError, CancelledError):
                future.exception(timeout=2)
            if not (future.done() or serving.done()):
                require_a_worker()
        if serving.done() or future.cancelled():
            raise InputError(f"compute.dask: the scheduler at {compute.dask} was lost. Run again to resume.")
        try:
            return relay.result(future)
        except KilledWorker:
            raise InputError(
                "compute.dask: each worker that tried a job died, most likely for lack of memory. "
                "Start them with a higher --memory-limit."
            ) from None

    def on_dask(jobs: Sequence[Job]) -> Iterable[Any]:
        futures = list(map(relay.submit, jobs))
        return (pickle.loads(job_on_dask(partial(result_of, future))) for future in futures)

    with ExitStack() as stack:
        cluster = compute.dask
        if cluster == "local":
            options = {"host": LOOPBACK, "dashboard_address": f"{LOOPBACK}:0", "threads_per_worker": 1}
            cluster = stack.enter_context(LocalCluster(n_workers=compute.workers, **options))
        try:
            client = stack.enter_context(Client(cluster))
        except OSError as error:
            raise InputError(f"compute.dask: no scheduler answers at {compute.dask} ({error}).") from None
        relay = Relay(client)
        serving = stack.enter_context(ThreadPoolExecutor(1)).submit(relay.serve)
        stack.callback(relay.stop)
        yield on_dask
