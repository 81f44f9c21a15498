"""Small panels: the order in which markers are picked, and for each kind of outcome the model of them."""

from __future__ import annotations

from pkgutil import resolve_name
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from oncoflow.models.panel.contract import PanelModel

# By kind of outcome.
_MODELS = {"classes": "classes:CLASS_PANEL", "survival": "survival:COX_PANEL"}


def panel_model(outcome: str) -> PanelModel:
    return resolve_name(f"{__name__}.{_MODELS[outcome]}")
