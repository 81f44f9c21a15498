"""The sections that say how a study is judged."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from oncoflow.config.types import Share, Text, as_list
from oncoflow.settings import Settings

_Reach = Annotated[float, Field(ge=0.001, lt=0.5)]


def _with_reasons(given: Any) -> Any:
    """Names, each alone or with a reason, as a mapping."""
    entries = as_list(given) if not isinstance(given, dict) else [given]
    if not isinstance(entries, list | tuple):
        return given
    mappings = [entry if isinstance(entry, dict) else {str(entry): None} for entry in entries]
    return {name: reason or "" for mapping in mappings for name, reason in mapping.items()}


class Threshold(Settings):
    """How two classes are told apart: by Youden's index, unless one of these is asked for."""

    sensitivity: Share | None = None
    specificity: Share | None = None

    @model_validator(mode="after")
    def _at_most_one(self) -> Self:
        if self.sensitivity and self.specificity:
            raise ValueError("one threshold cannot fix both sensitivity and specificity; keep one.")
        return self


class Evaluation(Settings):
    folds: int = Field(default=5, ge=2, le=100)
    repeats: int = Field(default=1, ge=1, le=100)
    permutations: int = Field(default=0, ge=0, le=100_000)
    # `batch` keeps each batch whole within `folds` folds; `leave_one_batch_out` makes each a fold.
    group_by: Literal["patient", "batch", "leave_one_batch_out"] = "patient"
    threshold: Threshold = Threshold()
    binary_tasks: bool = False
    learning_curve: bool = False
    # Half-widths of the 95% intervals for which the report gives the size of a validation.
    precision: Annotated[tuple[_Reach, ...], BeforeValidator(as_list)] = (0.1, 0.05, 0.025)


class Tuning(Settings):
    """Optuna trials in each outer fold. Unset, each model runs as many as suit it."""

    trials: int | None = Field(default=None, ge=0, le=10_000)


class Audit(Settings):
    """The warnings that the user has looked into, by name, each with a reason or ''."""

    accept: Annotated[dict[Text, Text], BeforeValidator(_with_reasons)] = Field(default_factory=dict)
