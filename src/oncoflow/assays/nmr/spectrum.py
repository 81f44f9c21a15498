"""One spectrum as its file holds it, and the grid on which all such spectra are laid."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from oncoflow.assays.nmr.axis import Axis, averaged
from oncoflow.errors import InputError

MAX_POINTS = 2**21
_MAX_FILE_BYTES = 2**27

# The same for every spectrum, so that its values never depend on those read with it.
_GRID_STEP = 0.0005
GRID_PPM = np.arange(22_000, -2_001, -1) * _GRID_STEP
_GRID = Axis(GRID_PPM[::-1] - _GRID_STEP / 2, GRID_PPM[::-1] + _GRID_STEP / 2)


class Spectrum(NamedTuple):
    """Real intensities in equal steps from the ppm `first` to the ppm `last`."""

    intensities: np.ndarray
    first: float
    last: float

    def ascending(self) -> tuple[np.ndarray, Axis]:
        """The intensities as one row from the lowest ppm up, and their axis."""
        centres = np.linspace(*sorted((self.first, self.last)), len(self.intensities))
        half = (centres[1] - centres[0]) / 2
        row = self.intensities[None, :: 1 if self.first < self.last else -1]
        return row, Axis(centres - half, centres + half)

    def on_grid(self, source: object) -> np.ndarray:
        """The mean intensity around each of `GRID_PPM`; NaN beyond the spectrum's ends."""
        if len(self.intensities) < 16 or not np.isfinite(self.intensities).all():
            raise InputError(f"{source} is damaged: it has too few points, or some that are not numbers.")
        if not 0.1 < abs(self.first - self.last) < 100:
            raise InputError(
                f"{source} runs from {self.first:.4g} to {self.last:.4g} ppm, which is no proton spectrum."
            )
        means = averaged(*self.ascending(), _GRID)[0, ::-1]
        if np.isnan(means).all():
            raise InputError(f"{source} has nothing between -1 and 11 ppm. Check its ppm axis.")
        return means


def file_bytes(path: Path) -> bytes:
    """The content of one of a spectrum's files, which are never very large."""
    try:
        if path.stat().st_size > _MAX_FILE_BYTES:
            raise InputError(f"{path} is over {_MAX_FILE_BYTES >> 20} MB, too large for a 1D spectrum.")
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
