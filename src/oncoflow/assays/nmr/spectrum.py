"""One spectrum as its file holds it, and the grid on which all such spectra are laid."""

import math
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from oncoflow.assays.nmr.axis import Axis, averaged
from oncoflow.errors import InputError

MAX_POINTS = 2**21
_MAX_FILE_BYTES = 2**27

# The same for every spectrum, so that its values never depend on those read with it.
_GRID_STEP = 0.0005
GRID_PPM = np.arange(22_000, -2_001, -1) * _GRID_STEP
_GRID_EDGES = np.append(GRID_PPM + _GRID_STEP / 2, GRID_PPM[-1] - _GRID_STEP / 2)


@cache
def grid_labels() -> pd.Index:
    return pd.Index([f"{ppm:.4f}" for ppm in GRID_PPM.tolist()])


@lru_cache(maxsize=2)
def _numbered(points: int) -> Axis:
    edges = np.arange(points + 1) - 0.5
    return Axis(edges[:-1], edges[1:])


class Spectrum(NamedTuple):
    """Real intensities in equal steps from the ppm `first` to the ppm `last`."""

    intensities: np.ndarray
    first: float
    last: float

    def on_grid(self, source: object) -> np.ndarray:
        """The mean intensity around each of `GRID_PPM`; NaN beyond the spectrum's ends."""
        if len(self.intensities) < 16 or not np.isfinite(self.intensities).all():
            raise InputError(f"{source} is damaged: it has too few points, or some that are not numbers.")
        if not 0.1 < abs(self.first - self.last) < 100:
            raise InputError(
                f"{source} runs from {self.first:.4g} to {self.last:.4g} ppm, which is no proton spectrum."
            )
        points, (high, low) = len(self.intensities), sorted((self.first, self.last), reverse=True)
        falling = self.intensities[None, :: 1 if self.first > self.last else -1]
        # Counted in points, the spectrum's own axis need not be built anew each time.
        edges = (high - _GRID_EDGES) * ((points - 1) / (high - low))
        means = averaged(falling, _numbered(points), Axis(edges[:-1], edges[1:]))[0]
        if np.isnan(means).all():
            raise InputError(f"{source} has nothing between -1 and 11 ppm. Check its ppm axis.")
        return means


def finite_number(text: str, source: Path, what: str) -> float:
    """A number that a file must state."""
    with suppress(ValueError):
        if math.isfinite(number := float(text)):
            return number
    raise InputError(f"{source} gives no number for {what}. Export or copy it again.")


def file_bytes(path: Path) -> bytes:
    """The content of one of a spectrum's files, which are never very large."""
    try:
        if path.stat().st_size > _MAX_FILE_BYTES:
            raise InputError(f"{path} is over {_MAX_FILE_BYTES >> 20} MB, too large for a 1D spectrum.")
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
