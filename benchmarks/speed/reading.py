"""Loading methylation from text: a matrix, a GDC download with a file for each sample, and a manifest."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import Ratio, measure
from oncoflow import read_layer
from oncoflow.notices import collect_notices
from oncoflow.tables.sheets.text_table import read_text_table

_DISTINCT_ROWS = 4096


def run(large: bool, seed: int) -> Iterator[Ratio]:
    rng = np.random.default_rng(seed)
    probes = 485_577 if large else 40_000
    with tempfile.TemporaryDirectory() as scratch, collect_notices():
        # The first call imports the assay.
        read_layer(_write_matrix(Path(scratch, "warm.tsv"), 10, 10, rng), kind="methylation")
        yield from _matrix(_write_matrix(Path(scratch, "betas.tsv"), probes, 200, rng), probes, 200)
        yield _folder(Path(scratch, "download"), probes, 20, rng)
        yield _manifest(Path(scratch, "manifest.csv"), probes, rng)


def _matrix(path: Path, probes: int, samples: int) -> Iterator[Ratio]:
    ours = measure(lambda: read_layer(path, kind="methylation"))
    size = f"{probes:,} x {samples} ({probes * samples * 4 / 2**20:.0f} MB as float32)"
    for peer, engine, target in (("pandas.read_csv", "c", 3), ("pandas.read_csv, pyarrow", "pyarrow", 2)):
        theirs = measure(lambda engine=engine: pd.read_csv(path, sep="\t", index_col=0, engine=engine))
        yield Ratio("read a beta matrix", size, peer, ours, theirs, target)


def _folder(folder: Path, probes: int, samples: int, rng: np.random.Generator) -> Ratio:
    folder.mkdir()
    lines = [f"cg{probe:08d}\t{beta}\n" for probe, beta in enumerate(_betas(probes, 15, rng))]
    for sample in range(samples):
        (folder / f"S{sample}.txt").write_text("".join(lines))

    def with_pandas() -> pd.DataFrame:
        files = sorted(folder.iterdir())
        return pd.concat([pd.read_csv(file, sep="\t", header=None, index_col=0) for file in files], axis=1)

    ours = measure(lambda: read_layer(folder, kind="methylation"))
    return Ratio(
        "read SeSAMe files", f"{probes:,} x {samples}", "pandas.read_csv", ours, measure(with_pandas)
    )


def _manifest(path: Path, probes: int, rng: np.random.Generator) -> Ratio:
    """Four of 33 columns are wanted, as in Illumina's manifest of the 450K array."""
    wanted = {
        "IlmnID": [f"cg{probe:08d}" for probe in range(probes)],
        "CHR": rng.integers(1, 23, probes),
        "MAPINFO": rng.integers(1, 10**8, probes),
        "UCSC_RefGene_Name": np.char.add("GENE", rng.integers(20_000, size=probes).astype(str)),
    }
    others = {f"other{number}": "ACGT" * 12 if number < 4 else "II" for number in range(29)}
    pd.DataFrame(wanted | others).to_csv(path, index=False)
    ours = measure(lambda: read_text_table(path, keep=wanted.__contains__))
    theirs = measure(lambda: pd.read_csv(path, usecols=list(wanted), dtype=str))
    return Ratio("read a manifest", f"{probes:,} x 33", "pandas.read_csv", ours, theirs)


def _write_matrix(path: Path, probes: int, samples: int, rng: np.random.Generator) -> Path:
    """Four decimals and 2% missing, as in Xena's matrices. Rows come from a pool, to be quick to write."""
    pool = ["\t".join(_betas(samples, 4, rng)) for _ in range(min(probes, _DISTINCT_ROWS))]
    with path.open("w") as file:
        file.write("\t".join(["probe", *(f"S{sample}" for sample in range(samples))]) + "\n")
        file.writelines(
            f"cg{probe:08d}\t{pool[row]}\n" for probe, row in enumerate(rng.integers(len(pool), size=probes))
        )
    return path


def _betas(count: int, decimals: int, rng: np.random.Generator) -> list[str]:
    betas, missing = rng.beta(0.7, 0.7, count).round(decimals).tolist(), rng.random(count) < 0.02
    return ["NA" if absent else str(beta) for beta, absent in zip(betas, missing, strict=True)]
