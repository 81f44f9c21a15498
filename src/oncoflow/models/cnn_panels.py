"""The miRNAs and isoform types behind a network's decisions."""

from typing import Any

import numpy as np
import pandas as pd

from oncoflow.models.classifier import shares
from oncoflow.models.cnn_layout import table_cells
from oncoflow.models.contract import ModelFindings
from oncoflow.panels import Panel

_SHOWN = 8


def decision_columns(importances: pd.DataFrame) -> pd.DataFrame:
    """From features x decisions: the decision that leans most on each feature, and its share of that one."""
    largest = importances.max(axis="columns")
    return pd.DataFrame(
        {"decision": importances.idxmax(axis="columns").where(largest > 0), "decision_share": largest}
    )


def leading_rows(importances: pd.DataFrame, differences: pd.DataFrame) -> pd.DataFrame:
    """The rows of the table that each decision leans on most. Both inputs are features x decisions."""
    names = importances.index.to_numpy(dtype=object)
    cells = table_cells(names, len(names))
    leading = []
    for decision, column in importances.items():
        table = column.to_numpy()[cells]
        for row in np.argsort(-table.sum(axis=1), kind="stable")[:_SHOWN]:
            cell = cells[row, table[row].argmax()]
            marker, _, kind = names[cell].rpartition("|")
            entry = (
                {"marker": marker, "leading type": kind} if cells.shape[1] > 1 else {"marker": names[cell]}
            )
            level = "higher" if differences[decision].iloc[cell] > 0 else "lower"
            leading.append({"decision": decision, **entry, "level": level, "share": table[row].sum()})
    return pd.DataFrame(leading)


def cnn_marker_columns(network: Any) -> pd.DataFrame:
    return decision_columns(_importances(network))


def cnn_panels(findings: ModelFindings) -> list[Panel]:
    importances, features, labels = (
        _importances(findings.estimator),
        findings.features,
        findings.design.labels,
    )
    differences = {
        decision: features[labels == name].mean() - features[labels != name].mean()
        for decision, name in zip(importances, findings.estimator.classes_, strict=True)
    }
    caption = (
        "The markers that raise each class's score most on its own training samples, with their share of "
        "the whole (input times gradient). The level is that of the class against the rest."
    )
    table = leading_rows(importances, pd.DataFrame(differences).loc[importances.index])
    return [Panel("cnn_markers", "What the network looks at", caption, table)]


def _importances(network: Any) -> pd.DataFrame:
    columns = {
        f"{name} vs rest": shares(attribution.clip(0))
        for name, attribution in zip(network.classes_, network.attributions_, strict=True)
    }
    return pd.DataFrame(columns, index=network.feature_names_in_)
