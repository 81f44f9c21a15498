"""A classifier's parameters: how they are declared, what they may be, and how a search draws them.

Users set them in params.yaml, so faults are named plainly.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from math import inf
from numbers import Integral, Real
from typing import Any, TypeVar, cast, dataclass_transform, get_type_hints

from oncoflow.errors import InputError

_Class = TypeVar("_Class", bound=type)


@dataclass_transform(kw_only_default=True, eq_default=False, field_specifiers=(field,))
def with_parameters(cls: _Class) -> _Class:
    """Write scikit-learn's constructor from fields of the form `name: Annotated[type, rule] = default`."""
    return cast(_Class, dataclass(cls, kw_only=True, eq=False, repr=False))


def check_parameters(estimator: object) -> None:
    for name, hint in get_type_hints(type(estimator), include_extras=True).items():
        for rule in getattr(hint, "__metadata__", ()):
            if not rule.accepts(value := getattr(estimator, name)):
                raise InputError(f"{type(estimator).__name__}: {name} is {value!r}. It must be {rule.words}.")


def grid(**steps: Sequence[Any]) -> Callable[[Any], dict[str, Any]]:
    """A search that draws each parameter from its steps. Those of a `range` are known to be in order."""
    return lambda trial: {
        name: trial.suggest_int(name, values[0], values[-1])
        if isinstance(values, range)
        else trial.suggest_categorical(name, values)
        for name, values in steps.items()
    }


@dataclass(frozen=True)
class Rule:
    """The values that a parameter takes, as a test and in words. `a | b` takes those of either."""

    words: str
    accepts: Callable[[Any], bool] = field(repr=False)

    def __or__(self, other: "Rule") -> "Rule":
        return Rule(
            f"{self.words}, or {other.words}", lambda value: self.accepts(value) or other.accepts(value)
        )


def one_of(*choices: Any) -> Rule:
    return Rule(" or ".join(map(repr, choices)), lambda value: value in choices)


COUNT = Rule("a whole number from 1", lambda value: isinstance(value, Integral) and int(value) >= 1)
POSITIVE = Rule("a number above 0", lambda value: isinstance(value, Real) and 0 < float(value) < inf)
SHARE = Rule("a share above 0 and up to 1.0", lambda value: isinstance(value, Real) and 0 < float(value) <= 1)
NOT_NEGATIVE = POSITIVE | one_of(0)
FLAG = one_of(True, False)
UNSET = one_of(None)
FEATURES = SHARE | COUNT | one_of("sqrt")


def feature_count(max_features: float | str, n_features: int) -> int:
    """How many features a value of `FEATURES` stands for: 1 is one of them, and 1.0 all."""
    if isinstance(max_features, str):
        return round(n_features**0.5)
    wanted = max_features if isinstance(max_features, Integral) else max_features * n_features
    return min(max(int(wanted), 1), n_features)
