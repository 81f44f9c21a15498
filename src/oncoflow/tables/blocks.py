"""Cutting a text table into blocks of whole rows, and scanning them on all cores."""

import re
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

import numpy as np
import pyarrow as pa

from oncoflow.errors import InputError
from oncoflow.tables import limits, scanner
from oncoflow.tables.layout import Layout
from oncoflow.tables.source import ILLUMINA, open_quote
from oncoflow.tables.streams import line_too_long, not_utf8

BLOCK_BYTES = 2 * limits.MB
_LINES_IN_A_CELL = 50
_Converted = TypeVar("_Converted")


def converted_blocks(layout: Layout, convert: Callable[[bytes], _Converted]) -> Iterator[_Converted]:
    """Convert on a pool while the next blocks are read, holding only a few at a time."""
    workers = pa.cpu_count()
    pending: deque[Future[_Converted]] = deque()
    with ThreadPoolExecutor(workers) as pool:
        for block in _blocks(layout):
            pending.append(pool.submit(convert, block))
            if len(pending) > 2 * workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def _blocks(layout: Layout) -> Iterator[bytes]:
    """The table's bytes, cut at line ends, as far as the line that ends its section."""
    section = layout.section
    end = re.compile(rf'[\r\n]"?(?:{section.end})'.encode()) if section else None
    with layout.source.open() as stream:
        stream.read(layout.skipped_bytes)
        held = b""
        while True:
            fresh = stream.read(max(BLOCK_BYTES, len(held)))
            cut = _last_row_end(fresh, quotes=held.count(b'"'))
            if fresh and not cut:
                held += fresh
                if len(held) > limits.LINE_CHARACTERS:
                    raise line_too_long(layout.source.where)
                continue
            block, held = b"".join([held, memoryview(fresh)[:cut] if fresh else b"\n"]), fresh[cut:]
            if end and (found := end.search(b"\n" + block)):
                yield block[: found.start()] + b"\n"
                return
            yield block
            if not fresh:
                break
    if section and section != ILLUMINA:
        raise InputError(
            f"{layout.source.where} is truncated: its table has no closing line. Download it again."
        )


def _last_row_end(chunk: bytes, *, quotes: int) -> int:
    """The position after the last line end that is neither within quotes nor half of a CRLF; 0 if none.

    `quotes` is how many the row that the chunk continues has had.
    """

    def before(stop: int) -> int:
        newline = chunk.rfind(b"\n", 0, stop)
        return max(newline, chunk.rfind(b"\r", newline + 1, max(stop - 1, 0))) + 1

    last = cut = before(len(chunk))
    quotes += chunk.count(b'"', 0, cut) if b'"' in chunk else 0
    for _ in range(_LINES_IN_A_CELL):
        if not cut or quotes % 2 == 0:
            return cut
        earlier = before(cut - 1)
        cut, quotes = earlier, quotes - chunk.count(b'"', earlier, cut)
    # The odd quotation mark opens nothing, as in 5".
    return last


def scanned(layout: Layout, block: bytes, is_verbatim: np.ndarray, *, exact: bool = False) -> scanner.Scan:
    found = scanner.scan(block, layout.delimiter, layout.style.decimal, is_verbatim, exact=exact)
    try:
        found.texts.validate(full=True)
    except pa.ArrowInvalid:
        raise not_utf8(layout.source.where) from None
    return found


def require_finished(outcome: int, place: str) -> None:
    """Refuse a block whose scan stopped at this place."""
    if outcome == scanner.OPEN_QUOTE:
        raise open_quote(place)
    if outcome == scanner.TOO_MANY_ROWS:
        raise InputError(f"{place}: most rows are far shorter than the header. Is it one table?")
