"""The `samples` section of a study."""

from typing import Annotated, Self

from pydantic import BeforeValidator, Field, model_validator

from oncoflow.config.types import Text, Texts, as_list
from oncoflow.settings import TableSource


class Samples(TableSource):
    """The sample sheet, and what its columns mean.

    The outcome is a `label`, or else a `time` and an `event`. Two columns of `time` are that of the event and
    that of the last follow-up, and need no `event`.
    """

    id: Text
    label: Text | None = None
    time: Annotated[Texts, Field(max_length=2)] = ()
    event: Text | None = None
    horizons: Annotated[
        tuple[Annotated[float, Field(gt=0, allow_inf_nan=False)], ...], BeforeValidator(as_list)
    ] = ()
    positive: Text | None = None
    classes: Texts = ()
    relabel: dict[Text, Text] = Field(default_factory=dict)
    where: dict[Text, Texts] = Field(default_factory=dict)
    patient: Text | None = None
    batch: Text | None = None
    covariates: Texts = ()
    split: Text | None = None
    worksheet: Text | None = None

    @model_validator(mode="after")
    def _one_outcome(self) -> Self:
        if self.label is None and not (self.time or self.event):
            raise ValueError("the key 'label' is required, or else 'time' and 'event' for survival.")
        if self.label is not None and (self.time or self.event or self.horizons):
            raise ValueError("give label for classes, or time, event and horizons for survival; not both.")
        if self.label is None and (not self.time or len(set(self.outcome_columns)) < 2):
            raise ValueError("survival needs both time and event, each a column of its own.")
        if self.time and self.classes:
            raise ValueError("classes goes with label. To keep only some samples, use where.")
        return self

    @property
    def outcome(self) -> str:
        return "survival" if self.time else "classes"

    @property
    def outcome_columns(self) -> list[str]:
        return [name for name in (self.label, *self.time, self.event) if name is not None]
