"""Commands with nothing to do: `--help`, and a second run beside `dvc repro`. No server is up."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.harness import Ratio, measure
from tests.cohorts import write_study
from tests.workspaces import Site


def run(large: bool, seed: int) -> Iterator[Ratio]:
    with TemporaryDirectory() as folder:
        site = Site(Path(folder))
        site.configure({"one": write_study(site.root / "data", features=20_000 if large else 200, seed=seed)})
        starts = partial(site.call, "--help"), partial(site.call, "-c", "pass", program="python")
        yield Ratio(
            "`oncoflow --help`", "", "bare Python", *(measure(one, repeats=9) for one in starts), 0.05
        )
        site.call("run")
        ours, dvc = partial(site.call, "run"), partial(site.call, "repro", program="dvc")
        quiet = measure(ours, repeats=3)
        # `dvc repro` writes to MLflow, as a promotion or a scoring would.
        theirs, after = zip(*[(measure(dvc), measure(ours)) for _ in range(2)], strict=True)
    theirs, after = (min(costs, key=lambda cost: cost.seconds) for costs in (theirs, after))
    for when, cost in ("", quiet), (", after a write to MLflow", after):
        yield Ratio(f"`oncoflow run`, nothing to do{when}", "one study", "`dvc repro`", cost, theirs, 1)
