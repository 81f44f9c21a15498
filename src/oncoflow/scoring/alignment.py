"""Laying one laboratory's features onto another's, without assuming that their classes are as common."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from oncoflow.storage import stored


@stored("alignment")
@dataclass(frozen=True)
class Alignment:
    """Each feature becomes `feature * scale + shift`.

    A featurizer puts a gap at exactly 0, the training mean. It says nothing at any site, and stays there.
    """

    shift: np.ndarray
    scale: np.ndarray

    def transform(self, features: pd.DataFrame) -> pd.DataFrame:
        values = features.to_numpy(dtype=float)
        aligned = np.where(values == 0, 0, values * self.scale + self.shift)
        return pd.DataFrame(aligned, index=features.index, columns=features.columns)


def align(features: pd.DataFrame, centres: np.ndarray, spread: np.ndarray, shares: np.ndarray) -> Alignment:
    """Give a site's features the means and spreads that the reference would have with the site's classes.

    `centres` (classes x features) and `spread` (within classes) describe the reference, and `shares` are the
    classes' shares of the site's samples. As in ComBat (Johnson et al. 2007), what chance explains is shrunk
    away. A feature that does not vary at the site is set to the training mean.
    """
    mean, deviation, count = moments(features)
    varies = deviation > 0
    shift, scale = np.zeros((2, len(varies)))
    if varies.any():
        mean, deviation, count = mean[varies], deviation[varies], count[varies]
        wanted = shares @ centres[:, varies]
        wanted_deviation = np.sqrt(spread[varies] ** 2 + shares @ (centres[:, varies] - wanted) ** 2)
        # Omics features have heavy tails, so a log deviation is twice as uncertain as a normal sample's.
        scale[varies] = np.exp(_shrunk(np.log(wanted_deviation / deviation), 1 / count))
        offset = (mean - wanted) / wanted_deviation
        chance = np.minimum(deviation / wanted_deviation, 1) ** 2 / count
        left = offset * _chance_share(offset, chance) * wanted_deviation
        shift[varies] = wanted + left - mean * scale[varies]
    return Alignment(shift, scale)


def displacement(features: pd.DataFrame, centres: np.ndarray, spread: np.ndarray, trained_on: int) -> float:
    """How far a site's features lie from the reference's, in deviations, or 0 if that may well be chance.

    Class shares explain a shift along the line between the centres, so that does not count. Another spread
    does, and so do features that the site lacks.
    """
    mean, deviation, count = moments(features)
    varies = deviation > 0
    if varies.sum() <= 2 * len(centres):
        return np.inf
    # By the site's own spread where that is wider, or one outlier in a quiet feature would pass for a shift.
    unit = np.maximum(spread, deviation)
    axes = ((centres[1:] - centres[0]) / unit)[:, varies].T
    offset = ((mean - centres[0]) / unit)[varies]
    shift = offset - axes @ np.linalg.lstsq(axes, offset)[0]
    total = np.sqrt(spread**2 + centres.var(axis=0))
    # One class alone has the spread within classes, and a mixture at most about the total.
    narrower, wider = (np.median(np.log(deviation[varies] / usual[varies])) for usual in (spread, total))
    stretch = max(-narrower, wider, 0)
    chance = np.mean(1 / count[varies]) + len(centres) / max(trained_on, 1)
    excess = np.mean(shift**2) + stretch**2 + np.mean(~varies) ** 2 - chance
    return float(np.sqrt(excess)) if excess > chance else 0.0


def moments(features: pd.DataFrame) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each feature's mean, deviation and number of values. One with under three values does not vary."""
    values = features.to_numpy(dtype=float)
    seen = values != 0
    count = np.maximum(seen.sum(axis=0), 1)
    mean = values.sum(axis=0) / count
    deviation = np.sqrt(((values - mean) ** 2).sum(axis=0, where=seen) / np.maximum(count - 1, 1))
    return mean, np.where((count > 2) & (deviation > 1e-9 * np.abs(mean)), deviation, 0), count


def _shrunk(estimates: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """Empirical Bayes, towards the median."""
    departures = estimates - np.median(estimates)
    return estimates - departures * _chance_share(departures, noise)


def _chance_share(departures: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """The share of each departure from 0 that is noise of this variance."""
    return noise / (noise + max(np.mean(departures**2 - noise), 0))
