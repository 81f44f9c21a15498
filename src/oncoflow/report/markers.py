"""The leading markers of each view, and how steadily the folds chose them."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.ticker import MaxNLocator

from oncoflow.panels import MOST_CLASSES_SHOWN, Panel, colour, new_figure
from oncoflow.report.drawing import NAME_LENGTH, add_legend, short, short_names, square_axes
from oncoflow.report.subject import Subject
from oncoflow.report.wording import listed

_MARKERS_SHOWN, _MARKERS_DRAWN = 24, 8
_SHARES = {"selection_frequency": "Folds calling it", "importance_frequency": "Folds ranking it high"}


def marker_panels(subject: Subject) -> Iterator[Panel]:
    markers = subject.evaluated.markers
    if markers.empty:
        return
    views = markers.groupby(["layer", "view"], sort=False)
    for (layer, view), own in views:
        top = _in_turns(subject, own, max(_MARKERS_SHOWN // views.ngroups, 5, len(subject.classes)))
        yield _leading(subject, layer, view, top, len(own))
        if not subject.study.layers[layer].as_it_stands:
            yield _by_class(subject, layer, view, _in_turns(subject, own, _MARKERS_DRAWN))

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


def _in_turns(subject: Subject, markers: pd.DataFrame, most: int) -> pd.DataFrame:
    """The classes take turns, or the easiest would have every place."""
    classes = subject.classes
    if subject.is_binary or "contrast" not in markers:
        markers = markers.assign(contrast=classes[1] if subject.is_binary else None)
    turns = markers.groupby("contrast", dropna=False).cumcount().to_numpy()
    top = markers.iloc[np.argsort(turns, kind="stable")[:most]]
    return top.iloc[
        np.argsort(pd.Index(classes).get_indexer(top["contrast"]) % (len(classes) + 1), kind="stable")
    ]


def _leading(subject: Subject, layer: str, view: str, top: pd.DataFrame, count: int) -> Panel:
    classes, unit = subject.classes, _effect_unit(subject.study.layers[layer], top)
    sides = np.sign(top["effect"]).map({1: "higher", -1: "lower"})
    columns = {
        "Marker": top["marker"],
        "Name": top["name"].where((top["name"] != top["marker"]).any() & top["name"].notna()),
        "Direction": sides + " in " + top["contrast"],
        f"Effect ({unit})": top["effect"].map("{:+.3g}".format, na_action="ignore"),
        "Fold change": top.get("fold_change"),
        "q": top["q_value"],
        "Importance": top["importance"],
        **{title: top[name].map("{:.0%}".format, na_action="ignore") for name, title in _SHARES.items()},
    }
    contrast = subject.outcome.contrast(subject.cohort.design)
    caption = f"From the fit on all training samples; markers.csv has this view's {count:,}."
    caption += (
        f" The effect sets {contrast}. A high rank is a place in the top tenth by the model's importance."
    )
    unmarked = [name for name in classes if name not in set(top["contrast"])]
    if "chosen_for" in top and top["chosen_for"].notna().any():
        caption += " Every class chose an equal share of them, to part it from the classes nearest to it."
    elif unmarked and not subject.is_binary:
        caption += f" No marker of this view differs most in {listed(unmarked)}."
    table = pd.DataFrame(columns).dropna(axis=1, how="all")
    return Panel(f"top_{layer}_{view}", f"Leading markers of {layer}.{view}", caption, table)


def _by_class(subject: Subject, layer: str, view: str, top: pd.DataFrame) -> Panel:
    (found,) = [found for found in subject.evaluated.layers if found.name == layer]
    values = found.layer.values
    features = found.featurizer.features(values, [view])[view][top["marker"]]
    # A gap was filled with the mean, which is no measurement.
    features = features.mask(values.filter(features.columns).isna().reindex_like(features).eq(True))
    features /= features.std().replace(0, 1)
    groups = [own for _, own in features.groupby(found.design.labels, observed=False)]
    names, markers = short_names(subject.classes, NAME_LENGTH), top["name"].fillna(top["marker"])
    if len(names) > MOST_CLASSES_SHOWN and top["contrast"].notna().all():
        is_own = found.design.labels.to_numpy(object)[:, None] == top["contrast"].to_numpy()
        groups, names = [features.where(is_own), features.mask(is_own)], ["the class named", "all others"]
        markers = markers + " in " + top["contrast"]
    step = 0.8 / len(names)
    figure = new_figure(6, 0.8 + len(top) * min(0.12 + 0.1 * len(names), 1))
    axes = figure.add_subplot(xlabel="SD from the mean", ylim=(len(top) - 0.5, -0.5))
    for number, own in enumerate(groups):
        rows = np.arange(len(top)) + (number + 0.5) * step - 0.4
        lowest, lower, median, upper, highest = own.quantile([0, 0.25, 0.5, 0.75, 1]).to_numpy().round(3)
        for ends, width, label in (((lowest, highest), 0.8, None), ((lower, upper), 5, names[number])):
            # One broken line is far fewer bytes than a box for each marker.
            x = np.column_stack([*ends, np.full(len(top), np.nan)]).ravel()
            axes.plot(x, rows.repeat(3), color=colour(number), lw=width, solid_capstyle="butt", label=label)
        axes.plot(median, rows, "|", color="black", markersize=5)
    axes.set_yticks(range(len(top)), [short(name, NAME_LENGTH) for name in markers])
    add_legend(axes, "below")
    caption = (
        "The median, quartiles and range of each class, as the models see them. The markers were chosen on "
        "these same samples, so the classes will lie closer in new ones."
    )
    return Panel(f"by_class_{layer}_{view}", f"Leading markers of {layer}.{view}, by class", caption, figure)


def _effect_unit(options: Any, markers: pd.DataFrame) -> str:
    match options.kind:
        case "methylation":
            return "difference in beta"
        case "clinical":
            return "difference in the column's units, in rank, or in a level's share"
        case "nmr":
            return "difference in transformed intensity"
        case "table":
            return "log2 fold change" if options.transform == "log" else "difference in the table's units"
    unit = "difference in log level" if options.scale == "log" else "log2 fold change"
    has_isoforms = "isoform_type" in markers and markers["isoform_type"].nunique() > 1
    return f"{unit}; for an isoform, of its share" if has_isoforms else unit
