"""Importing this sets up the process from which workers are forked. No other process should import it."""

import atexit
import gc
import os
import signal
import sys

signal.signal(signal.SIGINT, signal.SIG_IGN)
# A user's file in the workspace must not shadow a library.
sys.path[:] = filter(None, sys.path)
os.environ.update({f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL")})
# The libraries' million long-lived objects would be walked, and so copied, by each worker's collector.
gc.disable()
gc.set_threshold(100_000)
os.register_at_fork(before=gc.freeze, after_in_child=gc.enable)
# It holds nothing that needs closing, and tearing down torch takes a second.
atexit.register(os._exit, 0)
