"""The `table` kind of layer."""

import pandas as pd

from oncoflow.assays.contract import Assay, LayerFindings
from oncoflow.assays.marker_plots import volcano
from oncoflow.assays.table.features import TableFeatures
from oncoflow.assays.table.options import Options
from oncoflow.assays.table.reader import read
from oncoflow.assays.univariate import SIGNIFICANT_Q
from oncoflow.panels import Panel


def _tables(findings: LayerFindings) -> dict[str, pd.DataFrame]:
    tests = findings.featurizer.markers_[["marker", "name", "contrast", "effect", "p_value", "q_value"]]
    return {"differential.csv": tests.sort_values("p_value", kind="stable", ignore_index=True)}


def _panels(findings: LayerFindings, tables: dict[str, pd.DataFrame]) -> list[Panel]:
    tests, featurizer = tables["differential.csv"], findings.featurizer
    # Features come in their own units, so only standardised effects can share an axis.
    effects = tests["effect"] * featurizer.scaler_.weight_[featurizer.inputs_.get_indexer(tests["marker"])]
    shown, axis = tests.assign(effect=effects), "difference of means, in SD"
    return volcano(shown, findings, effect="effect", axis=axis, noun="features", q_level=SIGNIFICANT_Q)


def _methods(options: Options) -> str:
    logarithm = (
        "Values were log2-transformed, linearly below each feature's smallest positive training value. "
    )
    return (logarithm if options.transform == "log" else "") + (
        "Each feature was centred and scaled to unit variance on the training samples, whose mean replaced "
        "missing values. Values beyond an unstated detection limit were set 1 to 3 SD outside the measured "
        "training values. All features entered the models."
    )


ASSAY = Assay(
    read=read,
    featurizer=lambda options, views, seed: TableFeatures(log=options.transform == "log"),
    tables=_tables,
    panels=_panels,
    methods=_methods,
    class_tests=lambda _: "Markers were described by Welch's t test with Benjamini-Hochberg adjustment.",
)
