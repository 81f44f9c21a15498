"""Telling whether two cohorts count time in one unit."""

from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from oncoflow.errors import InputError
from oncoflow.notices import notify
from oncoflow.outcomes.survival.horizons import horizons_of
from oncoflow.storage import stored

# Days, months and years lie 12 or more times apart. Weeks and months lie no further than two stages may.
_DOUBTFUL, _IMPLAUSIBLE = 2.0, 5.0
_LEAST_OF_EACH = 3.0


@stored("follow_up_clock")
class Clock(NamedTuple):
    """A cohort's horizons, the ninth decile of its times, and its time at risk for each event.

    Another unit stretches `span` and `wait` alike. A shorter study changes only the first, and a better
    prognosis mostly the second.
    """

    horizons: tuple[float, ...]
    span: float
    wait: float

    @classmethod
    def of(cls, targets: pd.DataFrame) -> Self:
        time, events = targets["time"], max(targets["event"].sum(), 1)
        return cls(horizons_of(targets), float(time.quantile(0.9)), float(time.sum() / events))


def require_one_unit(theirs: Clock, ours: Clock, path: Path) -> None:
    ratios = np.maximum([theirs.span, theirs.wait], 1e-12) / np.maximum([ours.span, ours.wait], 1e-12)
    longer = ratios.prod() > 1
    ratios = ratios if longer else 1 / ratios
    factor = np.sqrt(ratios.prod())
    found = (
        f"{path.name} has times about {factor:.0f} times {'longer' if longer else 'shorter'} than the "
        f"study's: nine in ten are within {theirs.span:.4g}, against {ours.span:.4g}."
    )
    if factor > _IMPLAUSIBLE and ratios.min() > _LEAST_OF_EACH:
        raise InputError(f"{found} They seem to be in another unit. Convert them to the study's.")
    if ratios.min() > _DOUBTFUL:
        notify(f"{found} If they are in another unit, every figure at a horizon is wrong.")
