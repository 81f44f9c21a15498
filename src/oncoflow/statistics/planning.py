"""What a larger study would bring, and how large a validation must be."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.optimize import brentq

from oncoflow.statistics.comparisons import Difference, paired_test
from oncoflow.statistics.intervals import Estimate


def patients_needed(estimate: Estimate, patients: int, reach: float, *, around: float | None = None) -> int:
    """How many new patients, mixed like these, give a frozen model an interval of this half-width."""

    def excess(count: float) -> float:
        times = count / patients
        influence, size = estimate.influence / np.sqrt(times), estimate.size * times
        frozen = replace(estimate, influence=influence, size=size, dependence=1.0, batches=None)
        low, high = frozen.interval(around=around)
        return (high - low) / 2 - reach

    return int(np.ceil(brentq(excess, 2, 1e12, xtol=0.01))) if excess(2) > 0 else 2


def projected_gain(
    sizes: Sequence[float], estimates: Sequence[Estimate], now: float, then: float
) -> Difference:
    """The rise in a metric from `now` to `then` training patients, along `a - b / sqrt(patients)`.

    The slope is a weighted sum of estimates from the same samples, so it is tested as any paired difference.
    """
    places = np.asarray(sizes, dtype=float) ** -0.5
    places -= places.mean()
    weights = places / (places @ places) * (then**-0.5 - now**-0.5)
    terms = [
        replace(one, value=weight * one.value, influence=weight * one.influence)
        for weight, one in zip(weights, estimates, strict=True)
    ]
    gain = paired_test(terms, [])
    room = 1 - estimates[-1].value
    return Difference._make([*np.minimum(gain[:3], room), gain.p_value])
