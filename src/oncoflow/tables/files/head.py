"""Finding the table in a text file or worksheet: its separator, header, end and style of numbers."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import chain, islice, takewhile

from oncoflow.errors import InputError
from oncoflow.notices import notify
from oncoflow.tables.files import limits
from oncoflow.tables.files.censoring import is_censored
from oncoflow.tables.files.exports import PLAIN, Export, export_of, named
from oncoflow.tables.files.source import (
    Record,
    Source,
    Wrapper,
    marks,
    records,
    wrapper_of,
)
from oncoflow.tables.files.spelling import NumberStyle, composed, is_word, looks_numeric, number_style
from oncoflow.tables.files.vocabulary import heads_ids, is_feature_id

_PREVIEW_LINES = 300
_PREVIEW_CHARACTERS = 200_000
_PREAMBLE_LINES = 100_000
_HEADER_ROWS = 50


@dataclass(frozen=True)
class TableHead:
    """What a table's first lines say about it. Its rows start after the skipped lines.

    The columns from `first_measured` on may have their names from a row above, which starts with `above`.
    """

    source: Source
    delimiter: str
    header: list[str]
    preview: list[list[str]]
    skipped_lines: int
    style: NumberStyle
    wrapper: Wrapper | None
    export: Export = PLAIN
    above: str = ""
    first_measured: int = 0


def read_head(
    source: Source,
    *,
    may_lack_header: bool = False,
    known: Collection[str] = (),
    sample_id: str | None = None,
    plain: bool = False,
) -> TableHead:
    """Find the table, from the first lines alone. A matrix may lack a header, as one sample's values do.

    Of several rows of headings, the one that starts with `sample_id`, or holds the `known` ids, is taken.
    """
    wrapper = wrapper_of(source)
    skipped_lines, texts = _top_lines(source, wrapper)
    delimiter = "\t" if source.content is not None else _delimiter(texts)
    limits.check_shape(source.where, 1, max(line.count(delimiter) for line in texts))
    rows = list(records(_without_comments(texts, delimiter), delimiter, source, skipped_lines))
    if not rows:
        raise InputError(f"{source.where} has no table in it.")
    at, export = (0, PLAIN) if plain else _exported_header(rows)
    if export is PLAIN:
        at = _header_position(rows)
        at = _most_telling(rows, at, known) if may_lack_header else at
    cells, above, first_measured = _stacked([row.cells for row in rows[: at + 1]], export, known, sample_id)
    if at:
        notify(f"{source.path.name}: skipped {at} line(s) above the header, from {rows[0].cells[0][:40]!r}.")
    below = [row.cells for row in rows[at + 1 :]]
    if may_lack_header and _is_data(rows[at].cells):
        header, body_start = [""] * _extent(rows[at].cells), rows[at].first - 1
        below = [rows[at].cells, *below]
    else:
        header, body_start = _header(cells, below), rows[at].last
    if not header:
        raise InputError(f"{source.where} has no table in it.")
    spread = chain.from_iterable(row[1 :: 1 + len(row) // 500] for row in below)
    return TableHead(
        source=source,
        delimiter=delimiter,
        header=list(map(composed, header)),
        preview=below,
        skipped_lines=body_start,
        style=number_style(islice(spread, 10_000), delimiter),
        wrapper=wrapper,
        export=export,
        above=above,
        first_measured=first_measured,
    )


def _top_lines(source: Source, wrapper: Wrapper | None) -> tuple[int, list[str]]:
    """How many lines lie before a wrapped table, and the first lines from there on."""
    skipped_lines = size = filled = indented = 0
    top = []
    with source.lines() as lines:
        if wrapper:
            for line in islice(lines, _PREAMBLE_LINES):
                skipped_lines += 1
                if marks(wrapper.begin, line):
                    break
            else:
                raise InputError(
                    f"{source.where} ({wrapper.name}) has no table of values. The values are in a "
                    "separate file, which you should name, or this one is truncated."
                )
            lines = takewhile(lambda line: not marks(wrapper.end, line), lines)
        for line in islice(lines, _PREAMBLE_LINES):
            if "\0" in line:
                raise InputError(
                    f"{source.where} is not UTF-8 text. Save it as 'CSV UTF-8', or mend its suffix."
                )
            top.append(line)
            size += len(line)
            filled += bool(line.strip(" \t\n,;")) and line[0] != "#"
            # Rows that describe the columns are indented, and many may stand above the header.
            indented += line.startswith("\t\t") and indented < _HEADER_ROWS
            enough = filled >= _PREVIEW_LINES or (size > _PREVIEW_CHARACTERS and filled - indented >= 6)
            if enough or size > limits.LINE_CHARACTERS:
                break
    if not top:
        raise InputError(f"{source.where} is empty.")
    if re.match(r"\s*(<!doctype|<html|<\?xml|version https://git-lfs)", top[0], re.IGNORECASE):
        raise InputError(
            f"{source.where} holds a web page, XML or a Git LFS pointer, not a table. Download it again."
        )
    return skipped_lines, top


def _delimiter(lines: list[str]) -> str:
    """The separator that splits the most lines alike."""
    filled = [line.strip(" \n") for line in lines if line.strip()]
    bare = [re.sub(r'"[^"]*"', "q", line) for line in [line for line in filled if line[0] != "#"] or filled]
    if 2 * sum("\t" in line.strip() for line in bare) > len(bare):
        return "\t"

    def agreement(counts: list[int]) -> int:
        tally = Counter(filter(None, counts))
        # R's header is one cell short.
        return max((tally[count] + min(tally[count - 1], 1) for count in tally), default=0)

    scores = {mark: agreement([line.count(mark) for line in bare]) for mark in "\t;,|"}
    best = max(scores, key=scores.__getitem__)
    if 2 * scores[best] <= len(bare) and agreement([len(line.split()) - 1 for line in bare]) >= max(
        len(bare) - 1, 2
    ):
        return " "
    return best


def _without_comments(lines: list[str], delimiter: str) -> Iterator[str]:
    """Blank the comments above the table, except one that is its header, as in '#id<tab>gene'."""
    start = next(
        (at for at, line in enumerate(lines) if line.strip() and line.lstrip('"')[:1] != "#"), len(lines)
    )
    if 0 < start < len(lines):
        above, below = lines[start - 1], lines[start]
        alike = above.count(delimiter) == below.count(delimiter) > 0
        has_numbers = any(looks_numeric(cell.strip()) for cell in below.split(delimiter, 50))
        start -= alike and (has_numbers or not above.lstrip('"').startswith(("# ", "##")))
    # Where every line starts with '#', that is how the ids are spelled.
    start *= start < len(lines)
    return chain(["\n"] * start, lines[start:])


def _extent(cells: list[str]) -> int:
    return next((at for at in range(len(cells), 0, -1) if cells[at - 1]), 0)


def _exported_header(rows: list[Record]) -> tuple[int, Export]:
    for at, row in enumerate(rows[:_HEADER_ROWS]):
        export = export_of(row.cells, [below.cells[0] for below in rows[at + 1 : at + 4]])
        if export is not PLAIN:
            return at, export
        if row.cells[0] and 2 * sum(map(looks_numeric, row.cells[:50])) > len(row.cells[:50]):
            break
    return 0, PLAIN


def _most_telling(rows: list[Record], first: int, known: Collection[str]) -> int:
    """Of the rows of text over a matrix, the one with the sheet's ids; or else one that repeats far less."""
    top = rows[first : first + _HEADER_ROWS]
    is_text = [not any(map(looks_numeric, row.cells[:200])) for row in top]
    # Indented rows describe the columns, perhaps in numbers.
    end = next((at for at, row in enumerate(top) if at and not is_text[at] and any(row.cells[:2])), 1)
    names = {first + at: set(top[at].cells) for at in range(end) if at == 0 or is_text[at]}
    return max(
        names,
        key=lambda at: (max(1, len(names[at].intersection(known))), len(names[at]) > 1.5 * len(names[first])),
    )


def _stacked(
    rows: list[list[str]], export: Export, known: Collection[str], sample_id: str | None
) -> tuple[list[str], str, int]:
    """The last row, completed by those above it; and the label and first column of one that gave names."""
    *above, header = rows
    starts = [next(at for at, cell in enumerate(row) if cell) for row in above]
    labels = [row[start] for row, start in zip(above, starts, strict=True)]
    # Small numbers are as likely to be the order of injection.
    hits = [sum(len(cell) > 3 or not cell.isdigit() for cell in set(row) if cell in known) for row in rows]
    chosen = [at for at, label in enumerate(labels) if label == sample_id]
    chosen += [hits.index(max(hits))] if max(hits) > max(1, 2 * hits[-1]) else []
    for at in [*chosen, *(named(export.across, labels) if hits[-1] < 2 else ())][:1]:
        start = starts[at] + (labels[at] not in known)
        return [*(header + [""] * start)[:start], *above[at][start:]], labels[at], start
    for row in above:
        for start in named(export.spans, row):
            end = next((at for at in range(start + 1, len(row)) if row[at]), len(header))
            header = [
                *header[:start],
                *(name and f"{name} {row[start]}" for name in header[start:end]),
                *header[end:],
            ]
    return header, "", 0


def _header_position(rows: list[Record]) -> int:
    """The first row that spans the table. Titles and notes above it are narrower."""
    width = sorted(_extent(row.cells) for row in rows)[-2:][0]
    margin = min(next(at for at, cell in enumerate(row.cells) if cell) for row in rows)
    for at, row in enumerate(rows[:-1]):
        filled, extent = sum(map(bool, row.cells)), _extent(row.cells)
        if extent >= width and (2 * filled > width - margin or not row.cells[margin]):
            return at
        if 2 * filled > width - margin and not _is_title(row, rows[at + 1 :]):
            return at
    return 0


def _is_title(row: Record, below: list[Record]) -> bool:
    """Whether a row that is a little short is a title, rather than R's header or one with unnamed columns."""
    if below[0].first > row.last + 1 and not all(
        after.first > row.last + 1 + 2 * at for at, after in enumerate(below)
    ):
        return True
    pairs = zip(below[0].cells[:50], below[-1].cells, strict=False)
    return all(map(is_word, below[0].cells[:50])) and any(looks_numeric(last) for _, last in pairs)


def _is_data(cells: list[str]) -> bool:
    is_pair = _extent(cells) == 2 and not heads_ids(cells[0])
    return (is_pair or is_feature_id(cells[0])) and all(
        is_censored(cell) for cell in cells[1:] if is_word(cell)
    )


def _header(cells: list[str], below: list[list[str]]) -> list[str]:
    if len(cells[0]) > 1:
        cells = [cells[0].lstrip("# "), *cells[1:]]
    named = _extent(cells)
    # R leaves out the cell above its row names, so every row is one cell longer.
    longer = sum(len(row) == len(cells) + 1 and _extent(row) == named + 1 for row in below)
    if below and all(len(row) != len(cells) for row in below) and 2 * longer > len(below):
        return ["", *cells[:named]]
    return cells[: max([named, *(min(_extent(row), len(cells)) for row in below)])]
