"""The kinds of value that several sections take."""

from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from oncoflow.settings import checked_name


def _as_text(given: Any) -> Any:
    return str(given) if isinstance(given, bool) else given


def as_list(given: Any) -> Any:
    return [given] if isinstance(given, str | int | float) else given


Name = Annotated[str, AfterValidator(checked_name)]
Text = Annotated[str, BeforeValidator(_as_text)]
Texts = Annotated[tuple[Text, ...], BeforeValidator(as_list)]
Share = Annotated[float, Field(gt=0, lt=1)]
