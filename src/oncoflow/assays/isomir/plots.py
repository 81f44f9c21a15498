"""What the report shows of an isomir layer: differential miRNAs, and how isoform use differs by class."""

import numpy as np
import pandas as pd

from oncoflow.assays.contract import LayerFindings
from oncoflow.assays.isomir.isoform_types import TOTAL
from oncoflow.assays.marker_plots import volcano
from oncoflow.assays.univariate import q_values
from oncoflow.panels import Panel, colour, new_figure

_SWITCHES_SHOWN = 6


def tables(findings: LayerFindings) -> dict[str, pd.DataFrame]:
    """Tests of each miRNA's total and, given isoforms, of each type's share of that total."""
    featurizer = findings.featurizer
    levels = featurizer.levels(featurizer.conform(findings.layer.values), "isoforms")
    cells = pd.MultiIndex.from_product(
        [featurizer.mirnas_, [*featurizer.types_, TOTAL]], names=["name", "isoform_type"]
    )
    tests = featurizer.differences(levels, findings.design).set_axis(cells).drop(columns="selected")
    tests = tests.reset_index().sort_values("p_value", kind="stable")
    is_total = tests["isoform_type"] == TOTAL
    parts = {
        "differential_mirnas.csv": tests[is_total].drop(columns="isoform_type"),
        "differential_isoforms.csv": tests[~is_total],
    }
    return {
        file: part.assign(q_value=q_values(part["p_value"].to_numpy())).reset_index(drop=True)
        for file, part in parts.items()
        if len(part)
    }


def panels(findings: LayerFindings, tables: dict[str, pd.DataFrame]) -> list[Panel]:
    axis = "Difference in log level" if findings.options.scale == "log" else "log2 fold change"
    shown = volcano(
        tables["differential_mirnas.csv"],
        findings,
        effect="effect",
        axis=axis,
        noun="miRNAs",
        q_level=findings.options.q_level,
    )
    if "differential_isoforms.csv" in tables:
        shown.append(_switches(findings, tables["differential_isoforms.csv"]))
    return shown


def _switches(findings: LayerFindings, tests: pd.DataFrame) -> Panel:
    """The make-up, in each class, of the miRNAs whose isoform shares differ most."""
    types, values, labels = findings.featurizer.types_, findings.layer.values, findings.design.labels
    mirnas = tests["name"].unique()[:_SWITCHES_SHOWN]
    figure = new_figure(8, 1.6 + 0.5 * len(findings.design.classes))
    grid = figure.subplots(2, _SWITCHES_SHOWN // 2, sharex=True, sharey=True).ravel()
    for axes, mirna in zip(grid, mirnas, strict=False):
        amounts = values[[f"{mirna}|{kind}" for kind in types]].astype(float).clip(lower=0)
        if findings.options.scale == "log":
            amounts = np.exp2(amounts) - 1
        shares = amounts.div(amounts.sum(axis="columns"), axis="index").groupby(labels, observed=False).mean()
        starts = shares.cumsum(axis="columns") - shares
        for position, (kind, column) in enumerate(zip(types, shares, strict=True)):
            style = {"color": colour(position), "alpha": 1 if position < 8 else 0.4, "label": kind}
            axes.barh(range(len(shares)), shares[column].fillna(0), left=starts[column].fillna(0), **style)
        axes.set_title(mirna, fontsize=9)
        axes.set_yticks(range(len(shares)), shares.index.astype(str), fontsize=8)
    for axes in grid[len(mirnas) :]:
        axes.set_axis_off()
    grid[0].set(xlim=(0, 1), ylim=(len(findings.design.classes) - 0.5, -0.5))
    figure.legend(*grid[0].get_legend_handles_labels(), loc="outside upper center", ncols=5, frameon=False)
    figure.supxlabel("Mean share of the miRNA's reads", fontsize=9)
    called = tests.loc[tests["q_value"] < findings.options.q_level, "name"].nunique()
    caption = (
        f"In {called:,} of {tests['name'].nunique():,} miRNAs, some type's share differs between classes at "
        f"q < {findings.options.q_level:g}, on all training samples. These have the smallest p values."
    )
    return Panel("isoform_shares", "Isoform use by class", caption, figure)
