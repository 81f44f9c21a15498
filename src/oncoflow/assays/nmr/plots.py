"""The NMR layer's panels: class-mean spectra coloured by importance, and the metabolite table."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import LinearSegmentedColormap, Normalize
from matplotlib.figure import Figure

from oncoflow.assays.contract import LayerFindings
from oncoflow.assays.marker_plots import evidence
from oncoflow.assays.nmr.axis import Axis
from oncoflow.panels import GREY, Panel, colour, new_figure

_SHOWN = 15
_HEAT = LinearSegmentedColormap.from_list("importance", ["#b8c0cc", "#f2b134", "#d1361b", "#4a0c3b"])


def panels(findings: LayerFindings, metabolites: pd.DataFrame) -> list[Panel]:
    has_model = bool(findings.markers["importance"].notna().any())
    basis = "the importance that the best model gives them" if has_model else "their univariate test"
    shown = metabolites.head(_SHOWN).drop(columns="score").dropna(axis="columns", how="all")
    faults = _faults(findings)
    if findings.featurizer.buckets() is None:
        caption = f"The leading metabolites, by {basis}. metabolites.csv has all of them."
        return [Panel("metabolites", "Metabolites", caption, shown.drop(columns="assignment")), *faults]
    table_caption = (
        f"Candidates from a table of chemical shifts, not identifications, ranked by {basis} and by the "
        "agreement of their signals. 'ambiguous' means that the metabolites under 'overlaps' could explain "
        "the same change. metabolites.csv has all of them."
    )
    spectra_caption = (
        "Above, each class's mean after dilution is corrected, on a square-root scale. Below, the class "
        f"difference of the buckets, coloured by {basis}; a question mark follows a name that is ambiguous "
        f"or not significant. {_referencing_note(findings)}"
    )
    figure = _spectra(findings, metabolites.head(_SHOWN), has_model)
    return [
        Panel("spectra", "Class-mean spectra", spectra_caption, figure),
        Panel("metabolites", "Candidate metabolites", table_caption, shown),
        *faults,
    ]


def _faults(findings: LayerFindings) -> list[Panel]:
    problems = findings.featurizer.problems(findings.featurizer.conform(findings.layer.values))
    table = problems[problems != ""].rename_axis("sample").reset_index(name="problem")
    caption = (
        f"{len(table)} of {len(problems)} training samples would be refused if they came as new ones. They "
        "were used all the same: look at them, and take them out of the sample sheet if they are faulty."
    )
    return [Panel("faults", "Samples to check", caption, table.head(50))] if len(table) else []


def _referencing_note(findings: LayerFindings) -> str:
    bucketer = findings.featurizer.bucketer_
    if not bucketer.referenced_:
        return (
            "These data were not referenced (they are binned, show no landmark of the chosen biofluid, or "
            "referencing is off), so check the ppm axis before trusting a name."
        )
    offsets = bucketer.offsets(findings.featurizer.conform(findings.layer.values).to_numpy(dtype=float))
    return (
        f"Referencing moved the spectra by {-np.nanmax(offsets):+.3f} to {-np.nanmin(offsets):+.3f} ppm; "
        f"{np.isnan(offsets).sum()} could not be placed and stayed where they were."
    )


def _spectra(findings: LayerFindings, metabolites: pd.DataFrame, has_model: bool) -> Figure:
    featurizer = findings.featurizer
    buckets = featurizer.buckets()
    levels = featurizer.levels(featurizer.conform(findings.layer.values))
    markers = findings.markers.set_index("marker").reindex(featurizer.names_)
    heat = markers["importance"] if has_model else evidence(markers["p_value"])
    heat, effects = np.nan_to_num(heat), markers["effect"].fillna(0).to_numpy()
    scale = Normalize(0, max(np.quantile(heat, 0.995), heat.max() / 4, 1e-12))

    figure = new_figure(11, 7)
    means_plot, effects_plot = figure.subplots(2, sharex=True, height_ratios=[2, 3])
    gaps = np.flatnonzero(buckets.low[1:] - buckets.high[:-1] > buckets.step / 2) + 1
    ppm = np.insert(buckets.centres, gaps, np.nan)
    for position, (name, mean) in enumerate(
        levels.groupby(findings.design.labels, observed=False).mean().iterrows()
    ):
        heights = np.insert((np.sign(mean) * np.sqrt(mean.abs())).to_numpy(), gaps, np.nan)
        means_plot.plot(ppm, heights, color=colour(position), linewidth=0.8, label=f" {name}")
    means_plot.legend(frameon=False, loc="upper left", ncols=2)
    floor, ceiling = means_plot.get_ylim()
    ribbon = _stems(buckets, floor - 0.07 * (ceiling - floor), np.full(len(heat), floor), heat, scale)
    means_plot.add_collection(ribbon)
    means_plot.autoscale_view()
    means_plot.set(ylabel="Mean intensity", yticks=[])

    effects_plot.add_collection(stems := _stems(buckets, 0, effects, heat, scale))
    effects_plot.axhline(0, color=GREY, linewidth=0.5)
    classes = findings.design.classes
    contrast = (
        f"{classes[1]} minus {classes[0]}" if len(classes) == 2 else "Most distinct class minus the rest"
    )
    reach = max(np.abs(effects).max(), 1e-12)
    effects_plot.set(xlabel="Chemical shift, ppm", ylabel=contrast, ylim=(-1.1 * reach, 2.3 * reach))
    effects_plot.set_xlim(buckets.high[-1], buckets.low[0])
    effects_plot.set_yticks([tick for tick in effects_plot.get_yticks() if abs(tick) <= 1.05 * reach])
    figure.colorbar(stems, ax=effects_plot, label="Importance" if has_model else "-log10 p", pad=0.01)
    places = metabolites["ppm"].to_numpy(dtype=float) + featurizer.bucketer_.table_offset_
    _label(effects_plot, metabolites.assign(ppm=places), buckets, effects, reach)
    for plot in (means_plot, effects_plot):
        plot.spines[["top", "right"]].set_visible(False)
    return figure


def _stems(
    buckets: Axis, base: float, tips: np.ndarray, heat: np.ndarray, scale: Normalize
) -> LineCollection:
    """A line for each bucket, the most important ones on top."""
    order = np.argsort(heat, kind="stable")
    lines = [[(buckets.centres[bucket], base), (buckets.centres[bucket], tips[bucket])] for bucket in order]
    return LineCollection(lines, array=heat[order], cmap=_HEAT, norm=scale, linewidths=1.1)


def _label(plot: Axes, metabolites: pd.DataFrame, buckets: Axis, effects: np.ndarray, reach: float) -> None:
    """Upright names in a row above the plot, pushed apart, each tied to its bucket."""
    metabolites = metabolites.sort_values("ppm")
    room = (buckets.high[-1] - buckets.low[0]) / 55
    steps = np.arange(len(metabolites)) * room
    slack = metabolites["ppm"].to_numpy() - steps
    places = steps + (np.maximum.accumulate(slack) + np.minimum.accumulate(slack[::-1])[::-1]) / 2
    for place, row in zip(places, metabolites.itertuples(), strict=True):
        bucket = np.abs(buckets.centres - row.ppm).argmin()
        name = row.metabolite if len(row.metabolite) <= 22 else row.metabolite[:21] + "…"
        doubt = "?" if row.assignment in ("ambiguous", "not significant") else ""
        heights = np.array([max(effects[bucket] / reach, 0) + 0.02, 1.04, 1.2]) * reach
        plot.plot([row.ppm, row.ppm, place], heights, color="#666666", linewidth=0.4, linestyle=":")
        plot.text(place, 1.23 * reach, name + doubt, rotation=90, ha="center", va="bottom", fontsize=8)
