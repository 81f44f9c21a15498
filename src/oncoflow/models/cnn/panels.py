"""The miRNAs and isoform types behind a network's decisions."""

from typing import Any

import numpy as np
import pandas as pd

from oncoflow.models.classifier import shares
from oncoflow.models.cnn.preparation import table_cells
from oncoflow.models.contract import ModelFindings
from oncoflow.panels import Panel

# Each decision's name, and the two groups of classes that it tells apart.
Decisions = dict[str, list[list[str]]]

_SHOWN = 8


def decision_columns(importances: pd.DataFrame) -> pd.DataFrame:
    """From features x decisions: the decision that leans most on each feature, and its share of that one."""
    largest = importances.max(axis="columns")
    return pd.DataFrame(
        {"decision": importances.idxmax(axis="columns").where(largest > 0), "decision_share": largest}
    )


def leading_rows(findings: ModelFindings, importances: pd.DataFrame, decisions: Decisions) -> pd.DataFrame:
    """The rows of the table that each decision leans on most. `importances` is features x decisions."""
    names, labels = importances.index.to_numpy(dtype=object), findings.design.labels
    cells = table_cells(names, len(names))
    leading = []
    for decision, sides in decisions.items():
        table = importances[decision].to_numpy()[cells]
        for row in np.argsort(-table.sum(axis=1), kind="stable")[:_SHOWN]:
            name = names[cells[row, table[row].argmax()]]
            marker, _, kind = name.rpartition("|")
            entry = {"marker": marker, "leading type": kind} if cells.shape[1] > 1 else {"marker": name}
            first, second = (findings.features[name][labels.isin(side)].mean() for side in sides)
            level = "higher" if first > second else "lower"
            leading.append({"decision": decision, **entry, "level": level, "share": table[row].sum()})
    return pd.DataFrame(leading)


def cnn_marker_columns(network: Any) -> pd.DataFrame:
    return decision_columns(_importances(network))


def cnn_panels(findings: ModelFindings) -> list[Panel]:
    importances, classes = _importances(findings.estimator), findings.estimator.classes_
    sides = [[[name], list(classes[classes != name])] for name in classes]
    caption = (
        "The markers that raise each class's score most on its own training samples, with their share of "
        "the whole (input times gradient). The level is that of the class against the rest."
    )
    table = leading_rows(findings, importances, dict(zip(importances, sides, strict=True)))
    return [Panel("cnn_markers", "What the network looks at", caption, table)]


def _importances(network: Any) -> pd.DataFrame:
    columns = {
        f"{name} vs rest": shares(attribution.clip(0))
        for name, attribution in zip(network.classes_, network.attributions_, strict=True)
    }
    return pd.DataFrame(columns, index=network.feature_names_in_)
