"""Simulated serum spectra in which twelve metabolites differ between lung cancer and health."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from oncoflow.assays.nmr.axis import Axis

_MEGAHERTZ = 600.0
_PATTERNS = {"s": (1,), "d": (1, 1), "t": (1, 2, 1), "q": (1, 3, 3, 1), "m": (1, 3, 4, 3, 1)}

# A level (roughly mM), then each signal's ppm, protons and pattern. A pattern carries its coupling in Hz,
# or for `b`, a broad line, its half width.
_COMPOUNDS = {
    "Lipids": (3.0, "0.86 9 b12, 1.27 24 b12, 1.57 2 b14, 2.00 4 b13, 2.23 2 b10, "
               "2.75 1.2 b16, 5.30 2.5 b14"),
    "Lactate": (1.8, "1.323 3 d7, 4.106 1 q7"),
    "Glycoprotein": (1.6, "2.038 3 b4"),
    "Alanine": (0.4, "1.476 3 d7.2, 3.78 1 q7.2"),
    "Threonine": (0.15, "1.32 3 d6.6, 3.583 1 d4.9, 4.25 1 m5"),
    "myo-Inositol": (0.06, "3.27 1 t9.4, 3.53 2 d10, 3.62 2 t9.7, 4.06 1 t2.9"),
    "Glutamine": (0.55, "2.13 2 m7, 2.45 2 m7, 3.77 1 t6"),
    "Proline": (0.2, "2.00 2 m7, 2.07 1 m7, 2.35 1 m7, 3.33 1 m6, 3.41 1 m6, 4.13 1 t7"),
    "Trimethylamine": (0.01, "2.89 9 s"),
    "Dimethylamine": (0.03, "2.72 6 s"),
    "3-Hydroxybutyrate": (0.15, "1.195 3 d6.3, 2.31 1 q6, 2.40 1 q6, 4.15 1 m6"),
    "Choline": (0.06, "3.20 9 s, 3.51 2 m3, 4.06 2 m3"),
    "Glucose": (5.0, "3.24 .6 t8.5, 3.41 1 t9, 3.47 1.2 m7, 3.53 .4 d10, 3.72 1.4 m7, 3.83 .8 m5, "
                "3.89 .6 d12, 4.64 .6 d8, 5.233 .4 d3.7"),
    "Choline phospholipids": (0.3, "3.215 9 b5"),
    "Valine": (0.23, "0.985 3 d7, 1.036 3 d7, 3.608 1 d4.3"),
    "Leucine": (0.13, "0.955 6 t6, 1.71 3 m7"),
    "Isoleucine": (0.06, "0.933 3 t7.4, 1.003 3 d7"),
    "Lysine": (0.18, "1.72 2 m7, 1.89 2 m7, 3.027 2 t7.5"),
    "Acetate": (0.05, "1.913 3 s"),
    "Acetone": (0.03, "2.226 6 s"),
    "Acetoacetate": (0.04, "2.27 3 s"),
    "Glutamate": (0.06, "2.35 2 m7"),
    "Pyruvate": (0.06, "2.366 3 s"),
    "Citrate": (0.11, "2.531 2 d15, 2.676 2 d15"),
    "Methionine": (0.03, "2.13 3 s, 2.64 2 t7.5"),
    "Creatine": (0.04, "3.034 3 s, 3.923 2 s"),
    "Creatinine": (0.08, "3.039 3 s, 4.048 2 s"),
    "Betaine": (0.04, "3.26 9 s, 3.89 2 s"),
    "Glycine": (0.25, "3.558 2 s"),
    "Glycerol": (0.08, "3.65 2 q5, 3.78 1 m5"),
    "Mannose": (0.05, "5.182 .7 d1.7"),
    "Tyrosine": (0.06, "6.895 2 d8.5, 7.192 2 d8.5"),
    "Histidine": (0.08, "7.06 1 s, 7.78 1 s"),
    "Phenylalanine": (0.06, "7.32 2 d7.5, 7.37 1 t7.5, 7.42 2 t7.5"),
    "Formate": (0.03, "8.455 1 s"),
    "Water": (3.0, "4.70 2 b8"),
}  # fmt: skip
# Up or down in cancer. The directions are the simulation's own.
PLANTED = dict(zip(_COMPOUNDS, (-1, 1, 1, -1, -1, -1, -1, -1, 1, 1, 1, -1), strict=False))
# The standard deviation of each log level, and a planted class difference in such deviations.
SPREAD, EFFECT = 0.25, 0.65


class Simulated(NamedTuple):
    spectra: pd.DataFrame
    labels: pd.Series


def simulate_serum(samples: int, seed: int, *, step: float = 0.002) -> Simulated:
    """Spectra with ppm errors, wandering peaks, dilution and noise; every other one is a cancer."""
    rng = np.random.default_rng(seed)
    is_case = np.arange(samples) % 2 == 1
    axis = Axis.even(0.2, 9.2, step)
    edges = np.append(axis.low, axis.high[-1])
    offsets = rng.normal(0.015, 0.015, samples)
    widths = 0.9 * rng.lognormal(0, 0.1, samples)
    areas = np.zeros((samples, len(edges)), dtype=np.float32)
    for name, (level, signals) in _COMPOUNDS.items():
        logs = rng.normal(size=samples) + EFFECT * PLANTED.get(name, 0) * is_case
        amounts = level * np.exp(SPREAD * logs)
        for ppm, protons, pattern in map(str.split, signals.split(",")):
            wander = 0.003 if name in ("Histidine", "Citrate") else 0.0007
            centres = float(ppm) + offsets + rng.normal(0, wander, samples)
            areas += _multiplet(edges, centres, amounts * float(protons), pattern, widths)
    spectra = np.diff(areas, axis=1) / step + rng.normal(
        0, 0.2 * np.sqrt(0.002 / step), (samples, len(edges) - 1)
    )
    spectra *= 1000 * rng.lognormal(0, 0.3, (samples, 1))
    ids = pd.Index([f"S{number + 1:04d}" for number in range(samples)], name="sample")
    frame = pd.DataFrame(spectra, index=ids, columns=[f"{centre:.5f}".rstrip("0") for centre in axis.centres])
    return Simulated(frame, pd.Series(np.where(is_case, "cancer", "healthy"), index=ids, name="diagnosis"))


def _multiplet(
    edges: np.ndarray, centres: np.ndarray, areas: np.ndarray, pattern: str, widths: np.ndarray
) -> np.ndarray:
    """The area of Lorentzian lines below each edge, so that differences are exact at any step."""
    hertz = float(pattern[1:] or 0)
    heights = np.array(_PATTERNS.get(pattern[0], (1,)))
    half_widths = (widths * hertz if pattern[0] == "b" else widths)[:, None].astype(np.float32)
    distance = (edges.astype(np.float32) - centres[:, None].astype(np.float32)) * np.float32(_MEGAHERTZ)
    below = np.zeros_like(distance)
    for line, height in enumerate(heights / heights.sum()):
        place = (line - (len(heights) - 1) / 2) * hertz
        below += float(height) * np.arctan((distance - place) / half_widths)
    return below * (areas[:, None] / np.pi).astype(np.float32)


def write_demo(folder: Path, seed: int) -> dict[str, Any]:
    """Write a table of spectra with its sample sheet, and give the study that reads them."""
    folder.mkdir(parents=True, exist_ok=True)
    spectra, labels = simulate_serum(160, seed)
    spectra.iloc[:, ::-1].round().astype(int).to_csv(folder / "spectra.tsv", sep="\t")
    labels.to_csv(folder / "samples.tsv", sep="\t")
    directions = pd.Series(PLANTED, name="direction").map({1: "up", -1: "down"})
    directions.rename_axis("metabolite").to_csv(folder / "planted.tsv", sep="\t")
    return {
        "samples": {
            "path": str(folder / "samples.tsv"),
            "id": "sample",
            "label": "diagnosis",
            "positive": "cancer",
        },
        "layers": {"nmr": {"kind": "nmr", "path": str(folder / "spectra.tsv"), "biofluid": "serum"}},
        "models": ["ct", "bag_ct", "psobag_ct", "plsda", "bag_plsda", "psobag_plsda"],
        "tuning": {"trials": 6},
    }
