"""What a panel asks of a kind of outcome."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

import numpy as np
import pandas as pd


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
    def fit(self, features: np.ndarray, target: np.ndarray) -> Any:
        """A stored estimator, linear without an intercept. Its `part(columns)` scores some columns' share."""

    @abstractmethod
    def across(self, decision: Any, layers: tuple[str, ...]) -> Any:
        """From a decision for the whole score, one that adds up each layer's share of it."""

    @abstractmethod
    def linear_scores(self, results: pd.DataFrame) -> pd.DataFrame:
        """From a decision's results, back to the scores of the printed formula."""

    @abstractmethod
    def sheet_results(self, scores: list[str], names: dict[str, str], threshold: str) -> dict[str, str]:
        """A spreadsheet formula for each result, given the cells of the scores, class names and threshold."""
