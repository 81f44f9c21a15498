"""Runs a command until it ends or this process's standard input closes.

The system closes that pipe however the parent dies, SIGKILL included, so no server is left behind.
"""

import os
import signal
import subprocess
import sys
import threading
from contextlib import suppress

_GRACE_SECONDS = 15


def main(command: list[str]) -> int:
    child = subprocess.Popen(command, stdin=subprocess.DEVNULL, start_new_session=True)

    def signal_all(number: int) -> None:
        with suppress(ProcessLookupError):
            os.killpg(child.pid, number)

    def stop_when_cut_off() -> None:
        os.read(sys.stdin.fileno(), 1)
        signal_all(signal.SIGTERM)
        with suppress(subprocess.TimeoutExpired):
            child.wait(_GRACE_SECONDS)
        signal_all(signal.SIGKILL)

    threading.Thread(target=stop_when_cut_off, daemon=True).start()
    code = child.wait()
    signal_all(signal.SIGKILL)
    return code


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
