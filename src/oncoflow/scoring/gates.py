"""What promotion asks of a kind of outcome.

A record is a model's out-of-fold rows of predictions.csv, by sample. `slack` multiplies what is allowed.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import pandas as pd

from oncoflow.cohort import Design

# The share of a class, or of the events, that may be lost; and the share of known outcomes that may change.
MOST_LOST, MOST_CHANGED = 0.25, 0.25
# How unlikely the champion's results on new samples must be before their outcomes are doubted.
SURPRISE = 0.01


@dataclass(frozen=True)
class Gate:
    passed: bool
    finding: str

    def __str__(self) -> str:
        return f"{'Passed' if self.passed else 'Failed'}: {self.finding}"


class OutcomeGates(ABC):
    """`then` is the champion's record, and `now` the challenger's."""

    def obstacle(self, decision: Any, design: Design) -> str | None:
        """Why a model cannot be tried on this design at all, in words that follow the model's name."""
        return None

    def recast(self, results: pd.DataFrame, record: pd.DataFrame, columns: pd.Index) -> pd.DataFrame:
        """The results of the model with this record, in the columns that another model gives."""
        return results[columns]

    @abstractmethod
    def known(self, then: pd.DataFrame, now: pd.DataFrame, slack: float) -> list[Gate]:
        """Whether the same is predicted, and the samples of both records have kept their outcomes."""

    @abstractmethod
    def shortfall(self, then: pd.DataFrame, now: pd.DataFrame, slack: float) -> str | None:
        """What has become too rare among the training samples."""

    @abstractmethod
    def as_promised(
        self, then: pd.DataFrame, scores: pd.DataFrame, design: Design, *, known: bool, slack: float
    ) -> Gate:
        """Whether the champion's `scores` of known or new samples suit their outcomes as its record did."""

    @abstractmethod
    def lack(self, design: Design) -> str | None:
        """What these samples lack, if they are too few to compare two models on."""
