"""A panel for the time to an event: Cox regression with a ridge penalty."""

from copy import copy
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from oncoflow.models.panel.contract import Cells, PanelModel
from oncoflow.models.panel.linear import LinearScore
from oncoflow.models.panel.selection import RIDGE
from oncoflow.models.survival.likelihood import RiskSets, fit_cox

_BASELINE = "baseline_"


class CoxPanel(PanelModel):
    description = "Cox regression with a ridge penalty"
    link = (
        "The score is the log of the hazard against a typical patient's. The risk is high above risk_cut, "
        "and survival to a horizon is its baseline survival to the power of exp(score)."
    )

    def responses(self, target: np.ndarray) -> np.ndarray:
        residuals = _residuals(target)[:, None]
        return residuals / max(residuals.std(), 1e-12)

    def differences(self, levels: np.ndarray, target: np.ndarray) -> np.ndarray:
        """How far a patient lies, at their event, from those who are still at risk."""
        return np.abs(_residuals(target) @ levels) / max(target["event"].sum(), 1)

    def fit(self, features: np.ndarray, target: np.ndarray) -> LinearScore:
        # Each event brings about one unit of information on a scaled marker.
        penalty = RIDGE * max(target["event"].sum(), 1)
        sets = RiskSets(target["time"], target["event"])
        return LinearScore(weights=fit_cox(features, sets, penalty).coefficients)

    def across(self, decision: Any, layers: tuple[str, ...]) -> Any:
        summing, scale = copy(decision).set_params(layers=layers), decision.whole
        summing.scales_ = {
            present: scale._replace(weights=scale.weights * present)
            for present in product([False, True], repeat=len(layers))
            if any(present)
        }
        return summing

    def linear_scores(self, results: pd.DataFrame) -> pd.DataFrame:
        return results[["risk"]]

    def constants(self, decision: Any) -> dict[str, float]:
        return decision.figures() | decision.baseline_survival.add_prefix(_BASELINE).to_dict()

    def sheet_results(self, decision: Any, cells: Cells) -> dict[str, str]:
        (risk,) = cells.scores
        group = f'IF({risk}>{cells.constant("risk_cut")},"high","low")'
        columns = decision.baseline_survival.index
        survival = {name: f"{cells.constant(_BASELINE + name)}^EXP({risk})" for name in columns}
        return {"risk": risk, decision.call: group} | survival


def _residuals(target: np.ndarray) -> np.ndarray:
    """Martingale residuals without a model. A marker's product with them is its score in Cox's test."""
    return target["event"] - RiskSets(target["time"], target["event"]).expected(np.zeros(len(target)))


COX_PANEL = CoxPanel()
