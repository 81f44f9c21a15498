"""Labels shuffled under the null, and the p value that refits on them give."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from oncoflow.cohort import Design


def permuted(design: Design, rng: np.random.Generator) -> Design:
    """Outcomes shuffled among units, a unit being a patient's samples of one class.

    Replicates move together, so they cannot narrow the null. Pairs are broken up: were they kept, normal
    labels would stay with the patients who gave a normal sample, and with half of the real normals.
    """
    first_rows = np.unique(design.units, return_index=True)[1]
    donors = design.of(design.samples[rng.permutation(first_rows)[design.units]])
    return replace(
        design, labels=donors.labels.set_axis(design.samples), targets=donors.targets.set_axis(design.samples)
    )


def p_value(observed: float, refits: Sequence[float]) -> float:
    """The share of refits that did at least as well, with the observed one counted among them."""
    return (1 + sum(score >= observed - 1e-12 for score in refits)) / (1 + len(refits))
