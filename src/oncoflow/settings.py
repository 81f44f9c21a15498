"""The base of every section of params.yaml."""

import re
from pathlib import Path
from typing import Any, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)

from oncoflow.errors import InputError, suggestion


class Settings(BaseModel):
    """A frozen section that rejects a mistyped key and suggests the right one."""

    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _name_unknown_keys(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        for key in given:
            if key not in cls.model_fields:
                raise ValueError(f"unknown key {key!r}. {suggestion(str(key), cls.model_fields)}")
        # A key left empty in YAML means its default.
        return {key: value for key, value in given.items() if value is not None}

    @classmethod
    def checked(cls, given: Any, *, where: str) -> Self:
        """Validate, and say in one line for each fault which key is wrong."""
        try:
            return cls.model_validate(given)
        except ValidationError as error:
            lines = []
            for fault in error.errors()[:5]:
                key = ".".join(str(part) for part in fault["loc"] if part != "[key]")
                message = fault["msg"].removeprefix("Value error, ")
                message = message.replace("Field required", "this key is required; add it.")
                lines.append(": ".join(filter(None, [where, key, message])))
            raise InputError("\n".join(lines)) from None

    def paths(self) -> dict[str, Path]:
        """The files and folders that this section names, by key. They are what DVC versions."""
        return {key: value for key, value in self if isinstance(value, Path)}

    def within(self, root: Path) -> Self:
        """The same section with its relative paths taken from `root`."""
        return self.model_copy(update={key: root / path.expanduser() for key, path in self.paths().items()})


class TableSource(Settings):
    """A section that reads a file at `path` or, from Python, a table given as `data`."""

    path: Path
    data: Any = Field(default=None, exclude=True, repr=False)

    @model_validator(mode="before")
    @classmethod
    def _name_the_data(cls, given: Any) -> Any:
        if not isinstance(given, dict) or given.get("data") is None:
            return given
        if not (hasattr(given["data"], "columns") or hasattr(given["data"], "obs")):
            raise ValueError("data takes a DataFrame or an AnnData, from Python. Name a file with `path`.")
        if given.get("path") is not None:
            raise ValueError("give either path or data, not both.")
        return given | {"path": f"the {given.get('kind', 'sample')} data"}

    def paths(self) -> dict[str, Path]:
        """With `data`, `path` is only what messages call it."""
        return {key: path for key, path in super().paths().items() if key != "path" or self.data is None}


def checked_name(name: str) -> str:
    # Names become folders, DVC stages and MLflow models, each of which bars other characters.
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}", name):
        raise ValueError(f"{name!r} cannot be a name: use up to 64 letters, digits, '_' and '-'.")
    return name


def checked_study_name(name: str) -> str:
    # DVC would read a name like 2024 or 1e3 as a number.
    if not name[:1].isalpha():
        raise ValueError(f"{name!r} cannot name a study: begin with a letter.")
    return checked_name(name)
