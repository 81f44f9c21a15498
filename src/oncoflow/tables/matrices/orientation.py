"""Which way round a matrix lies, and which column holds its ids. Its shape is never asked."""

import re
from collections.abc import Callable, Collection, Sequence
from functools import partial

import numpy as np

from oncoflow.errors import InputError
from oncoflow.notices import notify
from oncoflow.tables.files import vocabulary
from oncoflow.tables.files.exports import Axis
from oncoflow.tables.files.spelling import is_units, is_word
from oncoflow.tables.matrices.feature_ids import is_distinct, ranked, spread
from oncoflow.tables.matrices.grid import Grid
from oncoflow.tables.matrices.sample_names import decorations
from oncoflow.tables.sheets.sample_ids import loosely

_MOST_CANDIDATES = 40
# Damaged ids are looked for in a spread of labels; exact ones in all.
_MOST_LABELS = 5_000
_ROW_NUMBER_NAMES = (
    "",
    "idx",
    "index",
    "row",
    "no",
    "x",
    "unnamed 0",
    "order",
    "run order",
    "injection order",
)


def id_candidates(
    header: Sequence[str], preview: Sequence[Sequence[str]], known: Collection[str]
) -> list[int]:
    """The columns that could hold ids or names, judged from the first rows. They lie near either edge."""
    known, width = set(known), len(header)
    edges = [at for at in range(width) if at < _MOST_CANDIDATES or at >= width - _MOST_CANDIDATES]

    def could(at: int) -> bool:
        cells = [row[at] for row in preview[:50] if at < len(row)]
        if at == 0 or vocabulary.heads_features(header[at]) or vocabulary.names_a_code(header[at]):
            return True
        return header[at] not in known and (
            2 * sum(map(is_word, cells)) > len(cells) or not known.isdisjoint(cells)
        )

    return list(filter(could, edges))


def orient(
    grid: Grid,
    known: Collection[str],
    *,
    stated: Axis | None,
    usually: Axis,
    ignore: Collection[str],
    default: int | None,
) -> tuple[Axis, int]:
    """The axis of the samples and, if they are in rows, their column: the sheet's, or `default`."""
    if stated == "columns":
        return stated, 0
    columns = {at: labels for at in grid.verbatim if any(labels := grid.column(at))}
    if 0 not in columns and not any(map(is_distinct, columns.values())):
        raise InputError(f"{grid.where} has no ids for its rows. Put them in the first column.")
    matches = partial(_matches, exact=set(known), loose=set(map(loosely, known)))
    across = (0, 0) if stated == "rows" else matches(grid.header[grid.header[0] not in known :])
    # Counts can equal numeric ids by chance, but then they repeat.
    down = {
        at: (*matches(labels), grid.header[at] not in ignore, at == default, *_rank(grid.header[at], labels))
        for at, labels in columns.items()
        if known and (at in (0, default) or is_distinct(labels))
    }
    best = max(down, key=down.__getitem__, default=0)
    found = down[best][0] if down else 0
    axis = stated or _by_matches(grid, across[0], found)
    if axis is None:
        axis, reason = _by_labels(grid, columns) or (usually, "that is usual for this assay")
        notify(f"{grid.name}: samples were taken to be in {axis}, as {reason}; `samples_in` overrides that.")
    if axis == "columns" or not found:
        return axis, max(columns, key=lambda at: (at == default, *_rank(grid.header[at], columns[at])))
    if rivals := [grid.header[at] for at in down if down[at] == down[best] and columns[at] != columns[best]]:
        raise InputError(
            f"{grid.where}: the columns {grid.header[best]!r} and {rivals[0]!r} both hold the sheet's sample "
            "ids, in different rows. Name the right one as `sample_id`."
        )
    return axis, best


def _matches(labels: Sequence[str], *, exact: set[str], loose: set[str]) -> tuple[int, int]:
    """How many labels are known ids, allowing for the usual damage, and how many are so exactly."""
    few = set(labels[:: 1 + len(labels) // _MOST_LABELS]) if loose else ()
    equal = len(exact.intersection(labels))
    found = max(equal, sum(loosely(label) in loose for label in few if label))
    return found or max(
        (len(ids) for _, ids in decorations(spread(labels), exact) if len(ids) > 1), default=0
    ), equal


def _by_matches(grid: Grid, across: int, down: int) -> Axis | None:
    """Samples numbered 1, 2, 3 also turn up among Entrez ids, but there they are a small share."""
    if not across and not down:
        return None
    share_across, share_down = across / max(len(grid.header) - 1, 1), down / grid.height
    if across > 2 * down or (down <= 2 * across and share_across > 4 * share_down):
        return "columns"
    if down > 2 * across or share_down > 4 * share_across:
        return "rows"
    raise InputError(
        f"{grid.where}: both the header and a column hold the sheet's sample ids. "
        "Set `samples_in` to rows or columns."
    )


def _rank(name: str, labels: Sequence[str]) -> tuple[bool, ...]:
    """How well a column would name the samples; of equals, the first is taken."""
    top = list(labels[:20])
    counts_rows = top in ([str(at + start) for at in range(len(top))] for start in (0, 1))
    plausible = not (counts_rows and vocabulary.words_of(name) in _ROW_NUMBER_NAMES), is_distinct(labels)
    own = (
        [label for label in labels if not vocabulary.is_control(label)]
        if vocabulary.heads_samples(name)
        else []
    )
    names_samples = 0 < len(set(own)) == len(own)
    return *plausible, names_samples, names_samples and "sample" in name.lower()


def _share(test: Callable[[str], bool], labels: Sequence[str]) -> float:
    return sum(map(test, labels)) / max(len(labels), 1)


def _by_labels(grid: Grid, columns: dict[int, list[str]]) -> tuple[Axis, str] | None:
    """What the file itself says, from the firmest sign to the weakest, and the reason in words."""
    places = [at for _, at, _ in ranked(grid, ())]
    if None in places:
        return "columns", "the rows have masses and retention times"
    first = places[0] or 0
    across = spread([name for at, name in enumerate(grid.header) if at not in columns])
    down = spread(columns[first])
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
    is_text_row = 2 * np.count_nonzero(grid.words.rows == 0) > len(grid.header) + len(columns)
    if vocabulary.heads_labels(columns[first][0]) or (is_text_row and not is_units(columns[first][0])):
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
