"""The expression assay."""

from collections.abc import Sequence

import pandas as pd

from oncoflow.assays.comparison import Comparison
from oncoflow.assays.contract import Assay, LayerFindings
from oncoflow.assays.expression.differential import compare_genes
from oncoflow.assays.expression.features import ExpressionFeatures, gene_names
from oncoflow.assays.expression.options import Options
from oncoflow.assays.expression.reader import read
from oncoflow.assays.marker_choice import FEWEST_MARKERS
from oncoflow.assays.marker_plots import heat_map, volcano
from oncoflow.panels import Panel

_GENES = "differential_genes.csv"


def _featurizer(options: Options, views: Sequence[str], seed: int) -> ExpressionFeatures:
    return ExpressionFeatures(options.scale, options.q_level, options.max_markers)


def _tables(findings: LayerFindings) -> dict[str, pd.DataFrame]:
    design = findings.design
    table, _ = compare_genes(findings.layer.values, Comparison.of(design), findings.options.scale, design)
    table.insert(0, "name", gene_names(table.index, findings.layer.annotation))
    return {_GENES: table.sort_values("p_value", kind="stable").reset_index(names="gene")}


def _panels(findings: LayerFindings, tables: dict[str, pd.DataFrame]) -> list[Panel]:
    return [
        *volcano(
            tables[_GENES],
            findings,
            effect="log2_fold_change",
            axis="log2 fold change",
            noun="genes",
            q_level=findings.options.q_level,
        ),
        *heat_map(findings, "genes"),
    ]


def _methods(options: Options) -> str:
    normalised = (
        "Weakly expressed genes were filtered out, and libraries were normalised by TMM against a training "
        "sample."
        if options.scale == "counts"
        else "Log expression was taken as given, unless the values were log2(count + 1), which were made "
        "counts again and normalised by TMM."
    )
    return f"{normalised} Up to {options.max_markers:,} genes were standardised as features."


def _class_tests(findings: LayerFindings) -> str:
    options = findings.options
    trend = "by voom" if findings.featurizer.reference_ is not None else "along a mean-variance trend"
    return (
        f"Genes were tested {trend} with moderated t statistics. Markers had q < {options.q_level:g} "
        f"(Benjamini-Hochberg), and were made up to {min(FEWEST_MARKERS, options.max_markers)} with the "
        "next best."
    )


ASSAY = Assay(
    read=read,
    featurizer=_featurizer,
    tables=_tables,
    panels=_panels,
    methods=_methods,
    class_tests=_class_tests,
)
