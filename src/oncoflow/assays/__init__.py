"""The kinds of layer. Each folder here is one, with an `options` and an `assay` module."""

from __future__ import annotations

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from oncoflow.errors import InputError, suggestion
from oncoflow.plugins import plugins

if TYPE_CHECKING:
    from oncoflow.assays.contract import Assay
    from oncoflow.assays.layer_options import LayerOptions

KINDS = tuple(sorted(module.parent.name for module in Path(__file__).parent.glob("*/options.py")))


def kinds() -> list[str]:
    """Those here, and those of packages that name such a folder under the entry point `oncoflow.assays`."""
    return [*KINDS, *plugins("assays")]


def options_of(kind: str) -> type[LayerOptions]:
    """The schema of a layer of this kind. Loads no scientific library."""
    return import_module(f"{_package(kind)}.options").Options


def assay_of(kind: str) -> Assay:
    """The readers, features and plots of this kind."""
    return import_module(f"{_package(kind)}.assay").ASSAY


def _package(kind: str) -> str:
    if kind in KINDS:
        return f"{__name__}.{kind}"
    if kind not in plugins("assays"):
        raise InputError(f"unknown layer kind {kind!r}. {suggestion(kind, kinds())}")
    return plugins("assays")[kind].module
