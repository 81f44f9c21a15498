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
from oncoflow.panels import HALF_PAGE, MOST_CLASSES_SHOWN, PALE, Panel, colour, new_figure
from oncoflow.report.drawing import NAME_LENGTH, add_legend, short, short_names
from oncoflow.report.subject import Subject
from oncoflow.report.wording import cell_text
from oncoflow.statistics.folds import FINAL
from oncoflow.statistics.subgroups import levels_of

_MOST_BATCHES = 15
_MOST_FOLDS = 20
_SEARCHES_IN_A_ROW = 3


def pca_plots(subject: Subject) -> Iterator[Panel]:
    cohort = subject.cohort
    for name, layer in cohort.layers.items():
        ranks = sketch_of(layer.values).ranks
        if min(ranks.shape) < 2:
            continue
        left, singular, _ = randomized_svd(ranks, 2, random_state=0)
        # Rounded, so that the file does not depend on the last bits of the linear algebra.
        points, shares = (left * singular).round(3), singular**2 / (ranks**2).sum()
        groupings = {"class": cohort.design.labels}
        if cohort.batches is not None:
            groupings["batch"] = levels_of(cohort.batches.astype(str), bins=0, most=_MOST_BATCHES)
        caption = (
            f"From the ranks of {counted(ranks.shape[1], 'feature')}, chosen without regard to the labels."
        )
        for by, groups in groupings.items():
            figure = new_figure(HALF_PAGE, 3.2)
            axes = figure.add_subplot(xlabel=f"PC1, {shares[0]:.0%}", ylabel=f"PC2, {shares[1]:.0%}")
            _scatter(axes, points, groups.loc[layer.values.index])
            if by == "class" and groups.nunique() > MOST_CLASSES_SHOWN:
                note = " The classes are too many to name, and several share each colour."
            else:
                note = ""
                add_legend(axes, "below")
            stem = f"pca_{name}" if by == "class" else f"pca_{name}_by_{by}"
            yield Panel(stem, f"Principal components of {name}, by {by}", caption + note, figure)


def tuning_panels(subject: Subject) -> Iterator[Panel]:
    trials = subject.training.trials
    loss, searches = subject.outcome.chapters.loss, {}
    for model in subject.models:
        view = str(subject.best_view(model))
        own = trials[(trials["model"] == model) & (trials["view"] == view)]
        if len(own):
            searches[model, view] = own
    if not searches:
        return
    rows, columns = -(-len(searches) // _SEARCHES_IN_A_ROW), min(len(searches), _SEARCHES_IN_A_ROW)
    figure = new_figure(max(2.7 * columns, HALF_PAGE), 2.1 * rows)
    for number, ((model, view), own) in enumerate(searches.items(), 1):
        axes = figure.add_subplot(
            rows, columns, number, title=f"{model}\non {short(view, 22)}", ylabel=loss.capitalize()
        )
        _draw_search(axes, own, subject.colour_of(model))
    caption = (
        f"The least inner-fold {loss} so far: grey for each outer fold, coloured for the final model, whose "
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


def _scatter(axes: Axes, points: np.ndarray, groups: pd.Series) -> None:
    size = float(np.clip(8000 / len(points), 5, 22))
    names = short_names(groups.cat.categories, NAME_LENGTH)
    for number, level in enumerate(groups.cat.categories):
        members = (groups == level).to_numpy()
        style: dict[str, Any] = {
            "color": colour(number),
            "marker": "o^sD"[number // 8 % 4],
            "alpha": 0.75,
            "linewidths": 0,
        }
        axes.scatter(points[members, 0], points[members, 1], s=size, label=names[number], **style)


def _draw_search(axes: Axes, trials: pd.DataFrame, shade: str) -> None:
    for number, ((_, fold), own) in enumerate(trials.groupby(["repeat", "fold"])):
        complete, pruned = own["state"] == "complete", own["state"] == "pruned"
        best = own["loss"].where(complete).cummin().ffill()
        if fold == FINAL:
            axes.step(own["trial"] + 1, best, where="post", color=shade, zorder=3)
            for rows, marker in ((~pruned, "o"), (pruned, "x")):
                axes.plot(own["trial"][rows] + 1, own["loss"][rows], marker, color=shade, markersize=3.5)
        elif number < _MOST_FOLDS:
            axes.step(own["trial"] + 1, best, where="post", color=PALE, linewidth=0.8)
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    axes.set(xlabel="Trial")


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
        "Pruned": int((trials["state"] == "pruned").sum()),
        "Loss": f"{best['loss']:.3f}",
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
