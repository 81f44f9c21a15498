"""The workspace's end of a run on Dask. Workers ask it for jobs, layers and fits, and hand it what they make.

Questions and answers pass through queues on the scheduler. So workers need no shared disk and no address but
the scheduler's, and the cluster keeps nothing that a killed worker could take with it.
"""

import io
import pickle
import threading
import uuid
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from distributed import Client, Future, Queue

from oncoflow.cohort import Layer
from oncoflow.engine import remote
from oncoflow.engine.fits import Fitter
from oncoflow.engine.store import FolderStore
from oncoflow.engine.workers import Job
from oncoflow.errors import InputError
from oncoflow.files import replacing

# A layer travels in pieces, so that the scheduler never holds much of it.
_PIECE_BYTES = 2**25


class Relay:
    """`serve` answers the workers, from a thread of its own, until `stop` is called."""

    def __init__(self, client: Client) -> None:
        self.client, self.questions = client, Queue(client=client)
        self._results: dict[str, bytes | Exception] = {}
        self._jobs: dict[str, Job] = {}
        self._stores: dict[str, FolderStore] = {}
        self._stopped = threading.Event()

    def submit(self, job: Job) -> Future:
        key, questions, owner = f"job-{uuid.uuid4().hex}", self.questions.name, self.client.id
        self._jobs[key], wanted = job, remote.code_of("oncoflow")

        # Being local, this travels as code, and so runs whichever oncoflow the worker has.
        def start() -> str | None:
            try:
                from oncoflow.engine.remote import code_of, work
            except ImportError as error:
                found = f"none that it can use ({error})"
            else:
                if (found := code_of("oncoflow")) == wanted:
                    work(questions, owner, key)
                    return None
            return (
                f"A Dask worker has another oncoflow, or other libraries under it. Here it is {wanted}, and "
                f"there {found}. Install the same versions, and restart the worker."
            )

        return self.client.submit(start, key=key)

    def result(self, future: Future) -> bytes:
        """The pickled result of a job that has ended."""
        if future.key not in self._results:
            raise InputError(future.result())
        if isinstance(result := self._results.pop(future.key), Exception):
            raise result
        return result

    def serve(self) -> None:
        askers: dict[str, Queue] = {}
        while not self._stopped.is_set():
            with suppress(TimeoutError):
                asker, question, arguments = pickle.loads(self.questions.get(timeout=0.2))
                try:
                    answer = pickle.dumps(getattr(self, f"_{question}")(*arguments))
                except Exception as error:  # such as a full disk, which then fails the job
                    answer = pickle.dumps(error)
                if asker not in askers:
                    askers[asker] = Queue(asker, self.client)
                askers[asker].put(answer)
        for queue in [self.questions, *askers.values()]:
            remote.discard(queue)
        self.client.run(remote.forget, on_error="ignore")

    def stop(self) -> None:
        self._stopped.set()

    def _job(self, key: str) -> bytes:
        packed = io.BytesIO()
        _Packer(packed, self._stores).dump(self._jobs[key])
        return packed.getvalue()

    def _result(self, key: str, result: bytes | Exception) -> None:
        self._results[key] = result

    def _outline(self, store: str, layer: str) -> Layer:
        """The layer without its samples."""
        whole = self._stores[store].layer(layer)
        return replace(whole, values=whole.values.iloc[:0])

    def _samples(self, store: str, layer: str) -> pd.Index:
        return self._stores[store].layer(layer).values.index

    def _rows(self, store: str, layer: str, first: int) -> np.ndarray:
        values = self._stores[store].layer(layer).values.to_numpy()
        return values[first : first + 1 + _PIECE_BYTES // max(values[0].nbytes, 1)]

    def _has(self, store: str, key: str) -> bool:
        return key in self._stores[store]

    def _read(self, store: str, key: str) -> bytes:
        return (self._stores[store].folder / key).read_bytes()

    def _write(self, store: str, key: str, content: bytes) -> None:
        with replacing(self._stores[store].folder / key) as draft:
            draft.write_bytes(content)


class _Packer(pickle.Pickler):
    """Sends each fitter as a parcel, and notes its store."""

    def __init__(self, file: io.BytesIO, stores: dict[str, FolderStore]) -> None:
        super().__init__(file)
        self.stores = stores

    def persistent_id(self, value: Any) -> bytes | None:
        if not isinstance(value, Fitter):
            return None
        assert isinstance(value.store, FolderStore)
        self.stores[name := str(value.store.folder)] = value.store
        return pickle.dumps(remote.Parcel.of(value, name))
