"""Preloaded by a Dask worker: notes its questions to the relay, and refuses it any file of the workspace."""

import os
import signal
import sys
from pathlib import Path

from oncoflow.engine.remote import _Line


def dask_setup(worker):
    ask = _Line.ask

    def noted(line, question, *arguments):
        subject = str(arguments[1]) if question in ("outline", "write") else ""
        with Path(os.environ["QUESTIONS"]).open("a") as log:
            log.write(f"{os.getpid()} {question} {subject}\n")
        answer = ask(line, question, *arguments)
        if subject.endswith(os.environ.get("DIES_AFTER", "never")):
            os.kill(os.getpid(), signal.SIGKILL)
        return answer

    _Line.ask = noted
    sys.addaudithook(keep_out)


def keep_out(event, arguments):
    if event in ("open", "os.mkdir", "os.listdir") and os.environ["HIDDEN"] in str(arguments[0]):
        raise AssertionError(f"The worker looked at {arguments[0]}.")
