"""The section that asks for a small panel of markers."""

from typing import Self

from pydantic import Field, model_validator

from oncoflow.config.types import Name, Texts
from oncoflow.settings import Settings

# The panel's name among the models, and that of its view of each layer.
PANEL = "panel"
_CURVE_UP_TO = 30


class PanelSettings(Settings):
    """`require` and `forbid` take NAME or LAYER.NAME. `references` is for each layer of counts."""

    size: int = Field(ge=1, le=100)
    require: Texts = ()
    forbid: Texts = ()
    references: int = Field(default=4, ge=1, le=20)
    feature_set: Name | None = None

    @model_validator(mode="after")
    def _has_room(self) -> Self:
        if len(set(self.require)) > self.size:
            raise ValueError(f"require names more markers than the size, {self.size}. Raise the size.")
        return self

    @property
    def sizes(self) -> range:
        """Those of the curve."""
        return range(max(len(set(self.require)), 1), max(self.size, _CURVE_UP_TO) + 1)
