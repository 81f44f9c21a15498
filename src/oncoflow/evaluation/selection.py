"""The AUC to expect of the leaderboard's winner, once the luck that helped it win is taken out."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from oncoflow.evaluation.intervals import Estimate

_DRAWS = 4000
DEPENDENCE = 2.0


def corrected_for_selection(candidates: Sequence[Estimate], *, seed: int) -> Estimate:
    """The first candidate's estimate, lowered by the optimism of having picked it from these.

    This is bootstrap bias-corrected cross-validation in its normal form. With A the candidates' AUCs and Z
    noise that has their covariance, A + Z and A - Z are independent, like a bootstrap sample and the patients
    that it leaves out: the winner is picked on one and judged on the other. Resampling patients would miss
    the dependence between folds, and so correct too little.
    """
    values = np.array([candidate.value for candidate in candidates])
    influence = np.array([candidate.influence for candidate in candidates])
    spreads, axes = np.linalg.eigh(DEPENDENCE * np.einsum("ip,jp->ij", influence, influence))
    root = (axes * np.sqrt(spreads.clip(min=0))) @ axes.T
    noise = np.random.default_rng(seed).standard_normal((_DRAWS // 2, len(values))) @ root
    # With each draw mirrored, a candidate that always wins is not corrected at all.
    noise = np.concatenate([noise, -noise])
    picked = (values + noise).argmax(axis=1)
    judged = (values - noise)[np.arange(_DRAWS), picked].mean()
    return replace(candidates[0], value=float(np.clip(judged.round(10), 0, values[0])))
