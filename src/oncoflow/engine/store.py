"""Where a study's layers and fits are kept while it trains.

Each fit has a key that covers everything that it depends on. That is how folds, models, trials and workers
share their work, and how an interrupted run resumes.
"""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import cloudpickle

from oncoflow import storage
from oncoflow.cohort import Layer
from oncoflow.files import replacing
from oncoflow.ingest.stored import layer_digests, load_layer


class FitStore(ABC):
    @abstractmethod
    def layer(self, name: str) -> Layer: ...

    @abstractmethod
    def digest(self, layer: str) -> str:
        """A name that changes whenever the layer's samples, values or annotation do."""

    @abstractmethod
    def __contains__(self, key: str) -> bool: ...

    @abstractmethod
    def __getitem__(self, key: str) -> Any: ...

    @abstractmethod
    def __setitem__(self, key: str, value: Any) -> None: ...

    @abstractmethod
    @contextmanager
    def scratch(self) -> Iterator["FitStore"]:
        """A store of the same layers, for fits that will not be wanted again."""

    def remembered(self, key: str, compute: Callable[[], Any]) -> Any:
        if key in self:
            return self[key]
        self[key] = value = compute()
        return value


@dataclass(frozen=True)
class MemoryStore(FitStore):
    """For one process. Nothing reaches the disk."""

    layers: dict[str, Layer]
    fits: dict[str, Any] = field(default_factory=dict)

    def layer(self, name: str) -> Layer:
        return self.layers[name]

    def digest(self, layer: str) -> str:
        return layer

    def __contains__(self, key: str) -> bool:
        return key in self.fits

    def __getitem__(self, key: str) -> Any:
        return self.fits[key]

    def __setitem__(self, key: str, value: Any) -> None:
        self.fits[key] = value

    @contextmanager
    def scratch(self) -> Iterator[FitStore]:
        yield MemoryStore(self.layers)


@dataclass(frozen=True)
class FolderStore(FitStore):
    """A saved cohort, and a file for each fit. Workers that see both folders share it, and it lasts."""

    cohort: Path
    folder: Path
    trusted: frozenset[str] = frozenset()

    def layer(self, name: str) -> Layer:
        return load_layer(self.cohort, name, self.digest(name))

    def digest(self, layer: str) -> str:
        return self._digests[layer]

    def __contains__(self, key: str) -> bool:
        try:
            os.utime(self.folder / key)  # what a run has not touched is pruned after it
        except FileNotFoundError:
            return False
        return True

    def __getitem__(self, key: str) -> Any:
        return _recently_read(self, key)

    def __setitem__(self, key: str, value: Any) -> None:
        with replacing(self.folder / key) as draft:
            self.write(value, draft)

    def read(self, path: Path) -> Any:
        return storage.load(path, trusted=self.trusted)

    def write(self, value: Any, path: Path) -> None:
        storage.save(value, path)

    @contextmanager
    def scratch(self) -> Iterator[FitStore]:
        with TemporaryDirectory() as folder:
            yield ScratchStore(self.cohort, Path(folder))

    @cached_property
    def _digests(self) -> dict[str, str]:
        return layer_digests(self.cohort)


class ScratchStore(FolderStore):
    """In a private temporary folder, which only its maker reads. So it may pickle, and hold any estimator."""

    def read(self, path: Path) -> Any:
        return cloudpickle.loads(path.read_bytes())

    def write(self, value: Any, path: Path) -> None:
        path.write_bytes(cloudpickle.dumps(value))


# Every trial reads the features of the same few training sets.
@lru_cache(maxsize=12)
def _recently_read(store: FolderStore, key: str) -> Any:
    return store.read(store.folder / key)
