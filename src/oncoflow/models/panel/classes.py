"""A panel for two or more classes: a linear discriminant with a ridge penalty."""

from copy import deepcopy
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import softmax

from oncoflow.models.panel.contract import Cells, PanelModel
from oncoflow.models.panel.linear import LinearScore
from oncoflow.models.panel.selection import RIDGE
from oncoflow.storage import stored

# Calibration sets the scale. Scores this narrow never reach the floor under a probability.
_SPREAD = 0.25


@stored("panel_discriminant")
@dataclass(frozen=True)
class Discriminant(LinearScore):
    """`weights` is markers x classes."""

    classes_: np.ndarray

    def predict_proba(self, features: pd.DataFrame | np.ndarray) -> np.ndarray:
        return softmax(self.predict(features), axis=1)


class ClassPanel(PanelModel):
    description = "a linear discriminant with a ridge penalty"
    link = (
        "With two classes the score is the log odds of the positive one, whose probability is "
        "1 / (1 + exp(-score)). With more, each class's probability is exp(score) over the sum for all."
    )

    def responses(self, target: np.ndarray) -> np.ndarray:
        members = _members(target)
        members = members[:, 1:] if members.shape[1] == 2 else members
        return (members - members.mean(axis=0)) / np.maximum(members.std(axis=0), 1e-12)

    def differences(self, levels: np.ndarray, target: np.ndarray) -> np.ndarray:
        """The widest gap between two classes' means."""
        members = _members(target)
        return np.ptp((members / members.sum(axis=0)).T @ levels, axis=0)

    def fit(self, features: np.ndarray, target: np.ndarray) -> Discriminant:
        members = _members(target)
        means = (members / members.sum(axis=0)).T @ features
        residuals = features - members @ means
        within = residuals.T @ residuals / len(features) + RIDGE * np.eye(features.shape[1])
        weights = np.linalg.solve(within, (means - means.mean(axis=0)).T)
        return Discriminant(pd.unique(target), weights=weights * _SPREAD / ((features @ weights).std() or 1))

    def across(self, decision: Any, layers: tuple[str, ...]) -> Any:
        summing = deepcopy(decision).set_params(layers=layers)
        summing.calibrators_[0].offsets_ /= len(layers)
        summing.calibrators_ = [deepcopy(summing.calibrators_[0]) for _ in layers]
        patterns = product([False, True], repeat=len(layers))
        summing.weights_ = {present: np.array(present, dtype=float) for present in patterns if any(present)}
        return summing

    def linear_scores(self, results: pd.DataFrame) -> pd.DataFrame:
        logs = np.log(results.filter(regex="^p_")).rename(columns=lambda name: name.removeprefix("p_"))
        if logs.shape[1] == 2:
            return logs.diff(axis=1).iloc[:, 1:]
        return logs.sub(logs.mean(axis=1), axis=0)

    def sheet_results(self, decision: Any, cells: Cells) -> dict[str, str]:
        scores, names = cells.scores, cells.names
        if len(names) == 2:
            chance, (negative, positive) = f"1/(1+EXP(-{scores[0]}))", names.values()
            call = f"IF({chance}>={cells.constant('threshold')},{positive},{negative})"
            chances = [f"1-{chance}", chance]
        else:
            chances = [f"EXP({score})/SUMPRODUCT(EXP({_span(scores)}))" for score in scores]
            if decision.prevalence is not None:
                # A target prevalence changes no call.
                shifts = zip(names, scores, decision.log_prior_ - np.log(decision.prevalence), strict=True)
                scores = [
                    cells.add(f"call of {name}", f"{score}{shift:+.17f}") for name, score, shift in shifts
                ]
            call = f"CHOOSE(MATCH(MAX({_span(scores)}),{_span(scores)},0),{','.join(names.values())})"
        return {"predicted": call} | {f"p_{name}": one for name, one in zip(names, chances, strict=True)}


def _span(cells: list[str]) -> str:
    return f"{cells[0]}:{cells[-1].rpartition('!')[2]}"


def _members(target: np.ndarray) -> np.ndarray:
    """A 0/1 column for each class, in order of appearance."""
    codes, classes = pd.factorize(target)
    return np.eye(len(classes))[codes]


CLASS_PANEL = ClassPanel()
