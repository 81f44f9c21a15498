"""limma as a peer, through Rscript: on M-values for betas, and with filtering, TMM and voom for counts."""

import subprocess
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd


class LimmaResult(NamedTuple):
    table: pd.DataFrame
    seconds: float


def limma(kind: Literal["betas", "counts"], jobs: Sequence[tuple[Any, Any]]) -> list[LimmaResult]:
    """`effect, t, p_value, q_value` for each job: a samples-by-features matrix, and who the cases are."""
    with TemporaryDirectory() as name:
        folder = Path(name)
        for number, (values, is_case) in enumerate(jobs, start=1):
            np.asarray(values, dtype=np.float32).tofile(folder / f"{number}.values")
            np.savetxt(folder / f"{number}.labels", is_case, fmt="%d")
        listing = pd.DataFrame({"kind": kind, "features": [values.shape[1] for values, _ in jobs]})
        listing.to_csv(folder / "jobs.csv", index=False)
        subprocess.run(["Rscript", Path(__file__).with_suffix(".R"), folder], check=True)
        results = [np.fromfile(folder / f"{number + 1}.result") for number in range(len(jobs))]
    columns = ["effect", "t", "p_value", "q_value"]
    return [
        LimmaResult(pd.DataFrame(cells[1:].reshape(4, -1).T, columns=columns), cells[0]) for cells in results
    ]
