"""Sections of panels, laid out as one HTML page. All text is escaped, and figures are inert images."""

import re
from base64 import b64encode
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from oncoflow.panels import Panel
from oncoflow.report.drawing import figure_svg
from oncoflow.report.wording import cell_text

_MOST_ROWS = 300
_FOLDED_FROM_ROWS = 31
_WIDE_FROM_INCHES = 6.6
_WITH_INTERVAL = re.compile(r"([-+\d.e]+) (\([-+\d.e]+ to [-+\d.e]+\))")
_NUMBER = re.compile(r"[-+<]? ?[\d.,]+(e[-+]\d+)?%?|n/a|")


@dataclass(frozen=True)
class Section:
    """`anchor` also starts the names of the section's figure files. An empty section is left out."""

    anchor: str
    title: str
    panels: Sequence[Panel] = ()
    paragraphs: Sequence[str] = ()


def render(sections: Iterable[Section], **front: Any) -> tuple[str, dict[str, str]]:
    """The page, and each figure's SVG by file stem. `front` fills the template's verdict and audit."""
    figures: dict[str, str] = {}
    laid_out = [
        {**vars(section), "panels": [_laid_out(panel, section.anchor, figures) for panel in section.panels]}
        for section in sections
        if section.panels or section.paragraphs or section.anchor == "audit"
    ]
    environment = Environment(
        loader=PackageLoader(__package__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template("report.html").render(sections=laid_out, **front), figures


def _laid_out(panel: Panel, anchor: str, figures: dict[str, str]) -> dict[str, Any]:
    shown = {"title": panel.title, "caption": panel.caption}
    if isinstance(panel.content, pd.DataFrame):
        folded = len(panel.content) >= _FOLDED_FROM_ROWS and anchor != "leaderboard"
        return shown | {"table": _table(panel.content) | {"folded": folded}, "wide": True}
    # A panel may be named after a class or a gene, which is no safe file name.
    stem = re.sub(r"[^a-z0-9]+", "_", f"{anchor} {panel.name}".lower())[:100].strip("_")
    name = f"{stem}_{len(figures)}" if stem in figures else stem
    figures[name] = figure_svg(panel.content)
    width = panel.content.get_figwidth()
    image = {"name": name, "data": b64encode(figures[name].encode()).decode(), "pixels": round(width * 100)}
    return shown | {"image": image, "wide": width >= _WIDE_FROM_INCHES}


def _table(frame: pd.DataFrame) -> dict[str, Any]:
    if any(frame.index.names) or not pd.api.types.is_integer_dtype(frame.index):
        frame = frame.reset_index(names=[name or "" for name in frame.index.names], allow_duplicates=True)
    columns = [[_cell(value) for value in column] for _, column in frame.head(_MOST_ROWS).items()]
    return {
        "header": [str(name) for name in frame.columns],
        "numeric": [all(_NUMBER.fullmatch(text) for text, _ in column) for column in columns],
        "rows": list(zip(*columns, strict=True)),
        "length": len(frame),
    }


def _cell(value: Any) -> tuple[str, str]:
    """The cell's text, and any interval, which is set smaller."""
    text = cell_text(value)
    parts = _WITH_INTERVAL.fullmatch(text)
    return (parts[1], parts[2]) if parts else (text, "")
