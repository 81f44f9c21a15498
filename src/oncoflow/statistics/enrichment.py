"""Whether a set of genes or metabolites holds more markers than the others that were measured."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy import special, stats
from sklearn.isotonic import isotonic_regression


def enrichment(
    is_marker: np.ndarray, probes: np.ndarray, residuals: np.ndarray, sets: Mapping[str, np.ndarray]
) -> pd.DataFrame:
    """A row for each set, given as positions among the genes. `residuals` is samples x genes.

    `p_independent` is from Wallenius' distribution, as in goseq (Young et al. 2010): a gene's chance of being
    a marker rises with its `probes`. Correlated genes become markers together, so `p_value` divides its
    squared normal score by the set's `design_effect`, after Rao and Scott (1981).
    """
    _, group, sizes = np.unique(probes, return_inverse=True, return_counts=True)
    chances = isotonic_regression(np.bincount(group, is_marker) / sizes, sample_weight=sizes)[group]
    lengths = np.linalg.norm(residuals, axis=0)
    directions, rows = residuals / np.where(lengths > 1e-9, lengths, np.inf), []
    for members in sets.values():
        found, expected = int(is_marker[members].sum()), chances[members].sum()
        tail = _upper_tail(found, len(members), expected, len(is_marker), int(is_marker.sum()))
        rows.append((len(members), found, expected, _design_effect(directions[:, members]), tail))
    table = pd.DataFrame(rows, columns=["measured", "markers", "expected", "design_effect", "p_independent"])
    score = -special.ndtri(table["p_independent"].clip(1e-300, 1))
    table["p_value"] = np.maximum(
        special.ndtr(-score / np.sqrt(table["design_effect"])), table["p_independent"]
    )
    table["q_value"] = stats.false_discovery_control(table["p_value"])
    return table.set_axis(pd.Index(list(sets), name="set"))


def _upper_tail(found: int, size: int, expected: float, genes: int, markers: int) -> float:
    if not found or markers - expected < 1e-9:
        return 1.0
    odds = (expected / size) / ((markers - expected) / (genes - size))
    counts = np.arange(found, min(size, markers) + 1)
    if np.isclose(odds, 1):
        return min(stats.hypergeom.pmf(counts, genes, size, markers).sum(), 1.0)
    return min(stats.nchypergeom_wallenius.pmf(counts, genes, size, markers, odds).sum(), 1.0)


def _design_effect(directions: np.ndarray) -> float:
    """A marker may go either way, so what ties two genes is their squared correlation, beyond chance."""
    samples, genes = directions.shape
    gram = directions.T @ directions if genes < samples else directions @ directions.T
    shared = ((gram**2).sum() - np.trace(gram)) / (genes * (genes - 1))
    chance = 1 / (samples - 1)
    return 1 + (genes - 1) * max(shared - chance, 0) / (1 - chance)
