"""The score to expect of the leaderboard's winner, once the luck that helped it win is taken out."""

from collections.abc import Sequence

import numpy as np

from oncoflow.statistics.intervals import Estimate, Interval

_DRAWS = 4000


def corrected_for_selection(candidates: Sequence[Estimate], *, seed: int) -> Interval:
    """The first candidate's score less the optimism of having picked it from these, and its interval.

    A parametric bootstrap: noise with the covariance of the candidates' scores is added to them, the best is
    picked again, and the mean noise of the one picked is the optimism. Resampling patients instead would miss
    the dependence between folds, and so correct too little.
    """
    candidates = [candidate for candidate in candidates if not np.isnan(candidate.value)]
    values = np.array([candidate.value for candidate in candidates])
    influence = np.array([candidate.influence * np.sqrt(candidate.dependence) for candidate in candidates])
    spreads, axes = np.linalg.eigh(influence @ influence.T)
    root = (axes * np.sqrt(spreads.clip(min=0))) @ axes.T
    noise = np.random.default_rng(seed).standard_normal((_DRAWS // 2, len(values))) @ root
    # With each draw mirrored, a candidate that always wins is not corrected at all.
    noise = np.concatenate([noise, -noise])
    optimism = noise[np.arange(_DRAWS), (values + noise).argmax(axis=1)].mean()
    # Rounding keeps the figure the same whatever the linear algebra library's thread count.
    corrected = float(max(values[0] - optimism.round(6), 0))
    return Interval(corrected, *candidates[0].interval(around=corrected))
