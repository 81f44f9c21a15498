"""Saying in a line or two why something failed."""

import traceback
from concurrent.futures import BrokenExecutor
from pathlib import Path

from oncoflow.errors import InputError
from oncoflow.network import hide_passwords


def cause_of(error: BaseException, log: Path) -> str:
    """The message for the user. A fault that is not theirs also leaves its traceback in `log`."""
    return hide_passwords(_cause_of(error, log))


def _cause_of(error: BaseException, log: Path) -> str:
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, BrokenExecutor):
        return "A worker was killed, most likely for lack of memory. Lower compute.workers in params.yaml."
    if isinstance(error, OSError) and error.strerror:
        return f"{error.strerror}{f': {error.filename}' if error.filename else ''}. Mend that and run again."
    first_line = f"{type(error).__name__}: {hide_passwords(str(error)).strip().partition(chr(10))[0][:400]}"
    try:
        log.parent.mkdir(exist_ok=True)
        log.write_text(hide_passwords("".join(traceback.format_exception(error))), "utf-8")
    except OSError:
        return first_line
    return f"{first_line}\nThe details are in {log}."
