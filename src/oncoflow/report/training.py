"""What went into the models: the layers at a glance, the tuning, and the markers."""

import json
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from sklearn.utils.extmath import randomized_svd

from oncoflow.audit.sketch import sketch_of
from oncoflow.errors import counted
from oncoflow.evaluation.folds import FINAL
from oncoflow.evaluation.subgroups import levels_of
from oncoflow.panels import GREY, Panel, colour, new_figure
from oncoflow.report.drawing import add_legend, short, short_names, square_axes
from oncoflow.report.subject import Subject
from oncoflow.report.wording import cell_text

_MOST_BATCHES = 15
_MOST_FOLDS = 20
_MARKERS_SHOWN = 24
_MARKER_HEADINGS = {
    "layer": "Layer",
    "view": "View",
    "marker": "Marker",
    "name": "Name",
    "contrast": "Class",
    "effect": "Effect",
    "q_value": "q",
    "selection_frequency": "Folds calling it",
    "importance": "Importance",
    "importance_frequency": "Folds ranking it high",
}


def pca_plots(subject: Subject) -> Iterator[Panel]:
    cohort = subject.cohort
    for name, layer in cohort.layers.items():
        ranks = sketch_of(layer.values).ranks
        if min(ranks.shape) < 2:
            continue
        left, singular, _ = randomized_svd(ranks, 2, random_state=0)
        # Rounded, so that the file does not depend on the last bits of the linear algebra.
        points, shares = (left * singular).round(3), singular**2 / (ranks**2).sum()
        groupings = {"Class": cohort.design.labels}
        if cohort.batches is not None:
            groupings["Batch"] = levels_of(cohort.batches.astype(str), bins=0, most=_MOST_BATCHES)
        figure = new_figure(5.3 * len(groupings), 3.8)
        grid = figure.subplots(1, len(groupings), squeeze=False)[0]
        for axes, (title, groups) in zip(grid, groupings.items(), strict=True):
            _scatter(axes, points, groups.loc[layer.values.index])
            axes.set(xlabel=f"PC1, {shares[0]:.0%}", ylabel=f"PC2, {shares[1]:.0%}")
            add_legend(axes, "outside", title)
        caption = (
            f"From the ranks of {counted(ranks.shape[1], 'feature')}, chosen without regard to the labels."
        )
        yield Panel(f"pca_{name}", f"Principal components of {name}", caption, figure)


def tuning_panels(subject: Subject) -> Iterator[Panel]:
    trials = subject.results.trials
    searches = {}
    for model in subject.models:
        view = str(subject.best_view(model))
        own = trials[(trials["model"] == model) & (trials["view"] == view)]
        if len(own):
            searches[f"{model} on {view}"] = own
    if not searches:
        return
    rows, columns = -(-len(searches) // 4), min(len(searches), 4)
    figure = new_figure(max(2.7 * columns, 4), 2.4 * rows)
    for number, (title, own) in enumerate(searches.items(), 1):
        _draw_search(figure.add_subplot(rows, columns, number, title=short(title, 32)), own)
    caption = (
        "The least inner-fold log loss so far: grey for each outer fold, blue for the final model, whose "
    )
    caption += "trials are dots, or crosses where pruned."
    yield Panel("history", "Tuning history", caption, figure)

    final = trials[trials["fold"] == FINAL]
    table = pd.DataFrame(
        [_search_summary(model, view, own) for (model, view), own in final.groupby(["model", "view"])]
    )
    yield Panel(
        "parameters", "Parameters of the final models", "Parameters not named keep their defaults.", table
    )


def marker_panels(subject: Subject) -> Iterator[Panel]:
    markers = subject.results.markers
    if markers.empty:
        return
    views = markers.groupby(["layer", "view"], sort=False)
    each = max(_MARKERS_SHOWN // views.ngroups, 5)
    top = pd.concat([own.head(each) for _, own in views], ignore_index=True)
    table = top[[column for column in _MARKER_HEADINGS if column in top]].dropna(axis=1, how="all")
    for share in table.columns.intersection(["selection_frequency", "importance_frequency"]):
        table[share] = table[share].map("{:.0%}".format, na_action="ignore")
    if (top["name"] == top["marker"]).all():
        table = table.drop(columns="name")
    caption = (
        f"Each view's first markers, from the fit on all training samples. markers.csv has {len(markers):,}."
    )
    caption += " A high rank is a place in the top tenth by the model's importance."
    yield Panel("top", "Leading markers", caption, table.rename(columns=_MARKER_HEADINGS))

    figure, axes = square_axes("Share of outer folds", "Markers called at least that often")
    shares = np.linspace(0.01, 1, 100)
    for number, ((layer, view), own) in enumerate(views):
        counts = (own["selection_frequency"].to_numpy() >= shares[:, None] - 1e-9).sum(axis=1)
        axes.step(shares, counts, color=colour(number), label=f"{short(f'{layer}.{view}')}: {counts[-1]:,}")
    axes.set_ylim(0, 1.05 * max(axes.dataLim.ymax, 1))
    axes.yaxis.set_major_locator(MaxNLocator(6, integer=True))
    add_legend(axes, "best", "Called in every fold")
    caption = (
        "Among the markers of the final fit. The flatter a line, the more the folds agree. A marker that "
    )
    caption += "few folds find is a weak lead."
    yield Panel("stability", "Stability across folds", caption, figure)


def _scatter(axes: Axes, points: np.ndarray, groups: pd.Series) -> None:
    size = float(np.clip(8000 / len(points), 5, 22))
    names = short_names(groups.cat.categories, 18)
    for number, level in enumerate(groups.cat.categories):
        members = (groups == level).to_numpy()
        style: dict[str, Any] = {
            "color": colour(number),
            "marker": "o^sD"[number // 8 % 4],
            "alpha": 0.75,
            "linewidths": 0,
        }
        axes.scatter(points[members, 0], points[members, 1], s=size, label=names[number], **style)


def _draw_search(axes: Axes, trials: pd.DataFrame) -> None:
    for number, ((_, fold), own) in enumerate(trials.groupby(["repeat", "fold"])):
        complete = own["state"] == "complete"
        best = own["loss"].where(complete).cummin().ffill()
        if fold == FINAL:
            axes.step(own["trial"] + 1, best, where="post", color=colour(0), zorder=3)
            for rows, marker in ((complete, "o"), (~complete, "x")):
                axes.plot(own["trial"][rows] + 1, own["loss"][rows], marker, color=colour(0), markersize=3.5)
        elif number < _MOST_FOLDS:
            axes.step(own["trial"] + 1, best, where="post", color=GREY, linewidth=0.8)
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    axes.set(xlabel="Trial", ylabel="Log loss")


def _search_summary(model: str, view: str, trials: pd.DataFrame) -> dict[str, object]:
    complete = trials[trials["state"] == "complete"]
    best = complete.iloc[complete["loss"].argmin()]
    tried: dict[str, list] = {}
    for parameters in map(json.loads, trials["parameters"]):
        for name, value in parameters.items():
            tried.setdefault(name, []).append(value)
    return {
        "Model": model,
        "View": view,
        "Trials": len(trials),
        "Pruned": len(trials) - len(complete),
        "Log loss": f"{best['loss']:.3f}",
        "Chosen": ", ".join(
            f"{key} = {cell_text(value)}" for key, value in json.loads(best["parameters"]).items()
        )
        or "the defaults",
        "Tried": "; ".join(f"{name}: {_span(values)}" for name, values in tried.items()),
    }


def _span(values: list) -> str:
    if all(type(value) in (int, float) for value in values) and len(set(values)) > 2:
        return f"{cell_text(min(values))} to {cell_text(max(values))}"
    return ", ".join(sorted({cell_text(value) or "none" for value in values}))
