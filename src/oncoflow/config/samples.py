"""The `samples` section of a study."""

from pydantic import Field

from oncoflow.config.types import Text, Texts
from oncoflow.settings import TableSource


class Samples(TableSource):
    """The sample sheet, and what its columns mean."""

    id: Text
    label: Text
    positive: Text | None = None
    classes: Texts = ()
    relabel: dict[Text, Text] = Field(default_factory=dict)
    where: dict[Text, Texts] = Field(default_factory=dict)
    patient: Text | None = None
    batch: Text | None = None
    covariates: Texts = ()
    split: Text | None = None
    worksheet: Text | None = None

    @property
    def outcome(self) -> str:
        return "classes"

    @property
    def outcome_columns(self) -> list[str]:
        return [self.label]
