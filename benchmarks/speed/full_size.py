"""A simulated methylation study of TCGA's size, from text files to a report and a registered model."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.harness import Cost, Ratio, measure
from oncoflow.assays.methylation.simulate import write_cohort
from tests.workspaces import Site


def run(large: bool, seed: int) -> Iterator[Ratio]:
    if not large:
        return
    with TemporaryDirectory() as folder:
        site = Site(Path(folder))
        site.configure(
            {"tcga": write_cohort(site.root / "data", seed, samples=500, probes=485_577, genes=60_000)}
        )
        cost = measure(lambda: site.call("run"))
    yield Ratio(
        "`oncoflow run`, methylation study",
        "500 x (485,577 + 60,000)",
        "ten minutes",
        cost,
        Cost(600),
        1,
        cost.peak_mb < 6000,
    )
