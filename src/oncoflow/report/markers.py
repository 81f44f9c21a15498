"""The leading markers of each view, and how steadily the folds chose them."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.ticker import MaxNLocator

from oncoflow.panels import Panel, colour
from oncoflow.report.drawing import add_legend, short, square_axes
from oncoflow.report.subject import Subject
from oncoflow.report.wording import listed

_MARKERS_SHOWN = 24
_SHARES = {"selection_frequency": "Folds calling it", "importance_frequency": "Folds ranking it high"}


def marker_panels(subject: Subject) -> Iterator[Panel]:
    markers = subject.evaluated.markers
    if markers.empty:
        return
    views = markers.groupby(["layer", "view"], sort=False)
    for (layer, view), own in views:
        yield _leading(
            subject, layer, view, own, max(_MARKERS_SHOWN // views.ngroups, 5, len(subject.classes))
        )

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


def _leading(subject: Subject, layer: str, view: str, markers: pd.DataFrame, most: int) -> Panel:
    """The classes take turns, or the easiest would have every place."""
    classes, unit = subject.classes, _effect_unit(subject.study.layers[layer], markers)
    if subject.is_binary or "contrast" not in markers:
        markers = markers.assign(contrast=classes[1] if subject.is_binary else None)
    turns = markers.groupby("contrast", dropna=False).cumcount().to_numpy()
    top = markers.iloc[np.argsort(turns, kind="stable")[:most]]
    top = top.iloc[
        np.argsort(pd.Index(classes).get_indexer(top["contrast"]) % (len(classes) + 1), kind="stable")
    ]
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
    contrast = f"{classes[1]} minus {classes[0]}" if subject.is_binary else "the named class minus the others"
    caption = f"From the fit on all training samples; markers.csv has this view's {len(markers):,}."
    caption += (
        f" The effect is {contrast}. A high rank is a place in the top tenth by the model's importance."
    )
    if not subject.is_binary and (unmarked := [name for name in classes if name not in set(top["contrast"])]):
        caption += f" No marker of this view differs most in {listed(unmarked)}."
    table = pd.DataFrame(columns).dropna(axis=1, how="all")
    return Panel(f"top_{layer}_{view}", f"Leading markers of {layer}.{view}", caption, table)


def _effect_unit(options: Any, markers: pd.DataFrame) -> str:
    match options.kind:
        case "methylation":
            return "difference in beta"
        case "nmr":
            return "difference in transformed intensity"
        case "table":
            return "log2 fold change" if options.transform == "log" else "difference in the table's units"
    unit = "difference in log level" if options.scale == "log" else "log2 fold change"
    has_isoforms = "isoform_type" in markers and markers["isoform_type"].nunique() > 1
    return f"{unit}; for an isoform, of its share" if has_isoforms else unit
