"""The `table` kind of layer."""

import numpy as np
import pandas as pd

from oncoflow.assays.contract import Assay, LayerFindings
from oncoflow.assays.table.features import TableFeatures
from oncoflow.assays.table.options import Options
from oncoflow.assays.table.reader import read
from oncoflow.assays.univariate import SIGNIFICANT_Q
from oncoflow.panels import Panel, colour, new_figure


def _tables(findings: LayerFindings) -> dict[str, pd.DataFrame]:
    tests = findings.featurizer.markers_[["marker", "name", "contrast", "effect", "p_value", "q_value"]]
    return {"differential.csv": tests.sort_values("p_value", kind="stable", ignore_index=True)}


def _panels(findings: LayerFindings, tables: dict[str, pd.DataFrame]) -> list[Panel]:
    tests = tables["differential.csv"].dropna(subset="p_value")
    if tests.empty:
        return []
    featurizer = findings.featurizer
    # Features come in their own units, so only standardised effects can share an axis.
    effects = tests["effect"] * featurizer.scaler_.weight_[featurizer.inputs_.get_indexer(tests["marker"])]
    heights = -np.log10(tests["p_value"].clip(lower=1e-300))
    called = tests["q_value"] < SIGNIFICANT_Q
    figure = new_figure()
    axes = figure.subplots()
    axes.scatter(
        effects, heights, s=12, c=np.where(called, colour(1), colour(7)), rasterized=len(tests) > 2000
    )
    for row in tests.index[called][:6]:
        place = effects[row], heights[row]
        axes.annotate(tests["name"][row][:30], place, xytext=(3, 3), textcoords="offset points", fontsize=7)
    axes.set(xlabel="Difference of class means, in SD", ylabel="-log10 p")
    caption = (
        f"Welch's t test on all training samples: {called.sum()} of {len(tests)} features have "
        f"q < {SIGNIFICANT_Q} (coloured)."
    )
    return [Panel("volcano", "Differential features", caption, figure)]


def _methods(options: Options) -> str:
    logarithm = (
        "Values were log2-transformed, linearly below each feature's smallest positive training value. "
    )
    return (logarithm if options.transform == "log" else "") + (
        "Each feature was centred and scaled to unit variance on the training samples, whose mean replaced "
        "missing values. All features entered the models; markers were described by Welch's t test with "
        "Benjamini-Hochberg adjustment."
    )


ASSAY = Assay(
    read=read,
    featurizer=lambda options, views, seed: TableFeatures(log=options.transform == "log"),
    tables=_tables,
    panels=_panels,
    methods=_methods,
)
