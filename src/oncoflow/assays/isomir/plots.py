"""What the report shows of an isomir layer: differential miRNAs, and how isoform use differs by class."""

import numpy as np
import pandas as pd

from oncoflow.assays.contract import LayerFindings
from oncoflow.assays.isomir.isoform_types import TOTAL
from oncoflow.assays.marker_plots import volcano
from oncoflow.assays.univariate import class_differences
from oncoflow.panels import Panel, colour, new_figure

_SWITCHES_SHOWN = 6


def tables(findings: LayerFindings) -> dict[str, pd.DataFrame]:
    """Tests of each miRNA's total and, given isoforms, of each type's share of that total."""
    totals, shares = _levels(findings)
    tests = {"differential_mirnas.csv": class_differences(totals, findings.design).rename_axis("name")}
    if shares is not None:
        tests["differential_isoforms.csv"] = class_differences(shares, findings.design)
    return {
        file: table.drop(columns="selected").sort_values("p_value", kind="stable").reset_index()
        for file, table in tests.items()
    }


def panels(findings: LayerFindings, tables: dict[str, pd.DataFrame]) -> list[Panel]:
    axis = "Difference in log level" if findings.options.scale == "log" else "log2 fold change"
    shown = volcano(tables["differential_mirnas.csv"], findings, effect="effect", axis=axis, noun="miRNAs")
    if "differential_isoforms.csv" in tables:
        shown.append(_switches(findings, tables["differential_isoforms.csv"]))
    return shown


def _levels(findings: LayerFindings) -> tuple[pd.DataFrame, pd.DataFrame | None]:
    """Log totals by miRNA, and log shares of the total by (miRNA, type)."""
    featurizer = findings.featurizer
    levels = featurizer.levels(featurizer.conform(findings.layer.values), "isoforms")
    if not featurizer.types_:
        return levels, None
    levels.columns = pd.MultiIndex.from_product(
        [featurizer.mirnas_, [*featurizer.types_, TOTAL]], names=["name", "isoform_type"]
    )
    cells = levels.to_numpy().reshape(len(levels), len(featurizer.mirnas_), -1)
    shares = (cells[:, :, :-1] - cells[:, :, -1:]).reshape(len(levels), -1)
    is_total = levels.columns.get_level_values(1) == TOTAL
    return levels.loc[:, is_total].droplevel(1, axis="columns"), pd.DataFrame(
        shares, index=levels.index, columns=levels.columns[~is_total]
    )


def _switches(findings: LayerFindings, tests: pd.DataFrame) -> Panel:
    """The make-up, in each class, of the miRNAs whose isoform shares differ most."""
    types, values, labels = findings.featurizer.types_, findings.layer.values, findings.design.labels
    mirnas = tests["name"].unique()[:_SWITCHES_SHOWN]
    figure = new_figure(8, 1.6 + 0.5 * len(findings.design.classes))
    grid = figure.subplots(2, _SWITCHES_SHOWN // 2, sharex=True, sharey=True).ravel()
    for axes, mirna in zip(grid, mirnas, strict=False):
        amounts = values[[f"{mirna}|{kind}" for kind in types]].astype(float)
        if findings.options.scale == "log":
            amounts = np.exp2(amounts.clip(lower=0)) - 1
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
