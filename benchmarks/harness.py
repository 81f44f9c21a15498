"""Timing and memory, measured the same way for oncoflow and for its peers."""

import ctypes
import os
import threading
import time
import tracemalloc
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from oncoflow.config.study import Study
from oncoflow.engine.workers import run_job
from oncoflow.tables.files.yaml_file import read_yaml

# PR_SET_CHILD_SUBREAPER. A command's workers outlive it for a moment, and their time would be lost.
_ADOPT_ORPHANS = 36


@dataclass(frozen=True)
class Cost:
    seconds: float
    peak_mb: float = float("nan")


@dataclass(frozen=True)
class Ratio:
    """One job done by oncoflow and by a peer in the same run. `target` is the speed-up aimed at.

    `fair` is false where a further condition of the target fails, such as an AUC or a limit on memory.
    """

    job: str
    size: str
    peer: str
    ours: Cost
    theirs: Cost
    target: float = 2.0
    fair: bool = True

    @property
    def speedup(self) -> float:
        return self.theirs.seconds / self.ours.seconds

    @property
    def met(self) -> bool:
        return self.fair and self.speedup >= self.target


def real_data() -> Path:
    if "ONCOFLOW_DATA" not in os.environ:
        raise SystemExit("Set ONCOFLOW_DATA to the folder of real cohorts.")
    return Path(os.environ["ONCOFLOW_DATA"]).resolve()


def example_study(file: str, name: str) -> Study:
    """A study of examples/, with its paths leading to the real cohorts."""
    given = read_yaml(Path(__file__).parents[1] / "examples" / f"{file}.yaml")["studies"][name]
    return Study.checked(given, where=file).with_paths(lambda _, path: real_data() / path.relative_to("data"))


def measure(job: Callable[[], object], *, repeats: int = 1) -> Cost:
    """The best wall time, and the most memory that the job added, child processes included."""
    before = peak = _memory()
    finished, began = threading.Event(), time.perf_counter()

    def watch() -> None:
        nonlocal peak
        # Reading the sizes of large processes is slow, and may take only 1% of a core from the job.
        while not finished.wait(max(0.1, 100 * time.thread_time() - (time.perf_counter() - began))):
            peak = max(peak, _memory())

    watcher = threading.Thread(target=watch)
    watcher.start()
    times = []
    try:
        for _ in range(repeats):
            start = time.perf_counter()
            job()
            times.append(time.perf_counter() - start)
    finally:
        finished.set()
        watcher.join()
    return Cost(min(times), (peak - before) / 2**20)


def cpu_time(job: Callable[[], object], *, repeats: int = 1) -> Cost:
    """The mean CPU time of the job, in this process and in all below it. It needs Linux."""
    ctypes.CDLL(None).prctl(_ADOPT_ORPHANS, 1, 0, 0, 0)

    def spent() -> float:
        this = psutil.Process()
        return sum(sum(process.cpu_times()[:4]) for process in [this, *this.children(recursive=True)])

    before = spent()
    for _ in range(repeats):
        job()
    return Cost((spent() - before) / repeats)


def growth(job: Callable[[], object], input_bytes: int) -> Cost:
    """The time on one thread, and the input plus the most that is allocated at once.

    Allocations are counted, since a process reuses memory that an earlier size has freed.
    """
    seconds = run_job(lambda: measure(job, repeats=3)).seconds
    tracemalloc.start()
    run_job(job)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return Cost(seconds, (peak + input_bytes) / 2**20)


def tenfold(name: str, cost: Callable[[int, int], Cost], samples: int, features: int) -> Iterator[Ratio]:
    """Ten times the samples, then ten times the features, against twelve times the time at this size."""
    base = cost(samples, features)
    for shape in (10 * samples, features), (samples, 10 * features):
        grown = cost(*shape)
        memory = round(grown.peak_mb / base.peak_mb, 1)
        job = f"{name}, ten times the data ({memory} times the memory)"
        peer = f"12 fits at {samples:,} x {features:,}"
        yield Ratio(job, "{:,} x {:,}".format(*shape), peer, grown, Cost(12 * base.seconds), 1, memory <= 10)


def _memory() -> int:
    this = psutil.Process()
    total = this.memory_info().rss
    for child in this.children(recursive=True):
        # Workers map the same files; the proportional size counts each page once.
        with suppress(psutil.Error):
            sizes = child.memory_full_info()
            total += getattr(sizes, "pss", sizes.uss)
    return total
