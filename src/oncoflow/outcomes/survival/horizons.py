"""The times at which survival is predicted and judged. A table names them in its columns."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

_PREFIX = "survival_"
_IN_A_YEAR = {"day": 365, "week": 52, "month": 12, "year": 1}
# On either side of a horizon: events before it, and patients who were followed beyond it.
FEWEST_AT_A_HORIZON = 3


def horizon_text(horizon: float) -> str:
    return np.format_float_positional(horizon, trim="-")


def survival_columns(horizons: Iterable[float]) -> list[str]:
    return [_PREFIX + horizon_text(horizon) for horizon in horizons]


def horizons_of(table: pd.DataFrame) -> tuple[float, ...]:
    return tuple(float(name.removeprefix(_PREFIX)) for name in table if name.startswith(_PREFIX))


def status_at(known: pd.DataFrame, horizons: Sequence[float]) -> pd.DataFrame:
    """A column for each horizon: 1 if followed beyond it, 0 after an event, and blank if censored before."""
    horizons = sorted(set(horizons))
    ended = np.where(known[["event"]] == 1, 0, np.nan)
    status = np.where(known[["time"]].to_numpy() > horizons, 1, ended)
    return pd.DataFrame(status, index=known.index, columns=survival_columns(horizons))


def reached(targets: pd.DataFrame) -> list[float]:
    """The horizons that have enough samples on either side to be judged."""
    horizons = horizons_of(targets)
    statuses = targets[survival_columns(horizons)]
    fewest = np.minimum((statuses == 0).sum(), (statuses == 1).sum())
    return [horizon for horizon, count in zip(horizons, fewest, strict=True) if count >= FEWEST_AT_A_HORIZON]


def usual_horizons(known: pd.DataFrame, heading: str) -> list[float]:
    """1, 3 and 5 years if the heading gives the unit; else round numbers near the events' quartiles.

    Only those are kept that have a tenth of the events before them, and a tenth of the patients beyond.
    """
    time, events = known["time"], known["time"][known["event"] == 1]
    units = [count for unit, count in _IN_A_YEAR.items() if unit in heading.lower()]
    years = [float(count * span) for count in units[:1] for span in (1, 3, 5)]
    quartiles = sorted(
        {_rounded(quartile) for quartile in events.quantile([0.25, 0.5, 0.75]) if quartile > 0}
    )
    for horizons in (years, quartiles):
        if kept := [h for h in horizons if min((events <= h).mean(), (time > h).mean()) >= 0.1]:
            return kept
    return [float(events.quantile(0.25, interpolation="lower"))]


def _rounded(time: float) -> float:
    """To 1, 2 or 5 times a power of ten: steps so wide that a growing cohort seldom changes its horizons."""
    power = int(np.floor(np.log10(time)))
    return min(
        (float(f"{digit}e{power}") for digit in (1, 2, 5, 10)), key=lambda step: abs(np.log(step / time))
    )
