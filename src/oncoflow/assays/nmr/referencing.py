"""Referencing: how far each spectrum lies from the true ppm scale, judged by signals that do not move."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.ndimage import correlate1d, maximum_filter1d

from oncoflow.assays.nmr.axis import Axis, averaged


class Line(NamedTuple):
    """A singlet, or a doublet whose lines are `splitting` ppm apart at 600 MHz."""

    ppm: float
    splitting: float = 0.0
    blur: float = 0.002


class Landmark(NamedTuple):
    """A signal sought within `reach` ppm of its place. Its witness tells it from a look-alike."""

    title: str
    line: Line
    witness: Line | None
    reach: float
    sharpness: float = 0.04


LANDMARKS = {
    "glucose": Landmark("the glucose doublet", Line(5.233, 0.0062, 0.0025), None, 0.15),
    "alanine": Landmark("the alanine doublet", Line(1.476, 0.012, 0.003), Line(1.323, 0.0116, 0.003), 0.12),
    # Bound to albumin, TSP is a broad line.
    "tsp": Landmark("the TSP singlet", Line(0.0, blur=0.008), None, 0.2, sharpness=0.0),
    "creatinine": Landmark("the creatinine singlet", Line(3.048), Line(4.06), 0.12),
}
# In multiples of the lower quartile of the responses nearby. Pure noise reaches about ten.
_PROMINENCE = 16.0
_FLANK = 0.04
_STEP = 0.001


def regions_read(landmarks: Sequence[str]) -> list[tuple[float, float]]:
    """The parts of a spectrum in which these landmarks are sought."""
    return [
        (line.ppm - landmark.reach - _FLANK, line.ppm + landmark.reach + _FLANK)
        for landmark in (LANDMARKS[name] for name in landmarks)
        for line in (landmark.line, landmark.witness)
        if line is not None
    ]


def reference_offsets(spectra: np.ndarray, axis: Axis, landmarks: Sequence[str]) -> np.ndarray:
    """Each spectrum's ppm minus the true one, by the first landmark found in it; NaN if none is."""
    offsets = np.full(len(spectra), np.nan)
    for name in landmarks:
        if (lost := np.isnan(offsets)).any():
            offsets[lost] = _locate(spectra if lost.all() else spectra[lost], axis, LANDMARKS[name])
    return offsets


def _locate(spectra: np.ndarray, axis: Axis, landmark: Landmark) -> np.ndarray:
    count = round(landmark.reach / _STEP)
    response, relief = _response(spectra, axis, landmark.line, count)
    sizes = np.sort(np.abs(response), axis=1)
    quartiles = np.take_along_axis(sizes, np.isfinite(sizes).sum(axis=1, keepdims=True) // 4, axis=1)
    possible = response > _PROMINENCE * quartiles
    # The top of a broad lipid signal is prominent too, but it is not sharp.
    possible &= response > landmark.sharpness * relief
    beside = np.pad(response, ((0, 0), (1, 1)), constant_values=np.inf)
    possible &= (response >= beside[:, :-2]) & (response >= beside[:, 2:])
    strength = response
    if landmark.witness is not None:
        witness = np.nan_to_num(_response(spectra, axis, landmark.witness, count)[0])
        witness = maximum_filter1d(witness, 21, axis=1)
        possible &= witness > 0.2 * response
        # The weaker of the pair decides, and the landmark itself where the witness is the same.
        strength = np.minimum(response, witness) + 0.01 * response
    position = summit(np.nan_to_num(response), np.where(possible, strength, 0).argmax(axis=1))
    return np.where(possible.any(axis=1), (position - count) * _STEP, np.nan)


def _response(spectra: np.ndarray, axis: Axis, line: Line, count: int) -> tuple[np.ndarray, np.ndarray]:
    """A matched filter, blind to a curved background, up to `count` steps either way; NaN without data.

    Also how far the spectrum stands above its lowest point nearby.
    """
    blur = max(line.blur, axis.step / 2)
    taps = round(4 * (blur + line.splitting / 2) / _STEP)
    distance = np.linspace(-1, 1, 2 * taps + 1)
    peak = np.exp(-0.5 * ((np.abs(distance) * taps * _STEP - line.splitting / 2) / blur) ** 2)
    taper = np.cos(distance * np.pi / 2)
    background = np.polyval(np.polyfit(distance, peak, 2, w=taper), distance)
    kernel = (peak - background) * taper**2 / peak.sum()
    centres = line.ppm + np.arange(-count - taps, count + taps + 1) * _STEP
    window = averaged(spectra, axis, Axis(centres - _STEP / 2, centres + _STEP / 2))
    relief = window - np.fmin.reduce(window, axis=1, keepdims=True)
    return correlate1d(window, kernel, axis=1)[:, taps:-taps], relief[:, taps:-taps]


def summit(curves: np.ndarray, best: np.ndarray) -> np.ndarray:
    """The position `best` of each row, refined by a parabola through it and its two neighbours."""
    inner = np.clip(best, 1, curves.shape[1] - 2)
    left, top, right = (curves[np.arange(len(curves)), inner + side] for side in (-1, 0, 1))
    bend = 2 * top - left - right
    move = np.divide(right - left, 2 * bend, out=np.zeros(len(curves)), where=(bend > 0) & (inner == best))
    return best + np.clip(move, -0.5, 0.5)
