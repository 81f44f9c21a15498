"""From a free induction decay to a phased spectrum with a flat baseline."""

from typing import NamedTuple

import numpy as np
from scipy import fft
from scipy.linalg import solveh_banded
from scipy.ndimage import gaussian_filter1d

from oncoflow.assays.nmr.axis import Axis
from oncoflow.assays.nmr.referencing import reference_offsets
from oncoflow.assays.nmr.spectrum import Spectrum
from oncoflow.errors import InputError

_LINE_BROADENING_HZ = 0.3
# All in ppm. A stiffness is the distance over which a baseline may bend.
_WATER_REACH = 0.4
_BLOCK = 0.005
_PHASING_STIFFNESS = 0.1
# Stiffness and asymmetry. A flexible baseline also removes what CPMG leaves of the proteins' envelope.
_BASELINES = {"stiff": (2.0, 0.01), "flexible": (0.035, 0.05)}


class Fid(NamedTuple):
    """Complex points, in which a signal above the carrier has a positive frequency.

    `carrier` is in ppm, and is taken to lie on water. `delay` is the digital filter's, in points, or
    None if the file does not say. `exact_delay` means that no first-order phase error is left after it.
    Without `known_sense` the spectrum may be mirrored, as it is between Bruker and Varian.
    """

    points: np.ndarray
    sweep_hz: float
    megahertz: float
    carrier: float
    delay: float | None
    pulse_program: str = ""
    exact_delay: bool = False
    known_sense: bool = True


def processed(fid: Fid, source: object, *, baseline: str | None = None) -> Spectrum:
    """Broaden, zero-fill, transform, phase, flatten, and put TSP at 0 ppm if there is any."""
    sweep = _checked_sweep(fid, source)
    size = 2 * fft.next_fast_len(len(fid.points))
    turns = fft.fftshift(fft.fftfreq(size))
    # The filter's response reaches half of its height about when the signal truly starts.
    start = np.abs(fid.points[:256])
    delay = float(np.argmax(start > start.max() / 2)) if fid.delay is None else fid.delay
    seconds = (np.arange(len(fid.points)) - delay).clip(min=0) / fid.sweep_hz
    decay = fid.points * np.exp(-np.pi * _LINE_BROADENING_HZ * seconds)
    if delay == 0:
        decay[0] /= 2
    signal = fft.fftshift(fft.fft(decay, size)) * np.exp(2j * np.pi * delay * turns)

    offsets = turns * sweep
    if not fid.known_sense:
        # Any biofluid has more signal below water than above it.
        below, above = (np.abs(np.diff(signal[np.abs(offsets - side) < 1.7])).sum() for side in (-2.3, 2.3))
        signal = signal if below >= above else np.roll(signal[::-1], 1).conj()
    # A delay that is wrong by one point turns the phase by a full circle over the sweep.
    max_slope = 0 if fid.exact_delay else (3 if fid.delay is None else 0.3) * 2 * np.pi / sweep
    phase, slope = _phase_of_peaks(signal, offsets, max_slope)
    phase, slope = _phase_of_baseline(signal, offsets, phase, slope, fit_slope=not fid.exact_delay)
    real = (signal * np.exp(-1j * (phase + slope * offsets))).real
    baseline = baseline or ("flexible" if "cpmg" in fid.pulse_program.lower() else "stiff")
    flat = real - _baseline(real, offsets, *_BASELINES[baseline])
    ppm, half = fid.carrier + offsets, sweep / size / 2
    error = np.nan_to_num(reference_offsets(flat[None], Axis(ppm - half, ppm + half), ["tsp"])[0])
    return Spectrum(flat, ppm[0] - error, ppm[-1] - error)


def _checked_sweep(fid: Fid, source: object) -> float:
    sweep = fid.sweep_hz / fid.megahertz if 1 < fid.megahertz < 5000 else np.nan
    if not (5 < sweep < 100 and abs(fid.carrier) < 20 and 0 <= (fid.delay or 0) < 256):
        raise InputError(f"{source} has a sweep width, frequency or filter delay that fits no proton FID.")
    if len(fid.points) < 2048 or not 0 < np.abs(fid.points).max() < 1e100:
        raise InputError(f"{source} holds an FID that is empty, too short or damaged. Export it again.")
    return sweep


def _blocks(values: np.ndarray, offsets: np.ndarray, width: float) -> tuple[np.ndarray, np.ndarray]:
    """Means over blocks of about `width` ppm, and where the blocks lie."""
    length = max(round(width / (offsets[1] - offsets[0])), 1)
    whole = len(values) // length * length
    return values[:whole].reshape(-1, length).mean(axis=1), offsets[:whole].reshape(-1, length).mean(axis=1)


def _phase_of_peaks(signal: np.ndarray, offsets: np.ndarray, max_slope: float) -> tuple[float, float]:
    """A first guess: over a phased line, minus the curvature times its size sums to a positive number."""
    signal, offsets = _blocks(signal, offsets, 0.001)
    curvature = -gaussian_filter1d(np.gradient(np.gradient(signal)), 2)
    curvature[(np.abs(offsets) < _WATER_REACH) | (np.abs(offsets) > 0.9 * offsets[-1])] = 0
    votes, places = _blocks(curvature * np.abs(curvature), offsets, 0.1)
    votes = np.sqrt(np.abs(votes)) * np.exp(1j * np.angle(votes))
    slopes = np.linspace(-max_slope, max_slope, 201)
    totals = np.exp(-1j * slopes[:, None] * places) @ votes
    best = np.abs(totals).argmax()
    return float(np.angle(totals[best])), float(slopes[best])


def _phase_of_baseline(
    signal: np.ndarray, offsets: np.ndarray, phase: float, slope: float, *, fit_slope: bool
) -> tuple[float, float]:
    """Turn the phase until the stretches between peaks lie on one smooth line.

    A small phase error adds a multiple of the imaginary part, so each step is a weighted regression,
    which also allows for the tail of the water signal.
    """
    near = np.abs(offsets) < min(6.5, 0.95 * offsets[-1])
    signal, offsets = _blocks(signal[near], offsets[near], _BLOCK)
    off_water = np.abs(offsets) > _WATER_REACH
    water, weights = 1 / np.where(off_water, offsets, 1), off_water * 1.0
    size = np.abs(signal).mean()
    noise = max(3 * np.quantile(np.abs(np.diff(signal)), 0.2), 1e-4 * size)
    for step in range(40):
        turned = signal * np.exp(-1j * (phase + slope * offsets))
        terms = np.column_stack([turned.real, water * size, turned.imag, turned.imag * offsets * fit_slope])
        rough = terms - _smoothed(terms, weights, _PHASING_STIFFNESS / (offsets[1] - offsets[0]))
        products = terms.T @ (weights[:, None] * rough)
        # The first steps only find the stretches between peaks.
        moves = -np.linalg.lstsq(products[1:, 1:], products[1:, 0])[0] * (step > 3)
        phase, slope = phase + moves[1], slope + moves[2]
        # What counts as a peak narrows step by step, which leads to one answer from any start.
        height = max(noise, size * 0.6**step)
        if height == noise and step > 4 and np.abs(moves[1:]).max() < 1e-5:
            break
        weights = off_water / (1 + ((rough[:, 0] + rough[:, 1:] @ moves).clip(min=0) / height) ** 2)
    return phase, slope


def _baseline(real: np.ndarray, offsets: np.ndarray, stiffness: float, asymmetry: float) -> np.ndarray:
    """Eilers and Boelens's asymmetric least squares, on block means."""
    means, places = _blocks(real, offsets, _BLOCK)
    off_water = (np.abs(places) > 0.1) & (np.abs(places) < 0.95 * places[-1])
    weights = off_water * 1.0
    for _ in range(12):
        baseline = _smoothed(means[:, None], weights, stiffness / (places[1] - places[0]))[:, 0]
        weights = off_water * np.where(means > baseline, asymmetry, 1 - asymmetry)
    if stiffness < 0.1:
        # Beside a broad peak a flexible line overshoots, which would dig troughs that no sample has.
        baseline = np.minimum(baseline, gaussian_filter1d(means, 1))
    return np.interp(offsets, places, baseline)


def _smoothed(columns: np.ndarray, weights: np.ndarray, stiffness: float) -> np.ndarray:
    """Whittaker's smoother with a penalty on second differences; `stiffness` is in points."""
    bands = np.repeat([[6.0], [-4.0], [1.0]], len(columns), axis=1)
    bands[0, [0, 1, -2, -1]] = 1, 5, 5, 1
    bands[1, [0, -2]] = -2
    bands *= stiffness**4
    bands[0] += weights
    return solveh_banded(bands, weights[:, None] * columns, lower=True, check_finite=False)
