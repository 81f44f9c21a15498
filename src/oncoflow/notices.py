"""What a reader dropped, merged or assumed. Nothing of that kind happens silently."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_collected: ContextVar[list[str] | None] = ContextVar("notices", default=None)


class DataWarning(UserWarning):
    """Something about the data or the study that could make a result mislead.

    Examples
    --------
    >>> import warnings
    >>> with warnings.catch_warnings():
    ...     warnings.simplefilter("error", oncoflow.DataWarning)  # stop at the first one
    ...     result = oncoflow.fit_study(study)
    """


def notify(message: str) -> None:
    """Record a notice for the audit, or log it where nobody is collecting."""
    notices = _collected.get()
    if notices is None:
        logging.getLogger("oncoflow").warning(message)
    elif message not in notices:
        notices.append(message)


@contextmanager
def collect_notices() -> Iterator[list[str]]:
    """Gather the notices given in this thread while the block runs."""
    notices: list[str] = []
    token = _collected.set(notices)
    try:
        yield notices
    finally:
        _collected.reset(token)
