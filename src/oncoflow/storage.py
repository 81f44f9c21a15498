"""The lasting format of fitted estimators: JSON and plain arrays in one zip file, with no pickle.

A class takes part through `@stored("name")`. Its constructor parameters and its fitted attributes
(those that end in an underscore) are written under that name, so modules and classes may be renamed
freely, while stored names and attribute names belong to the format. A dataclass or named tuple is written
as its fields. Other people's estimators are written with skops, and load only if their package is trusted.
"""

import json
import re
import zipfile
from collections.abc import Callable, Collection
from dataclasses import dataclass, fields
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

import numpy as np
import pandas as pd

from oncoflow import foreign
from oncoflow.errors import InputError
from oncoflow.migrations import FORMAT_VERSION, Record, migrated

_Class = TypeVar("_Class", bound=type)
_classes: dict[str, type] = {}
_names: dict[type, str] = {}


def stored(name: str) -> Callable[[_Class], _Class]:
    """Let a scikit-learn style class be saved under a name that never changes."""

    def register(cls: _Class) -> _Class:
        _classes[name], _names[cls] = cls, name
        return cls

    return register


@cache
def _homes() -> dict[str, str]:
    """The module of each of oncoflow's stored names. Reading the source is far quicker than importing it."""
    package = Path(__file__).parent
    return {
        name: ".".join(path.relative_to(package.parent).with_suffix("").parts)
        for path in package.rglob("*.py")
        for name in re.findall(r'stored\("(\w+)"\)\n', path.read_text("utf-8"))
    }


def save(value: Any, path: Path | BinaryIO, *, compress: bool = False) -> None:
    """Write plain values, arrays, pandas objects and stored estimators. Equal values give equal bytes."""
    arrays: list[np.ndarray] = []
    document = {"format": FORMAT_VERSION, "content": _encode(value, arrays)}

    def entry(name: str) -> zipfile.ZipInfo:
        # ZipInfo's default date is fixed, which keeps the file's hash stable.
        info = zipfile.ZipInfo(name)
        info.compress_type = zipfile.ZIP_DEFLATED if compress else zipfile.ZIP_STORED
        return info

    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(entry("content.json"), json.dumps(document))
        for number, array in enumerate(arrays):
            with archive.open(entry(f"{number}.npy"), "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)


def load(path: Path | BinaryIO, *, trusted: Collection[str] = ()) -> Any:
    """Read what `save` wrote, in this or any earlier format.

    Other packages' stored classes must have been imported. `trusted` names the packages, beside
    scikit-learn, whose estimators it may hold.
    """
    with zipfile.ZipFile(path) as archive:
        document = json.loads(archive.read("content.json"))
        if document["format"] > FORMAT_VERSION:
            raise InputError(f"{path} is in format {document['format']}, which needs a newer oncoflow.")
        return _Reader(archive, document["format"], trusted).decode(document["content"])


def _encode(value: Any, arrays: list[np.ndarray]) -> Any:
    def encode(part: Any) -> Any:
        return _encode(part, arrays)

    if type(value) in _names:
        parameters, fitted = _state(value)
        return {
            "estimator": _names[type(value)],
            "parameters": {key: encode(item) for key, item in parameters.items()},
            "fitted": {key: encode(item) for key, item in fitted.items()},
        }
    match value:
        case np.generic():
            return value.item()
        case None | bool() | int() | float() | str():
            return value
        case list():
            return [encode(item) for item in value]
        case tuple():
            return {"tuple": [encode(item) for item in value]}
        case dict():
            return {"dict": [[encode(key), encode(item)] for key, item in value.items()]}
        case np.ndarray() if value.dtype == object and value.ndim == 1:
            return {"objects": [None if item is pd.NA else encode(item) for item in value]}
        case np.ndarray():
            arrays.append(value)
            return {"array": len(arrays) - 1}
        case pd.Index():
            return {"index": encode(value.to_numpy()), "name": value.name}
        case pd.Series() if value.dtype == "category":
            return {"categorical": encode(value.astype(object)), "categories": encode(value.cat.categories)}
        case pd.Series():
            return {"series": encode(value.to_numpy()), "rows": encode(value.index), "name": value.name}
        case pd.DataFrame():
            kinds = set(value.dtypes)
            is_matrix = len(kinds) == 1 and kinds.pop().kind in "fiub"
            cells = value.to_numpy() if is_matrix else [column.to_numpy() for _, column in value.items()]
            return {"frame": encode(cells), "rows": encode(value.index), "columns": encode(value.columns)}
        case foreign.Foreign():
            return {"skops": encode(np.frombuffer(value.dumps(), np.uint8))}
    raise TypeError(f"{type(value).__name__} cannot be stored: keep plain values, or mark it @stored.")


def _state(value: Any) -> tuple[dict[str, Any], dict[str, Any]]:
    """The arguments that build it, and the attributes that it has learned."""
    if isinstance(value, tuple):
        return value._asdict(), {}  # type: ignore[attr-defined]
    if not hasattr(value, "get_params"):
        return {field.name: getattr(value, field.name) for field in fields(value)}, {}
    fitted = {key: item for key, item in vars(value).items() if key.endswith("_") and key[0] != "_"}
    return value.get_params(deep=False), fitted


@dataclass(frozen=True)
class _Reader:
    archive: zipfile.ZipFile
    version: int
    trusted: Collection[str]

    def decode(self, node: Any) -> Any:
        decode = self.decode
        match node:
            case list():
                return [decode(item) for item in node]
            case {"tuple": items}:
                return tuple(decode(items))
            case {"dict": pairs}:
                return {decode(key): decode(item) for key, item in pairs}
            case {"objects": items}:
                return np.fromiter(decode(items), dtype=object, count=len(items))
            case {"array": number}:
                with self.archive.open(f"{number}.npy") as member:
                    return np.lib.format.read_array(member, allow_pickle=False)
            case {"index": labels, "name": name}:
                return pd.Index(decode(labels), name=name)
            case {"categorical": cells, "categories": categories}:
                return decode(cells).astype(pd.CategoricalDtype(decode(categories)))
            case {"series": cells, "rows": rows, "name": name}:
                return pd.Series(decode(cells), index=decode(rows), name=name)
            case {"frame": list(cells), "rows": rows, "columns": columns}:
                frame = pd.DataFrame(dict(enumerate(decode(cells))), index=decode(rows))
                return frame.set_axis(decode(columns), axis="columns")
            case {"frame": cells, "rows": rows, "columns": columns}:
                return pd.DataFrame(decode(cells), index=decode(rows), columns=decode(columns))
            case {"skops": content}:
                return foreign.Foreign.loads(decode(content).tobytes(), self.trusted)
            case {"estimator": name, "parameters": parameters, "fitted": fitted}:
                return self._built(migrated(Record(name, parameters, fitted), self.version))
        return node

    def _built(self, record: Record) -> Any:
        if record.name not in _classes and record.name in _homes():
            import_module(_homes()[record.name])
        if record.name not in _classes:
            raise InputError(
                f"{self.archive.filename} holds a {record.name!r}, which needs a newer oncoflow, or a "
                f"package that extends it. {foreign.HOW_TO_TRUST}"
            )
        built = _classes[record.name](**{key: self.decode(item) for key, item in record.parameters.items()})
        for key, item in record.fitted.items():
            vars(built)[key] = self.decode(item)
        return built
