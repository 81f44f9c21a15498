"""A user's own classifier, as params.yaml or a Python caller gives it."""

from __future__ import annotations

import sys
from contextlib import suppress
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from oncoflow.errors import InputError
from oncoflow.settings import Settings

if TYPE_CHECKING:
    from optuna import Trial

    from oncoflow.models.contract import Model

_TRIALS = 10


def _as_number(given: Any) -> Any:
    # params.yaml keeps 1e-3 and 0.10 as written, and no schema says which model options are numbers.
    with suppress(ValueError):
        return float(given) if isinstance(given, str) else given
    return {"true": True, "false": False}.get(given.casefold(), given)


Parameter = Annotated[Any, BeforeValidator(_as_number)]


class Range(Settings):
    """Numbers to search between. They are whole if both ends are."""

    low: Parameter
    high: Parameter
    log: bool = False

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        numbers = isinstance(self.low, int | float) and isinstance(self.high, int | float)
        if not numbers or self.low >= self.high or (self.log and self.low <= 0):
            raise ValueError("low must be a number under high, and above 0 on a log scale.")
        return self

    def draw(self, trial: Trial, name: str) -> float:
        if isinstance(self.low, int) and isinstance(self.high, int):
            return trial.suggest_int(name, self.low, self.high, log=self.log)
        return trial.suggest_float(name, self.low, self.high, log=self.log)


class OwnModel(Settings):
    """`estimator` is an unfitted classifier, or the import path of one, of its class or of its maker."""

    estimator: Any
    search: dict[str, Range | Annotated[list[Parameter], Field(min_length=1)]] = Field(default_factory=dict)
    trials: int = Field(default=_TRIALS, ge=0, le=10_000)

    def entry(self) -> Model:
        from oncoflow.models.adapter import adapted

        return adapted(self.unfitted(), search=self._draw if self.search else None, trials=self.trials)

    def unfitted(self) -> Any:
        found = _imported(self.estimator) if isinstance(self.estimator, str) else self.estimator
        return (
            found() if isinstance(found, type) or (callable(found) and not hasattr(found, "fit")) else found
        )

    def modules(self) -> set[str]:
        """The modules that define the estimator, its steps and the functions that they call."""
        estimator = self.unfitted()
        parts = [estimator, *getattr(estimator, "get_params", dict)().values()]
        named = [part.__module__ for part in parts if hasattr(part, "fit") or hasattr(part, "__code__")]
        if isinstance(self.estimator, str):
            named.append(self.estimator.replace(":", ".").rpartition(".")[0])
        return set(named)

    def _draw(self, trial: Trial) -> dict[str, Any]:
        # Optuna stores only plain choices, so it draws a position.
        return {
            name: space.draw(trial, name)
            if isinstance(space, Range)
            else space[trial.suggest_categorical(name, range(len(space)))]
            for name, space in self.search.items()
        }


def _imported(path: str) -> Any:
    # Last on the path, so that a file in the workspace can hold a model but shadows no library.
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    try:
        return resolve_name(path)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(
            f"The model {path!r} cannot be imported: {error}. Install its package, and name it like "
            "sklearn.naive_bayes.GaussianNB."
        ) from None
