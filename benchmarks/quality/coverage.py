"""Do the intervals cover with the default models, their tuning and marker selection? All simulated.

`python -m benchmarks.quality.coverage [--cohorts N] [--seed N]`

The truth is a model's AUC on the samples that one fold held out, averaged over all folds and cohorts.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from oncoflow import evaluate_study

# Layer kind, patients in each class, features, and the shift of five markers in standard deviations.
SETTINGS = {
    "30 + 30 patients, 300 genes, no signal": ("expression", 30, 300, 0.0),
    "50 + 50, 300 genes, markers barely detectable": ("expression", 50, 300, 0.7),
    "40 + 40, a table of 20 features, strong": ("table", 40, 20, 0.9),
}


def run_study(kind: str, patients: int, features: int, shift: float, seed: int) -> tuple[pd.DataFrame, ...]:
    """The leaderboard and the predictions of one simulated cohort, with default settings."""
    rng = np.random.default_rng(seed)
    samples = pd.Index([f"s{number:03}" for number in range(2 * patients)], name="sample")
    is_case = np.arange(2 * patients) % 2
    values = rng.standard_normal((len(samples), features))
    values[:, :5] += shift * is_case[:, None]
    if kind == "expression":
        values = rng.poisson(500 * np.exp(0.5 * values))
    with TemporaryDirectory() as folder:
        sheet, layer = Path(folder, "sheet.csv"), Path(folder, "layer.csv")
        pd.DataFrame({"label": np.array(["control", "case"])[is_case]}, samples).to_csv(sheet)
        pd.DataFrame(values, samples).add_prefix("g").to_csv(layer)
        return evaluate_study(
            {
                "samples": {"path": sheet, "id": "sample", "label": "label", "positive": "case"},
                "layers": {"x": {"kind": kind, "path": layer}},
            }
        )
