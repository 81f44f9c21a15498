"""The kinds of layer. Each folder here is one, with an `options` and an `assay` module."""

from __future__ import annotations

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from oncoflow.errors import InputError, suggestion

if TYPE_CHECKING:
    from oncoflow.assays.contract import Assay
    from oncoflow.assays.layer_options import LayerOptions

KINDS = tuple(sorted(module.parent.name for module in Path(__file__).parent.glob("*/options.py")))


def options_of(kind: str) -> type[LayerOptions]:
    """The schema of a layer of this kind. Loads no scientific library."""
    if kind not in KINDS:
        raise InputError(f"unknown layer kind {kind!r}. {suggestion(kind, KINDS)}")
    return import_module(f"{__name__}.{kind}.options").Options


def assay_of(kind: str) -> Assay:
    """The readers, features and plots of this kind."""
    return import_module(f"{__name__}.{kind}.assay").ASSAY
