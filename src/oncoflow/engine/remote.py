"""A Dask worker's end of the relay. It holds layers and fits in memory alone, until the run ends."""

import io
import pickle
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import Any, Self

import numpy as np
import pandas as pd
from distributed import Queue, get_client

from oncoflow import storage
from oncoflow.cohort import Layer
from oncoflow.engine.fits import Fitter
from oncoflow.engine.store import FitStore, MemoryStore
from oncoflow.engine.workers import run_job
from oncoflow.errors import InputError, some
from oncoflow.files import fingerprint
from oncoflow.provenance import code_version, outside_code

_layers: dict[str, Layer] = {}


def work(questions: str, owner: str, key: str) -> None:
    """Fetch a job, run it, and hand in its result or its error. Dask might spill either to disk."""
    line = _Line(Queue(questions, get_client()), Queue(client=get_client()), owner)
    try:
        line.ask("result", key, _outcome(line, key))
    finally:
        line.questions.close()
        discard(line.answers)


def _outcome(line: "_Line", key: str) -> bytes | Exception:
    try:
        with TemporaryDirectory(prefix="oncoflow-") as folder:
            return pickle.dumps(run_job(_Unpacker(line.ask("job", key), line, Path(folder)).load()))
    except (InputError, OSError) as error:
        return error
    except Exception as error:  # as text, since not every error can be pickled
        return RuntimeError(f"on a Dask worker: {error!r}\n{traceback.format_exc()}")


@cache
def code_of(module: str) -> str:
    """A name for the code as this process first found it, since a later edit is not imported."""
    if module == "oncoflow":
        return " and ".join(code_version(step) for step in ("features", "train"))
    import_module(module)
    return fingerprint(outside_code([module]))


def discard(queue: Queue) -> None:
    """A process that was killed never lets go of a queue, so closing alone could leave data in it."""
    queue.get(batch=True)
    queue.close()


def forget() -> None:
    _layers.clear()
    _recently_read.cache_clear()


@dataclass(frozen=True)
class _Line:
    """One job's questions to the relay, which belongs to the client `owner`."""

    questions: Queue
    answers: Queue
    owner: str

    def ask(self, question: str, *arguments: object) -> Any:
        self.questions.put(pickle.dumps((self.answers.name, question, arguments)))
        while True:
            try:
                answer = pickle.loads(self.answers.get(timeout=2))
            except TimeoutError:
                self._require_owner()
                continue
            if isinstance(answer, Exception):
                raise answer
            return answer

    def _require_owner(self) -> None:
        owner = self.owner
        if not self.answers.client.run_on_scheduler(lambda dask_scheduler: owner in dask_scheduler.clients):
            self.questions.get(batch=True)
            forget()
            raise ConnectionError("The run that this job belongs to has ended.")


@dataclass(frozen=True)
class RelayedStore(FitStore):
    """The workspace's store of that `name`, from afar. A fit is safe there as soon as it has been made."""

    name: str
    trusted: frozenset[str]
    digests: dict[str, str] = field(compare=False)
    line: _Line = field(compare=False)
    known: set[str] = field(compare=False, default_factory=set)

    def layer(self, name: str) -> Layer:
        if self.digests[name] not in _layers:
            _layers[self.digests[name]] = self._fetched(name)
        return _layers[self.digests[name]]

    def digest(self, layer: str) -> str:
        return self.digests[layer]

    def __contains__(self, key: str) -> bool:
        if key not in self.known and self.line.ask("has", self.name, key):
            self.known.add(key)
        return key in self.known

    def __getitem__(self, key: str) -> Any:
        return _recently_read(self, key)

    def __setitem__(self, key: str, value: Any) -> None:
        storage.save(value, content := io.BytesIO())
        self.line.ask("write", self.name, key, content.getvalue())
        self.known.add(key)

    @contextmanager
    def scratch(self) -> Iterator[FitStore]:
        yield MemoryStore({name: self.layer(name) for name in self.digests})

    def _fetched(self, name: str) -> Layer:
        outline, samples = (self.line.ask(part, self.name, name) for part in ("outline", "samples"))
        features, filled = outline.values.columns, 0
        values = np.empty((len(samples), len(features)), outline.values.to_numpy().dtype)
        while filled < len(samples):
            rows = self.line.ask("rows", self.name, name, filled)
            values[filled : filled + len(rows)] = rows
            filled += len(rows)
        values.flags.writeable = False
        return replace(outline, values=pd.DataFrame(values, samples, features, copy=False))


@lru_cache(maxsize=12)
def _recently_read(store: RelayedStore, key: str) -> Any:
    return storage.load(io.BytesIO(store.line.ask("read", store.name, key)), trusted=store.trusted)


@dataclass(frozen=True)
class Parcel:
    """A fitter, with all that it would look for in the workspace.

    `files` are those that featurizers read, such as a table of chemical shifts. None holds a sample's data.
    """

    fitter: Fitter
    store: str
    digests: dict[str, str]
    files: dict[Path, bytes]
    code: dict[str, str]

    @classmethod
    def of(cls, fitter: Fitter, store: str) -> Self:
        study = fitter.study
        files = {
            path: path.read_bytes()
            for options in study.layers.values()
            for key, path in options.paths().items()
            if key in options.feature_keys
        }
        digests = {layer: fitter.store.digest(layer) for layer in study.layers_in_use()}
        return cls(fitter, store, digests, files, {name: code_of(name) for name in study.outside_modules()})

    def opened(self, line: _Line, folder: Path) -> Fitter:
        self._require_code()
        study, copies = self.fitter.study, {}
        for path, content in self.files.items():
            copies[path] = Path(mkdtemp(dir=folder), path.name)
            copies[path].write_bytes(content)
        store = RelayedStore(self.store, study.trusted(), self.digests, line)
        return replace(self.fitter, store=store, study=study.with_paths(lambda _, own: copies.get(own, own)))

    def _require_code(self) -> None:
        remedy = "Install the same code there, or put it on the worker's PYTHONPATH, and restart the worker."
        try:
            self.fitter.study.outside_modules()  # which imports the study's own models
            differing = [name for name, code in self.code.items() if code_of(name) != code]
        except (ImportError, InputError):
            raise InputError(
                f"A Dask worker cannot import all of {some(sorted(self.code))}. {remedy}"
            ) from None
        if differing:
            raise InputError(f"A Dask worker has another version of {some(differing)}. {remedy}")


class _Unpacker(pickle.Unpickler):
    def __init__(self, packed: bytes, line: _Line, folder: Path) -> None:
        super().__init__(io.BytesIO(packed))
        self.line, self.folder = line, folder

    def persistent_load(self, parcel: bytes) -> Fitter:
        try:
            return pickle.loads(parcel).opened(self.line, self.folder)
        except ImportError as error:  # the options of another package's assay
            raise InputError(f"A Dask worker lacks a package that the study uses: {error}.") from None
