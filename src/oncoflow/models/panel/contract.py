"""What a panel asks of a kind of outcome."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd

from oncoflow.models.panel.linear import LinearScore


class Cells(NamedTuple):
    """Where a spreadsheet has a sample's scores and each label's name.

    `constant(column)` gives the cell of the threshold, or of one of `PanelModel.constants`.
    `add(heading, formula)` puts a further step among the workings, and gives its cell.
    """

    scores: list[str]
    names: dict[str, str]
    constant: Callable[[str], str]
    add: Callable[[str, str], str]


class PanelModel(ABC):
    """`target` is always what `Outcome.target` gives.

    description, link
        A phrase for the methods text, and a sentence on how scores become results.
    """

    description: ClassVar[str]
    link: ClassVar[str]

    @abstractmethod
    def responses(self, target: np.ndarray) -> np.ndarray:
        """Samples x columns, standardised: what markers should explain. Each column gets a marker."""

    @abstractmethod
    def differences(self, levels: np.ndarray, target: np.ndarray) -> np.ndarray:
        """The size of each marker's effect, in its own units."""

    @abstractmethod
    def fit(self, features: np.ndarray, target: np.ndarray) -> LinearScore: ...

    @abstractmethod
    def across(self, decision: Any, layers: tuple[str, ...]) -> Any:
        """From a decision for the whole score, one that adds up each layer's share of it."""

    @abstractmethod
    def linear_scores(self, results: pd.DataFrame) -> pd.DataFrame:
        """The scores of the printed formula, read back from the results that a user would get."""

    def constants(self, decision: Any) -> dict[str, float]:
        """What `link` needs besides the scores and any threshold, by name."""
        return {}

    @abstractmethod
    def sheet_results(self, decision: Any, cells: Cells) -> dict[str, str]:
        """A spreadsheet formula for each result."""
