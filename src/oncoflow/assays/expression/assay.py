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
    test = (
        "Weakly expressed genes were filtered out, libraries were normalised by TMM against a training "
        "sample, and genes were tested by voom with moderated t statistics."
        if options.scale == "counts"
        else "Log expression was tested by moderated t statistics with a mean-variance trend, unless the "
        "values were log2(count + 1), which were made counts again, normalised by TMM and tested by voom."
    )
    return (
        f"{test} Up to {options.max_markers} genes with q < {options.q_level:g} (Benjamini-Hochberg), made "
        f"up to {min(FEWEST_MARKERS, options.max_markers)} with the next best, were standardised as features."
    )


ASSAY = Assay(read=read, featurizer=_featurizer, tables=_tables, panels=_panels, methods=_methods)
