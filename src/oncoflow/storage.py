"""The lasting format of fitted estimators: JSON and plain arrays in one zip file, with no pickle.

A class takes part through `@stored("name")`. Its constructor parameters and its fitted attributes
(those that end in an underscore) are written under that name, so modules and classes may be renamed
freely, while stored names and attribute names belong to the format.
"""

import json
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from oncoflow.errors import InputError

FORMAT_VERSION = 1

_Class = TypeVar("_Class", bound=type)
_classes: dict[str, type] = {}
_names: dict[type, str] = {}


def stored(name: str) -> Callable[[_Class], _Class]:
    """Let a scikit-learn style class be saved under a name that never changes."""

    def register(cls: _Class) -> _Class:
        _classes[name], _names[cls] = cls, name
        return cls

    return register


def save(value: Any, path: Path) -> None:
    """Write plain values, arrays, pandas objects and stored estimators. Equal values give equal bytes."""
    arrays: list[np.ndarray] = []
    document = {"format": FORMAT_VERSION, "content": _encode(value, arrays)}
    with zipfile.ZipFile(path, "w") as archive:
        # ZipInfo's default date is fixed, which keeps the file's hash stable.
        archive.writestr(zipfile.ZipInfo("content.json"), json.dumps(document))
        for number, array in enumerate(arrays):
            with archive.open(zipfile.ZipInfo(f"{number}.npy"), "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)


def load(path: Path) -> Any:
    """Read what `save` wrote. The modules that define its classes must have been imported."""
    with zipfile.ZipFile(path) as archive:
        document = json.loads(archive.read("content.json"))
        if document["format"] > FORMAT_VERSION:
            raise InputError(f"{path} is in format {document['format']}, which needs a newer oncoflow.")
        return _decode(document["content"], archive)


def _encode(value: Any, arrays: list[np.ndarray]) -> Any:
    def encode(part: Any) -> Any:
        return _encode(part, arrays)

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
        case pd.Series():
            return {"series": encode(value.to_numpy()), "rows": encode(value.index), "name": value.name}
        case pd.DataFrame():
            kinds = set(value.dtypes)
            is_matrix = len(kinds) == 1 and kinds.pop().kind in "fiub"
            cells = value.to_numpy() if is_matrix else [column.to_numpy() for _, column in value.items()]
            return {"frame": encode(cells), "rows": encode(value.index), "columns": encode(value.columns)}
    if type(value) not in _names:
        raise TypeError(f"{type(value).__name__} cannot be stored: keep plain values, or mark it @stored.")
    fitted = {key: item for key, item in vars(value).items() if key.endswith("_") and key[0] != "_"}
    return {
        "estimator": _names[type(value)],
        "parameters": {key: encode(item) for key, item in value.get_params(deep=False).items()},
        "fitted": {key: encode(item) for key, item in fitted.items()},
    }


def _decode(node: Any, archive: zipfile.ZipFile) -> Any:
    def decode(part: Any) -> Any:
        return _decode(part, archive)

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
            with archive.open(f"{number}.npy") as member:
                return np.lib.format.read_array(member, allow_pickle=False)
        case {"index": labels, "name": name}:
            return pd.Index(decode(labels), name=name)
        case {"series": cells, "rows": rows, "name": name}:
            return pd.Series(decode(cells), index=decode(rows), name=name)
        case {"frame": list(cells), "rows": rows, "columns": columns}:
            frame = pd.DataFrame(dict(enumerate(decode(cells))), index=decode(rows))
            return frame.set_axis(decode(columns), axis="columns")
        case {"frame": cells, "rows": rows, "columns": columns}:
            return pd.DataFrame(decode(cells), index=decode(rows), columns=decode(columns))
        case {"estimator": name, "parameters": parameters, "fitted": fitted}:
            if name not in _classes:
                raise InputError(f"{archive.filename} holds a {name!r}, which needs a newer oncoflow.")
            estimator = _classes[name](**{key: decode(item) for key, item in parameters.items()})
            vars(estimator).update({key: decode(item) for key, item in fitted.items()})
            return estimator
    return node
