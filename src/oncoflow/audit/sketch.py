"""A small, scale-free picture of a layer that owes nothing to the labels, for the audit and the PCA."""

from typing import NamedTuple

import numpy as np
import pandas as pd

_SAMPLED = 4000
_FEWEST_KEPT = 200


class Sketch(NamedTuple):
    """`ranks` is samples x features, centred, and 0 for a gap. `surprise` is how unlikely each sample's
    exact values are among the others', in nats.
    """

    ranks: np.ndarray
    surprise: np.ndarray


def sketch_of(values: pd.DataFrame) -> Sketch:
    """The ranks of the most variable quarter, or 200, of up to 4,000 evenly spread features."""
    chosen = _some_features(values)
    ranks, surprise = np.zeros(chosen.shape[::-1]), np.zeros(len(chosen))
    for column, feature in zip(ranks, chosen.T, strict=True):
        seen = ~np.isnan(feature)
        _, level, counts = np.unique(feature[seen], return_inverse=True, return_counts=True)
        shares = counts / max(seen.sum(), 1)
        column[seen] = (shares.cumsum() - shares / 2 - 0.5)[level]
        surprise[seen] -= np.log(shares)[level]
    return Sketch(ranks[ranks.any(axis=1)].T, surprise)


def _some_features(values: pd.DataFrame) -> np.ndarray:
    n_features = values.shape[1]
    # Runs of adjacent columns, so that little of a wide memory map is paged in.
    run = min(1 + n_features // 10_000, _SAMPLED)
    starts = np.linspace(0, n_features - run, _SAMPLED // run).astype(int)
    chosen = values.to_numpy()[:, np.unique(starts[:, None] + np.arange(run))].astype(float)
    measured = np.where(np.isfinite(chosen), chosen, np.nan)
    if n_features >= 50:
        # A rerun differs from the first run mostly in depth or dilution.
        totals = np.nansum(np.abs(measured), axis=1, keepdims=True)
        chosen, measured = (part / np.where(totals > 0, totals, 1) for part in (chosen, measured))
    # The rest are mostly noise: rare counts, a spectrum's baseline, probes that never change.
    # Values beyond a detection limit are infinite: they rank lowest or highest, and count as the extremes.
    spread = pd.DataFrame(chosen.clip(np.fmin.reduce(measured), np.fmax.reduce(measured))).std().to_numpy()
    return chosen[:, np.argsort(-spread, kind="stable")[: max(len(spread) // 4, _FEWEST_KEPT)]]
