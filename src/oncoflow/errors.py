"""The error that users see without a traceback, and the wording that its messages share."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """A fault that the user can mend. The message says what was found, where, and what to do.

    Examples
    --------
    >>> try:
    ...     oncoflow.read_layer(values, kind="tabel")
    ... except oncoflow.InputError as error:
    ...     print(error)
    unknown layer kind 'tabel'. Did you mean 'table'?
    """


def some(names: Iterable[object], limit: int = 3) -> str:
    """The first few names, quoted, and how many more there are."""
    listed = list(names)
    shown = ", ".join(repr(str(name)) for name in listed[:limit])
    return shown if len(listed) <= limit else f"{shown} and {len(listed) - limit} more"


def suggestion(wrong: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name, or else lists them."""
    by_folded = {name.casefold(): name for name in known}
    nearest = get_close_matches(wrong.casefold(), by_folded, n=1)
    if nearest:
        return f"Did you mean {by_folded[nearest[0]]!r}?"
    return f"Choose from {some(by_folded.values(), limit=15)}." if by_folded else "There is nothing there."


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
