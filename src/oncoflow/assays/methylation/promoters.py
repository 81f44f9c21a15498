"""Promoter methylation set against the same gene's expression."""

import numpy as np
import pandas as pd

from oncoflow.assays.contract import LayerFindings
from oncoflow.assays.expression.features import gene_names
from oncoflow.assays.expression.normalisation import effective_sizes, reference_sample
from oncoflow.assays.marker_plots import small_multiples
from oncoflow.cohort import Layer
from oncoflow.panels import Panel, colour

_GENES_COMPARED = 200
_GENES_SHOWN = 6
_FEWEST_SAMPLES = 8


def promoter_plots(findings: LayerFindings, loci: pd.DataFrame) -> list[Panel]:
    """From a table of loci that is sorted by p value. Needs an expression layer that shares gene symbols."""
    annotation = findings.layer.annotation
    expression = [(options, layer) for options, layer in findings.others if options.kind == "expression"]
    if not expression or annotation is None:
        return []
    options, layer = expression[0]
    samples = findings.design.samples.intersection(layer.values.index)
    called = loci[loci["q_value"] < findings.options.q_level].dropna(subset="gene")
    knows_promoters = "promoter" in annotation
    if knows_promoters:
        called = called[called["probe"].isin(annotation.index[annotation["promoter"].eq(True)])]
    ids = pd.Series(layer.values.columns, index=gene_names(layer.values.columns, layer.annotation))
    ids = ids[~ids.index.duplicated(keep=False)]
    links = called.assign(gene=called["gene"].astype(str).str.split(";")).explode("gene")
    links = links[links["gene"].isin(ids.index)]
    genes = links["gene"].unique()[:_GENES_COMPARED]
    if len(samples) < _FEWEST_SAMPLES or not len(genes):
        return []
    links = links[links["gene"].isin(genes)]
    # Probes that move against a gene's best one would cancel it in the mean.
    is_higher = links["score"] > 0
    links = links[is_higher == is_higher.groupby(links["gene"]).transform("first")]
    betas = findings.layer.values[links["probe"]].loc[samples].T.groupby(links["gene"].to_numpy()).mean().T
    levels = _log_expression(layer, options.scale, samples, ids[genes].tolist()).set_axis(genes, axis=1)
    correlations = pd.concat([betas, levels], axis=1, keys=["beta", "level"]).rank().corr()
    correlations = pd.Series(
        {gene: correlations.loc[("beta", gene), ("level", gene)] for gene in genes}
    ).dropna()
    if correlations.empty:
        return []

    shown = correlations.nsmallest(_GENES_SHOWN)
    figure, plots = small_multiples(len(shown))
    labels = findings.design.labels[samples]
    for axes, (gene, correlation) in zip(plots, shown.items(), strict=True):
        for position, name in enumerate(findings.design.classes):
            points = betas.loc[labels == name, gene], levels.loc[labels == name, gene]
            axes.plot(
                *points, ".", color=colour(position), markersize=4, alpha=0.7, label=name, rasterized=True
            )
        axes.set_title(f"{gene}  rho = {correlation:.2f}", fontsize=9)
        axes.set(xlabel="mean beta", ylabel="log2 CPM" if options.scale == "counts" else "log expression")
    figure.legend(*plots[0].get_legend_handles_labels(), loc="outside upper center", ncols=6, frameon=False)
    where = "in their promoter" if knows_promoters else "(the annotation does not say which lie in promoters)"
    caption = (
        f"Of the {len(correlations)} genes with the best differential loci {where}, methylation and "
        f"expression are negatively correlated in {(correlations < 0).sum()} (Spearman, {len(samples)} "
        "samples). The most negative are shown. A class difference alone can produce such a correlation."
    )
    title = f"{'Promoter methylation' if knows_promoters else 'Methylation'} against expression"
    return [Panel("promoters", title, caption, figure)]


def _log_expression(layer: Layer, scale: str, samples: pd.Index, genes: list[str]) -> pd.DataFrame:
    chosen = layer.values[genes].loc[samples].replace([-np.inf, np.inf], np.nan)
    if scale == "log":
        return chosen
    counts = np.nan_to_num(layer.values.loc[samples].to_numpy(dtype=float), neginf=0, posinf=0)
    return np.log2((chosen + 0.5).div(effective_sizes(counts, reference_sample(counts)) / 1e6, axis=0))
