"""Referencing: how far each spectrum lies from the true ppm scale, judged by signals that do not move."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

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


_LACTATE = Line(1.323, 0.0116, 0.004)
LANDMARKS = {
    "glucose": Landmark("the glucose doublet", Line(5.233, 0.0062, 0.0025), _LACTATE, 0.15),
    "alanine": Landmark("the alanine doublet", Line(1.476, 0.012, 0.004), _LACTATE, 0.12),
    "tsp": Landmark("the TSP singlet", Line(0.0), None, 0.2),
    "creatinine": Landmark("the creatinine singlet", Line(3.048), Line(4.06, blur=0.006), 0.12),
}
# In multiples of the median response nearby. Pure noise reaches about five.
_PROMINENCE = 8.0
_FLANK = 0.04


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
    step = 0.001
    count = round(landmark.reach / step)
    trials = np.arange(-count, count + 1) * step
    response = _response(spectra, axis, landmark.line, trials)
    possible = response > _PROMINENCE * _typical(response)
    if landmark.witness is not None:
        witness = _response(spectra, axis, landmark.witness, trials)
        possible &= witness > np.maximum(2 * _typical(witness), 0.05 * response)
    possible &= (response >= np.roll(response, 1, axis=1)) & (response >= np.roll(response, -1, axis=1))
    position = summit(np.nan_to_num(response), np.where(possible, response, 0).argmax(axis=1))
    return np.where(possible.any(axis=1), trials[0] + position * step, np.nan)


def _response(spectra: np.ndarray, axis: Axis, line: Line, trials: np.ndarray) -> np.ndarray:
    """A matched filter that ignores level and slope, at each trial offset; NaN where data are lacking."""
    step = trials[1] - trials[0]
    blur = max(line.blur, axis.step * 0.6)
    width = blur + line.splitting / 2
    taps = round(4 * width / step)
    distance = np.arange(-taps, taps + 1) * step
    peak = np.exp(-0.5 * ((np.abs(distance) - line.splitting / 2) / blur) ** 2)
    surround = np.exp(-0.5 * (distance / (2 * width)) ** 2)
    kernel = peak / peak.sum() - surround / surround.sum()
    centres = line.ppm + trials[0] + np.arange(-taps, len(trials) + taps) * step
    window = averaged(spectra, axis, Axis(centres - step / 2, centres + step / 2))
    return np.einsum("stk,k->st", np.lib.stride_tricks.sliding_window_view(window, len(kernel), 1), kernel)


def _typical(response: np.ndarray) -> np.ndarray:
    return row_medians(np.abs(response))[:, None]


def row_medians(values: np.ndarray) -> np.ndarray:
    """The median of each row's numbers; NaN, without a warning, for a row that has none."""
    ordered = np.sort(values, axis=1)
    count, rows = (~np.isnan(ordered)).sum(axis=1), np.arange(len(values))
    return (ordered[rows, (count - 1) // 2] + ordered[rows, count // 2]) / 2


def summit(curves: np.ndarray, best: np.ndarray) -> np.ndarray:
    """The position `best` of each row, refined by a parabola through it and its two neighbours."""
    inner = np.clip(best, 1, curves.shape[1] - 2)
    left, top, right = (curves[np.arange(len(curves)), inner + side] for side in (-1, 0, 1))
    bend = 2 * top - left - right
    move = np.divide(right - left, 2 * bend, out=np.zeros(len(curves)), where=(bend > 0) & (inner == best))
    return best + np.clip(move, -0.5, 0.5)
