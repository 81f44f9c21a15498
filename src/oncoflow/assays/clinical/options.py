"""The keys of a `clinical` layer."""

from typing import Annotated, ClassVar, Self

from pydantic import BeforeValidator, Field, model_validator

from oncoflow.assays.layer_options import LayerOptions
from oncoflow.errors import suggestion

# YAML reads an unquoted `true` or 2 as no text.
_Word = Annotated[str, BeforeValidator(str)]
_Words = Annotated[
    tuple[_Word, ...], BeforeValidator(lambda given: [given] if isinstance(given, str) else given)
]


class Options(LayerOptions):
    """A column of numbers is numeric and one of words is categorical, unless it is named below.

    `categorical` names the columns whose numbers are only codes, and `ordered` gives a column's levels from
    lowest to highest. `id` names the column of sample ids, where it cannot be told.
    """

    columns: _Words = Field(min_length=1)
    categorical: _Words = ()
    ordered: dict[_Word, _Words] = Field(default_factory=dict)
    id: _Word | None = None

    as_it_stands: ClassVar[bool] = True

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        for name in [*self.categorical, *self.ordered]:
            if name not in self.columns:
                raise ValueError(f"{name!r} is not under `columns`. {suggestion(name, self.columns)}")
            if name in self.categorical and name in self.ordered:
                raise ValueError(f"{name!r} cannot be both categorical and ordered; keep one.")
        for names in [self.columns, *self.ordered.values()]:
            if len({name.casefold() for name in names}) < len(names):
                raise ValueError(f"{list(names)} names something twice; keep one.")
        return self
