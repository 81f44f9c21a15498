"""A tree of classifiers in the report: its drawing, each node's accuracy, and each node's markers."""

from typing import Any

import numpy as np
import pandas as pd

from oncoflow.models.cnn.panels import Decisions, decision_columns, leading_rows
from oncoflow.models.contract import ModelFindings
from oncoflow.panels import Panel, colour, new_figure


def tree_marker_columns(tree: Any) -> pd.DataFrame:
    return decision_columns(_importances(tree)).add_prefix("tree_")


def node_accuracies(tree: Any, predictions: pd.DataFrame) -> pd.DataFrame:
    """How often a node's own samples, out of fold, get the greater probability on their own side."""
    nodes = []
    for decision, sides in _decisions(tree).items():
        here = predictions[predictions["label"].isin(sides[0] + sides[1])]
        first, second = (here[[f"p_{name}" for name in side]].sum(axis="columns") for side in sides)
        is_second = here["label"].isin(sides[1])
        right = (second > first) == is_second
        nodes.append(
            {
                "decision": decision,
                "samples": here["sample"].nunique(),
                "accuracy": right.mean(),
                "balanced accuracy": right.groupby(is_second).mean().mean(),
            }
        )
    return pd.DataFrame(nodes)


def tree_panels(findings: ModelFindings) -> list[Panel]:
    tree = findings.estimator
    accuracies = node_accuracies(tree, findings.predictions)
    origin = (
        "The tree was given in the study's settings."
        if tree.tree is not None
        else "This is the tree learned from all training samples; each fold learned its own."
    )
    return [
        Panel(
            "classifier_tree",
            "The tree of classifiers",
            f"Each node shows its out-of-fold accuracy on the samples of the classes below it. {origin}",
            _drawing(tree, accuracies),
        ),
        Panel(
            "tree_nodes",
            "Accuracy of each decision",
            "A sample is right where the classes on its own side hold more of its out-of-fold probability.",
            accuracies,
        ),
        Panel(
            "tree_markers",
            "What each decision looks at",
            "The markers with the greatest share of each node's importance. The level is that of the first "
            "group against the second.",
            leading_rows(findings, _importances(tree), _decisions(tree)),
        ),
    ]


def _decisions(tree: Any) -> Decisions:
    named = [[[str(name) for name in tree.classes_[side]] for side in node] for node in tree.nodes_]
    return {" vs ".join(", ".join(side) for side in sides): sides for sides in named}


def _importances(tree: Any) -> pd.DataFrame:
    columns = [model.feature_importances_ for model in tree.estimators_]
    return pd.DataFrame(np.transpose(columns), index=tree.feature_names_in_, columns=list(_decisions(tree)))


def _drawing(tree: Any, accuracies: pd.DataFrame) -> Any:
    leaves = tree.nodes_[0][0] + tree.nodes_[0][1]
    figure = new_figure(7, 0.9 + 0.55 * len(leaves))
    axes = figure.subplots()
    # A branch is known by its leaves, and placed at (height above the leaves, position among them).
    places = {(leaf,): (0.0, float(position)) for position, leaf in enumerate(leaves)}
    for (first, second), node in reversed(list(zip(tree.nodes_, accuracies.itertuples(), strict=True))):
        (x1, y1), (x2, y2) = places[tuple(first)], places[tuple(second)]
        x, y = places[tuple(first + second)] = min(x1, x2) - 1, (y1 + y2) / 2
        axes.plot([x1, x, x, x2], [y1, y1, y2, y2], color="0.5")
        box = {"boxstyle": "round", "facecolor": "white", "edgecolor": colour(0)}
        axes.text(
            x, y, f"{node.accuracy:.3f}\nn = {node.samples}", ha="center", va="center", bbox=box, size=8
        )
    for position, leaf in enumerate(leaves):
        axes.text(0.05, position, str(tree.classes_[leaf]), va="center", parse_math=False)
    axes.set(xlim=(places[tuple(leaves)][0] - 0.4, 0.1), ylim=(len(leaves) - 0.5, -0.5))
    axes.set_axis_off()
    return figure
