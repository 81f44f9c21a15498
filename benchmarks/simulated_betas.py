"""Simulated two-group methylation with known answers, for the benchmarks and the tests."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit


class Simulated(NamedTuple):
    betas: np.ndarray
    is_case: np.ndarray
    shifted: np.ndarray


def independent_probes(
    rng: np.random.Generator,
    sizes: tuple[int, int],
    *,
    probes: int = 8000,
    spreads: tuple[float, float] = (1, 1),
    outliers: float = 0,
    affected: float = 1,
) -> Simulated:
    """Beta-distributed probes with low, middle and high modes and a precision near 50.

    A tenth are shifted by 0.03-0.20 toward the middle in cases, or three times as far in an `affected`
    share of them. `sizes` and `spreads` are of cases and controls; a wider group keeps its mean. An
    outlier is a uniform draw.
    """
    mode = rng.choice(3, probes, p=[0.4, 0.2, 0.4])
    means = rng.normal(np.array([0.1, 0.5, 0.85])[mode], np.array([0.04, 0.1, 0.05])[mode]).clip(0.03, 0.97)
    precision = 50 * rng.lognormal(0, 0.3, probes)
    shifted = rng.random(probes) < 0.1
    shifts = shifted * rng.uniform(0.03, 0.2, probes) * np.where(means < 0.5, 1, -1)
    is_case = np.arange(sum(sizes)) < sizes[0]
    responds = is_case[:, None] * (
        1 if affected == 1 else 3 * (rng.random((len(is_case), probes)) < affected)
    )
    centres = (means + responds * shifts).clip(0.03, 0.97)
    precisions = np.maximum((precision + 1) / np.repeat(spreads, sizes)[:, None] ** 2 - 1, 1)
    betas = rng.beta(centres * precisions, (1 - centres) * precisions)
    return Simulated(_contaminated(betas, outliers, rng), is_case, shifted)


def logit_normal_probes(
    rng: np.random.Generator,
    sizes: tuple[int, int],
    *,
    probes: int = 8000,
    spreads: tuple[float, float] = (1, 1),
    outliers: float = 0,
    level_sd: float = 0,
    alike: bool = True,
) -> Simulated:
    """Probes whose logits are normal, with means about 0 (a beta of 0.5) and standard deviations about 0.35.

    A tenth are shifted either way in cases, by 1.5 to 3.5 typical standard errors. A wider group keeps
    its mean logit. Unless the groups are `alike`, a probe's spread in one says nothing of it in the other.
    """
    sds = 0.35 * np.c_[list(spreads)] * rng.lognormal(0, 0.4, (1 if alike else 2, probes))
    shifted = rng.random(probes) < 0.1
    error = 0.35 * np.sqrt(np.sum(np.square(spreads) / sizes))
    shifts = shifted * error * rng.uniform(1.5, 3.5, probes) * rng.choice([-1, 1], probes)
    is_case = np.arange(sum(sizes)) < sizes[0]
    noise = rng.normal(0, np.repeat(sds, sizes, axis=0))
    betas = expit(rng.normal(0, level_sd, probes) + np.outer(is_case, shifts) + noise)
    return Simulated(_contaminated(betas, outliers, rng), is_case, shifted)


def _contaminated(betas: np.ndarray, share: float, rng: np.random.Generator) -> np.ndarray:
    replaced = rng.random(betas.shape) < share
    betas[replaced] = rng.random(replaced.sum())
    return betas


def neighbouring_probes(
    rng: np.random.Generator, sizes: tuple[int, int], *, islands: int = 500, correlation: float = 0.5
) -> tuple[Simulated, pd.DataFrame]:
    """Islands of 12 correlated probes, and their annotation. In every tenth, the middle 6 are shifted."""
    island, place = np.divmod(np.arange(12 * islands), 12)
    is_case = np.arange(sum(sizes)) < sizes[0]
    shifted = (island % 10 == 0) & (place >= 3) & (place < 9)
    noise = np.sqrt(correlation) * rng.normal(size=(len(is_case), islands))[:, island]
    noise += np.sqrt(1 - correlation) * rng.normal(size=noise.shape)
    shifts = (rng.uniform(0.3, 1, islands) * rng.choice([-1, 1], islands))[island] * shifted
    betas = expit(rng.normal(0, 1.5, islands)[island] + 0.4 * noise + np.outer(is_case, shifts))
    annotation = pd.DataFrame({"chr": "chr1", "pos": 10_000 * (island + 1) + 100 * place})
    return Simulated(betas, is_case, shifted), annotation
