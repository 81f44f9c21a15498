"""The report's section on a panel of markers, and its sentences in the verdict and the methods."""

from collections.abc import Iterator

import pandas as pd
from matplotlib.ticker import MaxNLocator

from oncoflow.config.panel import PANEL, PanelSettings
from oncoflow.errors import counted
from oncoflow.models.panel import panel_model
from oncoflow.panels import GREY, Panel, colour, new_figure
from oncoflow.report.drawing import add_legend, short
from oncoflow.report.page import Section
from oncoflow.report.subject import Subject
from oncoflow.report.wording import bounded, bounded_column, listed
from oncoflow.statistics.comparisons import summed_gain
from oncoflow.statistics.held_out import Candidate


def panel_verdict(subject: Subject) -> Iterator[str]:
    roles = subject.evaluated.panel["role"].value_counts()
    references = f" and {counted(roles['reference'], 'reference')}" if "reference" in roles else ""
    nested = "" if subject.preselected else ", with its markers picked anew in every fold"
    yield (
        f"The panel of {counted(roles['marker'], 'marker')}{references} has a cross-validated "
        f"{subject.outcome.chapters.metric_name(subject)} of "
        f"{bounded_column(subject.board.iloc[0], subject.metric)}{nested}."
    )
    full = _best_full(subject)
    gap = summed_gain([subject.validated[subject.winner]], [subject.validated[full]], subject.metric)
    yield (
        f"The best full model, {subject.name_of(full)}, has {subject.board[subject.metric][full]:.3f}; "
        f"the panel differs from it by {bounded(*gap[:3], sign='+')}."
    )


def panel_methods(subject: Subject, settings: PanelSettings) -> Iterator[str]:
    size = (subject.evaluated.panel["role"] == "marker").sum()
    yield f"A panel of {counted(size, 'marker')} was picked from {listed(subject.study.panel_layers())}"
    yield "by forward selection for a ridge regression on preconditioned outcomes, passing over markers that"
    yield "were faint or that repeated an earlier one. Levels were clipped at two standard deviations and"
    yield f"combined by {panel_model(subject.cohort.design.kind).description}."
    if (subject.evaluated.panel["role"] == "reference").any():
        yield "Amounts were divided by the geometric mean of the references that best followed sample depth."
    for names, fate in ((settings.require, "required"), (settings.forbid, "excluded")):
        if names:
            yield f"We {fate} {listed(names)}."
    if not subject.preselected:
        yield "These steps were repeated in every outer and inner fold."


def panel_section(subject: Subject, settings: PanelSettings) -> Section:
    table = subject.evaluated.panel
    model, decision = (
        panel_model(subject.cohort.design.kind),
        subject.evaluated.pipelines[subject.winner].decision,
    )
    paragraphs = [*_formula(table), model.link]
    paragraphs += [f"{name} = {value:.5g}" for name, value in model.constants(decision).items()]
    for threshold in table["threshold"].dropna():
        paragraphs.append(
            f"A sample is called {table['class'].iloc[-1]} from a probability of {threshold:.4f}."
        )
    paragraphs.append("panel.csv has every digit, and panel.xlsx works the formula out for typed values.")
    return Section(PANEL, "Panel", [_curve(subject, settings.size), _markers(table)], paragraphs)


def _best_full(subject: Subject) -> Candidate:
    return list(subject.validated)[1]


def _curve(subject: Subject, size: int) -> Panel:
    curve, metric, full = subject.evaluated.panel_curve, subject.metric, _best_full(subject)
    figure = new_figure(5.5, 3.2)
    axes = figure.add_subplot(xlabel="Markers in the panel", ylabel=subject.metric_name)
    band = curve[f"{metric}_low"], curve[f"{metric}_high"]
    axes.fill_between(curve["size"], *band, color=colour(0), alpha=0.15, linewidth=0)
    axes.plot(curve["size"], curve[metric], ".-", color=colour(0), label=PANEL)
    label = f"{short(subject.name_of(full))}, the best full model"
    axes.axhline(subject.board[metric][full], color="black", linestyle="--", label=label)
    axes.axvline(size, color=GREY, linestyle=":")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    add_legend(axes, "lower right")
    caption = (
        "Out-of-fold, with a 95% band. The dotted line is this panel. Take a size where the curve levels "
        "off: its highest point owes something to luck."
    )
    return Panel("sizes", f"{subject.metric_name} against the size of the panel", caption, figure)


def _markers(table: pd.DataFrame) -> Panel:
    table = table[table["role"] != "intercept"].reset_index(drop=True)
    columns = {
        "Marker": table["marker"],
        "Layer": table["layer"],
        "Name": table["name"].where(table["name"] != table["marker"]),
        "Role": table["role"],
        "Difference": table["effect"],
        "Low": table["low"],
        "High": table["high"],
        "Folds picking it": table["stability"].map("{:.0%}".format, na_action="ignore"),
        "Substitutes": table["substitutes"],
    }
    caption = (
        "In the order of picking. The difference is in the marker's level. Few folds pick a marker that is "
        "weak or has close substitutes. To use a substitute, require it, forbid the marker, and run again."
    )
    return Panel("markers", "The panel's markers", caption, pd.DataFrame(columns).dropna(axis=1, how="all"))


def _formula(table: pd.DataFrame) -> Iterator[str]:
    markers, intercept = table[table["role"] == "marker"], table.iloc[-1]
    several = markers["layer"].nunique() > 1
    names = markers["layer"] + "." + markers["marker"] if several else markers["marker"]
    for score, column in score_columns(table).items():
        terms = [
            f"{'-' if weight < 0 else '+'} {abs(weight):.5g} \N{MULTIPLICATION SIGN} [{name}]"
            for weight, name in zip(markers[column], names, strict=True)
        ]
        yield f"Score for {score} = {intercept[column]:.5g} {' '.join(terms)}"
    for layer, rows in table.groupby("layer"):
        references, unit = rows[rows["role"] == "reference"], rows["unit"].iloc[0]
        amount = "count" if unit.startswith("log2(") else unit
        offsets = rows["offset"].dropna().unique()
        if len(offsets):
            offset = f"{offsets[0]:g}" if len(offsets) == 1 else "its offset in panel.csv"
            amount = f"log2({amount}{' / depth' * bool(len(references))} + {offset})"
        yield f"In {layer}, [marker] is the marker's {amount}, kept between the low and high values below."
        if len(references):
            ratios = [f"{row.marker} / {row.usual:.5g}" for row in references.itertuples()]
            yield f"The depth is the geometric mean of {listed(ratios)}."


def score_columns(table: pd.DataFrame) -> dict[str, str]:
    """The column of panel.csv that holds each score's weights."""
    each = {name.removeprefix("weight_"): name for name in table.columns if name.startswith("weight_")}
    return each or {table["class"].iloc[-1]: "weight"}
