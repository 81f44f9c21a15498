"""Sections of panels, laid out as one HTML page. All text is escaped, and figures are inert images."""

import re
from base64 import b64encode
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from oncoflow.panels import HALF_PAGE, Panel
from oncoflow.report.drawing import figure_svg
from oncoflow.report.wording import cell_text

_MOST_ROWS = 300
_FOLDED_FROM_ROWS = 31
_WIDE_FROM_INCHES = 6.6
# What a line of an A4 page holds in the tables' type. A longer word than this may be broken anywhere.
_PAGE_LETTERS, _LONGEST_WORD = 112, 18
_WITH_INTERVAL = re.compile(r"([-+\d.e]+) (\([-+\d.e]+ to [-+\d.e]+\))")
_NUMBER = re.compile(r"[-+<]? ?[\d.,]+(e[-+]\d+)?%?|n/a|")


@dataclass(frozen=True)
class Section:
    """`anchor` also starts the names of the section's figure files. An empty section is left out."""

    anchor: str
    title: str
    panels: Sequence[Panel] = ()
    paragraphs: Sequence[str] = ()


@dataclass(frozen=True)
class _Column:
    """Each cell is its text, and any interval."""

    header: str
    cells: list[tuple[str, str]]

    @cached_property
    def is_numeric(self) -> bool:
        return all(_NUMBER.fullmatch(text) for text, _ in self.cells)

    @cached_property
    def longest_word(self) -> int:
        texts = [self.header, *(part for cell in self.cells for part in cell)]
        return max((len(word) for text in texts for word in text.split()), default=0)

    @cached_property
    def is_long(self) -> bool:
        """Whether it holds sentences, or a word that may have to be broken."""
        return self.longest_word > _LONGEST_WORD or any(
            len(text) > 2 * _LONGEST_WORD for text, _ in self.cells
        )

    @property
    def least_width(self) -> int:
        """In letters, with the gap to the next column."""
        return (_LONGEST_WORD if self.is_long else self.longest_word) + 1

    @cached_property
    def style(self) -> str:
        """Its classes in report.css."""
        return " ".join(["n"] * self.is_numeric + ["long"] * self.is_long)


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
        return shown | {"table": _table(panel.content) | {"folded": folded}, "size": "wide"}
    # A panel may be named after a class or a gene, which is no safe file name.
    stem = re.sub(r"[^a-z0-9]+", "_", f"{anchor} {panel.name}".lower())[:100].strip("_")
    name = f"{stem}_{len(figures)}" if stem in figures else stem
    figures[name] = figure_svg(panel.content)
    width = panel.content.get_figwidth()
    image = {"name": name, "data": b64encode(figures[name].encode()).decode()}
    size = "wide" if width >= _WIDE_FROM_INCHES else "medium" if width > HALF_PAGE else "half"
    return shown | {"image": image | {"inches": f"{width:.2f}"}, "size": size}


def _table(frame: pd.DataFrame) -> dict[str, Any]:
    if any(frame.index.names) or not pd.api.types.is_integer_dtype(frame.index):
        frame = frame.reset_index(names=[name or "" for name in frame.index.names], allow_duplicates=True)
    columns = [
        _Column(str(name), [_cell(value) for value in column])
        for name, column in frame.head(_MOST_ROWS).items()
    ]
    return {"parts": _page_wide_parts(columns), "shown": min(len(frame), _MOST_ROWS), "length": len(frame)}


def _page_wide_parts(columns: list[_Column]) -> list[list[_Column]]:
    """A table too wide for a page goes on below, with the columns that name its rows repeated."""
    keys = columns[: 2 if len(columns) > 1 and not columns[1].is_numeric else 1]
    parts = [list(keys)]
    for column in columns[len(keys) :]:
        if sum(other.least_width for other in [*parts[-1], column]) > _PAGE_LETTERS:
            parts.append(list(keys))
        parts[-1].append(column)
    return parts


def _cell(value: Any) -> tuple[str, str]:
    """The cell's text, and any interval, which is set smaller."""
    text = cell_text(value)
    parts = _WITH_INTERVAL.fullmatch(text)
    return (parts[1], parts[2]) if parts else (text, "")
