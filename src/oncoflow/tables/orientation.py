"""Which way round a matrix lies, and which column holds its ids. Its shape is never asked."""

import re
from collections.abc import Callable, Collection, Sequence
from typing import Literal

import numpy as np

from oncoflow.errors import InputError
from oncoflow.notices import notify
from oncoflow.tables import vocabulary
from oncoflow.tables.grid import Grid
from oncoflow.tables.sample_ids import loosely
from oncoflow.tables.spelling import is_word

Axis = Literal["rows", "columns"]

_MOST_CANDIDATES = 40
# More rows than any cohort has samples: further ones say nothing new about an axis.
_MOST_LABELS = 20_000


def id_candidates(
    header: Sequence[str], preview: Sequence[Sequence[str]], known: Collection[str]
) -> list[int]:
    """The columns that could hold ids or names, judged from the first rows. They lie near either edge."""
    known, width = set(known), len(header)
    edges = [at for at in range(width) if at < _MOST_CANDIDATES or at >= width - _MOST_CANDIDATES]

    def could(at: int) -> bool:
        cells = [row[at] for row in preview[:50] if at < len(row)]
        if at == 0 or vocabulary.heads_features(header[at]) or vocabulary.describes_samples(header[at]):
            return True
        return header[at] not in known and (
            2 * sum(map(is_word, cells)) > len(cells) or not known.isdisjoint(cells)
        )

    return list(filter(could, edges))


def orient(
    grid: Grid, known: Collection[str], *, stated: Axis | None, usually: Axis, name: str
) -> tuple[Axis, int]:
    """The axis of the samples, and the column that holds the ids of the rows."""
    columns = {at: grid.column(at) for at in grid.verbatim}
    columns = {at: labels for at, labels in columns.items() if any(labels)} or {0: columns[0]}
    exact, loose = set(known), set(map(loosely, known))

    def matches(labels: Sequence[str]) -> tuple[int, int]:
        if not known:
            return 0, 0
        spread = set(labels[:: 1 + len(labels) // _MOST_LABELS])
        equal = len(exact.intersection(labels))
        return max(equal, sum(loosely(label) in loose for label in spread if label)), equal

    across = 0 if stated == "rows" else matches(grid.header[1:])[0]
    # Counts can equal numeric ids by chance, but then they repeat.
    down = {
        at: matches(labels)
        for at, labels in columns.items()
        if stated != "columns" and (at == 0 or 2 * len(set(labels)) > len(labels))
    }
    best = max(down, key=lambda at: (down[at], *_rank(grid.header[at], columns[at], "rows")), default=None)
    found = 0 if best is None else down[best][0]
    axis = stated or _by_matches(grid, across, found)
    if axis is None:
        axis, reason = _by_labels(grid, columns) or (usually, "that is usual for this assay")
        notify(f"{name}: samples were taken to be in {axis}, as {reason}; `samples_in` overrides that.")
    if axis == "rows" and best is not None and found:
        return axis, best
    return axis, max(columns, key=lambda at: _rank(grid.header[at], columns[at], axis))


def _by_matches(grid: Grid, across: int, down: int) -> Axis | None:
    if across > 2 * down:
        return "columns"
    if down > 2 * across:
        return "rows"
    if across:
        raise InputError(
            f"{grid.where}: both the header and a column hold the sheet's sample ids. "
            "Set `samples_in` to rows or columns."
        )
    return None


def _rank(name: str, labels: Sequence[str], samples_in: Axis) -> tuple[bool, ...]:
    """How well a column would name the rows; of equals, the first is taken."""
    some = _some(labels)
    counter = list(labels[:20]) in ([str(at + start) for at in range(len(labels[:20]))] for start in (0, 1))
    counter = counter and vocabulary.words_of(name) in ("", "idx", "index", "row", "no", "x", "unnamed 0")
    distinct = 2 * len(set(some)) > len(some)
    if samples_in == "rows":
        unique = len(set(labels)) == len(labels)
        about_sample = vocabulary.heads_samples(name)
        return not counter, distinct, about_sample and unique, about_sample and "sample" in name.lower()
    return not counter, distinct, _share(vocabulary.is_feature_id, some) > 0.5


def _some(labels: Sequence[str]) -> list[str]:
    return [label for label in labels[:: 1 + len(labels) // 200] if label]


def _share(test: Callable[[str], bool], labels: Sequence[str]) -> float:
    return sum(map(test, labels)) / max(len(labels), 1)


def _by_labels(grid: Grid, columns: dict[int, list[str]]) -> tuple[Axis, str] | None:
    """What the file itself says, from the firmest sign to the weakest, and the reason in words."""
    first = max(columns, key=lambda at: _rank(grid.header[at], columns[at], "columns"))
    across = _some([name for at, name in enumerate(grid.header) if at not in columns])
    down = _some(columns[first])
    signs: list[tuple[Callable[[str], bool], Axis, Axis, str]] = [
        (vocabulary.is_feature_id, "rows", "columns", "the other labels are probes or accessions"),
        (vocabulary.is_chemical_shift, "rows", "columns", "the other labels are chemical shifts"),
        (vocabulary.is_sample_id, "columns", "rows", "their labels look like sample ids"),
    ]
    for test, if_across, if_down, reason in signs:
        if (_share(test, across) > 0.5) != (_share(test, down) > 0.5):
            return (if_across if _share(test, across) > 0.5 else if_down), reason
    corner = grid.header[first]
    if vocabulary.heads_features(corner):
        return "columns", f"the first column is named {corner!r}"
    if vocabulary.heads_labels(columns[first][0]) or 2 * np.count_nonzero(grid.words.rows == 0) > len(
        grid.header
    ) + len(columns):
        return "columns", "the first row holds their classes"
    if any(vocabulary.heads_labels(grid.header[at]) for at in columns if at != first):
        return "rows", "a column holds their classes"
    if _is_series(across) != _is_series(down) and min(len(across), len(down)) >= 5:
        serial, named = (across, down) if _is_series(across) else (down, across)
        if 2 * len(_stems(named)) > len(named) and not (serial is across and _names_an_id(corner)):
            return (
                "columns" if serial is across else "rows"
            ), "their labels are numbered and the others are names"
    if any(vocabulary.heads_samples(grid.header[at]) for at in columns):
        return "rows", "a column is named for them"
    return None


def _stems(labels: Sequence[str]) -> set[str]:
    return {re.sub(r"\d+", "", label) for label in labels}


def _is_series(labels: Sequence[str]) -> bool:
    return len(_stems(labels)) <= max(2, len(labels) // 10)


def _names_an_id(corner: str) -> bool:
    # A bare 'sample' or 'Samples' heads the row of ids in Xena's and the Workbench's tables.
    return vocabulary.heads_samples(corner) and vocabulary.words_of(corner) not in ("sample", "samples")
