"""Loci and regions along the genome."""

import numpy as np
import pandas as pd

from oncoflow.assays.contract import LayerFindings
from oncoflow.assays.marker_plots import evidence, small_multiples, visible
from oncoflow.assays.methylation.genome import chromosome_codes
from oncoflow.panels import MOST_CLASSES_SHOWN, PALE, Panel, colour, new_figure

_REGIONS_SHOWN = 6
_FLANK = 1500


def manhattan(loci: pd.DataFrame, q_level: float) -> list[Panel]:
    tested = loci.dropna(subset=["chr", "pos", "p_value"])
    if tested.empty:
        return []
    codes, names = chromosome_codes(tested["chr"])
    megabases = tested["pos"].to_numpy(dtype=float) / 1e6
    extent = pd.Series(megabases).groupby(codes).agg(["min", "max"]).to_numpy()
    widths = 1.05 * np.ptp(extent, axis=1) + 1e-6
    offsets = np.cumsum(widths) - widths
    x = megabases + (offsets - extent[:, 0])[codes] if len(names) > 1 else megabases
    y = evidence(tested["p_value"]) * np.sign(tested["score"].to_numpy())
    shown = visible(x, y)
    figure = new_figure(9, 3.5)
    axes = figure.subplots()
    for parity, shade in enumerate([colour(0), colour(5)]):
        points = shown[codes[shown] % 2 == parity]
        axes.plot(x[points], y[points], ".", color=shade, markersize=2.5, rasterized=True)
    caption = "Loci above zero are more methylated in the contrasted class, and those below are less."
    if (called := (tested["q_value"] < q_level).to_numpy()).any():
        for sign in (1, -1):
            axes.axhline(sign * np.abs(y[called]).min(), color=colour(1), linewidth=0.8, linestyle="--")
        caption += f" Beyond the dashed lines, q < {q_level:g}."
    if len(names) > 1:
        axes.set_xticks(offsets + widths / 2, [str(name).removeprefix("chr") for name in names], fontsize=7)
    axes.set(xlabel="chromosome" if len(names) > 1 else f"{names[0]}, Mb", ylabel="signed -log10 p")
    return [Panel("manhattan", "Loci along the genome", caption, figure)]


def region_plots(findings: LayerFindings, regions: pd.DataFrame) -> list[Panel]:
    best = regions[regions["q_value"] < findings.options.q_level].head(_REGIONS_SHOWN)
    annotation, labels = findings.layer.annotation, findings.design.labels
    if best.empty or annotation is None:
        return []
    figure, plots = small_multiples(len(best))
    for axes, region in zip(plots, best.itertuples(), strict=True):
        near = annotation[annotation["pos"].between(region.start - _FLANK, region.end + _FLANK)]
        positions = near.loc[near["chr"] == region.chr, "pos"].sort_values()
        positions = positions[positions.index.isin(findings.layer.values.columns)]
        betas, x = findings.layer.values[positions.index], positions.to_numpy(dtype=float) - region.start
        axes.axvspan(0, region.end - region.start, color=PALE, alpha=0.25, linewidth=0)
        groups = {name: labels == name for name in findings.design.classes}
        title = f"{region.genes[:30]}  q = {region.q_value:.1g}".strip()
        if len(groups) > MOST_CLASSES_SHOWN and "contrast" in best:
            groups = {"the class named": groups[region.contrast], "all others": ~groups[region.contrast]}
            title += f"\n{region.contrast:.30}"
        for position, (name, members) in enumerate(groups.items()):
            lower, median, upper = betas[members].quantile([0.25, 0.5, 0.75]).to_numpy()
            axes.fill_between(x, lower, upper, color=colour(position), alpha=0.2, linewidth=0)
            axes.plot(x, median, ".-", color=colour(position), linewidth=1, label=name)
        axes.set_title(title, fontsize=9)
        axes.set(xlabel=f"bases from {region.chr}:{region.start:,}", ylabel="beta", ylim=(0, 1))
    figure.legend(*plots[0].get_legend_handles_labels(), loc="outside upper center", ncols=6, frameon=False)
    caption = "Each class's median and quartiles at every probe, in and around the best regions (shaded)."
    return [Panel("regions", "Differentially methylated regions", caption, figure)]
