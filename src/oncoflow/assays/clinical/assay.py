"""The `clinical` kind of layer."""

import pandas as pd

from oncoflow.assays.clinical.features import ClinicalFeatures
from oncoflow.assays.clinical.options import Options
from oncoflow.assays.clinical.reader import read
from oncoflow.assays.contract import Assay, LayerFindings
from oncoflow.panels import Panel


def _tables(findings: LayerFindings) -> dict[str, pd.DataFrame]:
    tests = findings.featurizer.markers_.filter(
        ["marker", "name", "contrast", "effect", "p_value", "q_value"]
    )
    return {"differential.csv": tests.sort_values("p_value", kind="stable", ignore_index=True)}


def _panels(findings: LayerFindings, tables: dict[str, pd.DataFrame]) -> list[Panel]:
    featurizer, rows = findings.featurizer, []
    for name, column in featurizer.conform(findings.layer.values).items():
        if (levels := featurizer.levels_.get(name)) is None:
            median, low, high = column.quantile([0.5, 0.25, 0.75])
            kind, values = "numeric", f"{median:.4g} ({low:.4g} to {high:.4g})"
        else:
            kind = "ordered" if name in featurizer.ordered else "categorical"
            values = "; ".join(f"{level} ({(column == at).sum()})" for at, level in enumerate(levels))
        rows.append((name, kind, values, int(column.isna().sum())))
    table = pd.DataFrame(rows, columns=["Column", "Taken as", "Values", "Gaps"])
    caption = "The training samples: the median and quartiles of a number, or the count of each level."
    return [Panel("columns", "Clinical columns", caption, table)]


def _methods(options: Options) -> str:
    return (
        f"The clinical variables were {', '.join(options.columns)}, none being selected or left out by its "
        "association with the outcome. Categories were one-hot encoded"
        + (" and ordered levels replaced by their ranks" if options.ordered else "")
        + ". Each feature was centred and scaled on the training samples, whose mean replaced missing values."
    )


ASSAY = Assay(
    read=read,
    featurizer=lambda options, views, seed: ClinicalFeatures(
        list(options.columns),
        list(options.categorical),
        {name: list(levels) for name, levels in options.ordered.items()},
    ),
    tables=_tables,
    panels=_panels,
    methods=_methods,
)
