"""What a classifier's parameters may be. Users set them in params.yaml, so faults are named plainly."""

from collections.abc import Callable
from dataclasses import dataclass
from math import inf
from numbers import Integral, Real
from typing import Any

from oncoflow.errors import InputError


@dataclass(frozen=True)
class Rule:
    """The values that a parameter takes, as a test and in words. `a | b` takes those of either."""

    words: str
    accepts: Callable[[Any], bool]

    def __or__(self, other: "Rule") -> "Rule":
        return Rule(
            f"{self.words}, or {other.words}", lambda value: self.accepts(value) or other.accepts(value)
        )

    def check(self, value: Any, *, where: str) -> None:
        if not self.accepts(value):
            raise InputError(f"{where} is {value!r}. It must be {self.words}.")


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
