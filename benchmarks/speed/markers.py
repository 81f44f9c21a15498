"""From text files to differential tables: `oncoflow markers`, beside a script in R."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.harness import Ratio, measure
from oncoflow.assays.methylation.simulate import write_cohort
from tests.workspaces import Site

_SCRIPT = """
suppressMessages({library(limma); library(edgeR)})
sheet <- read.delim("data/samples.tsv")
design <- model.matrix(~diagnosis, sheet)
matrix_in <- function(file) {
  classes <- c("character", rep("numeric", nrow(sheet)))
  as.matrix(read.delim(file, row.names = 1, colClasses = classes))[, sheet$sample]
}
table_of <- function(values) topTable(eBayes(lmFit(values, design)), coef = 2, number = Inf)
counts <- DGEList(matrix_in("data/counts.tsv"))
counts <- calcNormFactors(counts[filterByExpr(counts, design), , keep.lib.sizes = FALSE])
write.csv(table_of(voom(counts, design)), "genes.csv")
betas <- pmin(pmax(matrix_in("data/betas.tsv"), 1e-3), 1 - 1e-3)
write.csv(table_of(log2(betas / (1 - betas))), "loci.csv")
"""


def run(large: bool, seed: int) -> Iterator[Ratio]:
    samples, probes, genes = (200, 485_577, 20_000) if large else (100, 50_000, 5000)
    with TemporaryDirectory() as folder:
        site = Site(Path(folder))
        site.configure(
            {"one": write_cohort(site.root / "data", seed, samples=samples, probes=probes, genes=genes)}
        )
        (site.root / "markers.R").write_text(_SCRIPT)
        ours = measure(partial(site.call, "markers", "one"))
        theirs = measure(partial(site.call, "markers.R", program="Rscript"))
    size = f"{samples} x ({probes:,} + {genes:,})"
    yield Ratio("`oncoflow markers`, regions included", size, "read.delim and limma", ours, theirs)
