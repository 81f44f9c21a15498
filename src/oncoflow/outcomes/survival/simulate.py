"""A simulated study of prognosis, for `oncoflow demo`."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

_GENES, _PROGNOSTIC = 400, 30


def simulated_cohort(
    seed: int, patients: int = 240, genes: int = _GENES
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A sheet and log expression. The hazard rises with age, stage and a programme of the first 30 genes."""
    rng = np.random.default_rng(seed)
    ids = pd.Index([f"P{number:04d}" for number in range(patients)], name="sample")
    age, stage = rng.normal(62, 10, patients).round(), rng.integers(1, 5, patients)
    programme, levels = rng.normal(size=patients), rng.normal(rng.uniform(6, 11, genes), 1, (patients, genes))
    levels[:, :_PROGNOSTIC] += 0.7 * programme[:, None]
    hazard = np.exp(0.03 * (age - 62) + 0.45 * (stage - 2.5) + 0.8 * programme)
    death, last_seen = 60 * (rng.exponential(size=patients) / hazard) ** 0.8, rng.uniform(12, 120, patients)
    sheet = {
        "age": age,
        "stage": stage,
        "months": np.minimum(death, last_seen).round(1),
        "vital_status": np.where(death <= last_seen, "Dead", "Alive"),
    }
    names = [f"GENE{number:03d}" for number in range(genes)]
    return pd.DataFrame(sheet, ids), pd.DataFrame(levels.round(3), ids, names)


def write_demo(folder: Path, seed: int) -> dict[str, Any]:
    """Write the files, and give the study that reads them."""
    sheet, levels = simulated_cohort(seed)
    samples, rna = str(folder / "samples.csv"), str(folder / "rna.csv")
    sheet.to_csv(samples)
    levels.to_csv(rna)
    return {
        "samples": {"path": samples, "id": "sample", "time": "months", "event": "vital_status"},
        "layers": {
            "clinic": {"kind": "clinical", "path": samples, "columns": ["age", "stage"]},
            "rna": {"kind": "expression", "path": rna, "scale": "log"},
        },
        "models": ["cox", "ensemble"],
    }
