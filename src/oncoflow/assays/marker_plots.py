"""The plots that differential genes and differential loci share."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from oncoflow.assays.contract import LayerFindings
from oncoflow.panels import MOST_CLASSES_SHOWN, PALE, Panel, colour, new_figure

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_HEAT_MAP_ROWS = 40
_LABELLED = 5


def evidence(p_values: pd.Series) -> np.ndarray:
    """Minus log10 p, finite even where p has underflowed."""
    return -np.log10(np.maximum(p_values.to_numpy(dtype=float), 1e-300))


def visible(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The first point in each cell of a grid finer than a dot, which is all that a plot can show."""
    column, row = (np.rint((axis - axis.min()) / (np.ptp(axis) or 1) * 400) for axis in (x, y))
    return np.unique(column * 401 + row, return_index=True)[1]


def small_multiples(count: int) -> tuple[Figure, list[Axes]]:
    """A figure of this many plots, three to a row."""
    columns, rows = min(count, 3), -(-count // 3)
    figure = new_figure(max(3 * columns, 4.5), 0.3 + 2.5 * rows)
    return figure, [figure.add_subplot(rows, columns, place + 1) for place in range(count)]


def volcano(
    table: pd.DataFrame, findings: LayerFindings, *, effect: str, axis: str, noun: str, q_level: float
) -> list[Panel]:
    """Effect against evidence, from a table that is sorted by p value and has a `name` column."""
    tested = table.dropna(subset="p_value")
    if tested.empty:
        return []
    x, y = tested[effect].to_numpy(), evidence(tested["p_value"])
    called = (tested["q_value"] < q_level).to_numpy()
    shown = visible(x, y)
    figure = new_figure()
    axes = figure.subplots()
    kinds = [("not significant", ~called, PALE), ("lower", called & (x < 0), colour(0))]
    for label, members, shade in [*kinds, ("higher", called & (x > 0), colour(1))]:
        points = shown[members[shown]]
        label = f"{label} ({members.sum():,})"
        axes.plot(x[points], y[points], ".", color=shade, markersize=3, label=label, rasterized=True)
    heights: dict[bool, float] = {}
    for position in np.flatnonzero(called)[:_LABELLED]:
        # Labels on one side step downward, so that they never overlap.
        right = x[position] > 0
        heights[right] = min(y[position], heights.get(right, np.inf) - 0.04 * y.max())
        name = f" {tested['name'].iloc[position]!s:.30} "
        axes.text(x[position], heights[right], name, fontsize=7, ha="right" if right else "left", va="center")
    axes.set(xlabel=axis, ylabel="-log10 p")
    figure.legend(loc="outside upper center", ncols=3, frameon=False, markerscale=3, fontsize=8)
    contrast = findings.design.outcome.contrast(findings.design)
    caption = (
        f"{called.sum():,} of {len(tested):,} {noun} differ at q < {q_level:g} "
        f"({contrast}), on all training samples."
    )
    return [Panel("volcano", f"Differential {noun}", caption, figure)]


def heat_map(findings: LayerFindings, view: str) -> list[Panel]:
    """The view's best markers in every sample, with the samples ordered by class."""
    featurizer, markers = findings.featurizer, findings.featurizer.markers_
    markers, classes = markers[markers["view"] == view], findings.design.classes
    best = markers.head(_HEAT_MAP_ROWS).sort_values("effect")
    if best.empty:
        return []
    if is_many := len(classes) > MOST_CLASSES_SHOWN and "contrast" in markers:
        best = markers.sort_values("p_value", kind="stable").drop_duplicates("contrast")
        best = best.iloc[pd.Index(classes).get_indexer(best["contrast"]).argsort()]
        best = best.assign(name=best["name"].astype(str) + " in " + best["contrast"])
    features = featurizer.transform(featurizer.conform(findings.layer.values), view)[best["marker"]]
    codes = findings.design.labels.cat.codes.to_numpy()
    order = np.lexsort([features.to_numpy() @ np.sign(best["effect"].to_numpy()), codes])
    figure = new_figure(7, 1.3 + 0.125 * len(best))
    strip, axes = figure.subplots(2, sharex=True, height_ratios=[1, len(best)])
    image = axes.imshow(
        features.to_numpy()[order].T, cmap="RdBu_r", vmin=-3, vmax=3, aspect="auto", interpolation="none"
    )
    present, sizes = np.unique(codes, return_counts=True)
    ends = np.cumsum(sizes) - 0.5
    for end in ends[:-1]:
        axes.axvline(end, color="black", linewidth=0.2 if is_many else 1)
    # A small class has no room for its name under its columns.
    bars = strip.barh(0, sizes, left=ends - sizes, color=[colour(code) for code in present])
    strip.set_axis_off()
    if not is_many:
        names = [classes[code] for code in present]
        figure.legend(bars, names, loc="outside upper center", ncols=3, frameon=False)
    axes.set_xticks([])
    axes.set_yticks(range(len(best)), best["name"].astype(str).str.slice(0, 40), fontsize=7)
    figure.colorbar(image, ax=axes, label="SD from the mean", shrink=0.7)
    shown = f"The best of each class's {view}, in the order of the classes"
    caption = (
        f"{shown if is_many else f'The {len(best)} best {view}'}, a column for each sample. They were chosen "
        "on these same samples, so the separation looks better here than it will on new ones."
    )
    return [Panel(f"heat_map_{view}", f"Heat map of {view}", caption, figure)]
