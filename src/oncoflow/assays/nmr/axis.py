"""The ppm axis: what a feature's label says, and intensities averaged from one axis onto another."""

import re
from collections.abc import Sequence
from typing import NamedTuple, Self

import numba
import numpy as np

_NUMBER = r"-?(?:\d+(?:[.,]\d*)?|\.\d+)(?:e-?\d+)?"
_LABEL = re.compile(
    rf"(?:x|v|b|bin|bucket|ppm)?[ _:]*[\[(]?\s*({_NUMBER})"
    rf"(?:\s*(?:\.{{2,3}}|…|[-\u2013_:;~]|,|to)\s*({_NUMBER}))?\s*[\])]?[ _]*(?:ppm)?"
)
# R's make.names writes -0.05 as X.0.05; NMRProcFlow writes 1.234 as B1_234; MetaboAnalyst as Bin.1.234.
_SPELLINGS = (
    (re.compile(r"^x\.(?=\d+\.\d)"), "-"),
    (re.compile(r"^b(-?\d+)_(\d+)$"), r"\1.\2"),
    (re.compile(r"^(?:bin|bucket|ppm)\."), ""),
    (re.compile(r"\.{2,3}(?=[-\d])"), " to "),
)
_PROTON_RANGE = (-10.0, 25.0)


def label_ends(labels: Sequence[str]) -> np.ndarray:
    """The lower and upper ppm of each label, shape (labels, 2): equal for a point, NaN for a name."""
    try:
        ends = np.repeat(np.array(labels, dtype=float)[:, None], 2, axis=1)
    except ValueError:
        ends = np.sort(np.array([_ends(str(label)) for label in labels]), axis=1)
    ends[~((ends >= _PROTON_RANGE[0]) & (ends <= _PROTON_RANGE[1])).all(axis=1)] = np.nan
    return ends


def _ends(label: str) -> tuple[float, float]:
    text = label.strip().lower().replace("\u2212", "-")
    for spelling, plain in _SPELLINGS:
        text = spelling.sub(plain, text)
    if len(text) > 80 or not (found := _LABEL.fullmatch(text)):
        return np.nan, np.nan
    first, second = found[1], found[2] or found[1]
    return float(first.replace(",", ".")), float(second.replace(",", "."))


def is_ppm(ends: np.ndarray) -> bool:
    """Whether these labels are mostly chemical shifts, rather than names or serial numbers."""
    shifts = ends[np.isfinite(ends[:, 0])]
    return len(shifts) > max(0.8 * len(ends), 1) and bool((shifts % 1 != 0).any())


class Axis(NamedTuple):
    """The ppm limits of each value of a spectrum, in ascending order. There may be gaps between them."""

    low: np.ndarray
    high: np.ndarray

    @classmethod
    def of(cls, ends: np.ndarray) -> Self:
        """From two or more sorted labels. A point reaches half way to its neighbour, but not over a gap."""
        centres = ends.mean(axis=1)
        spacing = np.diff(centres)
        step = np.median(spacing)
        reach = np.concatenate([[step], np.where(spacing < 1.75 * step, spacing, step), [step]]) / 2
        is_point = ends[:, 0] == ends[:, 1]
        return cls(ends[:, 0] - is_point * reach[:-1], ends[:, 1] + is_point * reach[1:])

    @classmethod
    def even(cls, low: float, high: float, width: float) -> Self:
        """The cells between two shifts whose edges are multiples of `width`."""
        edges = np.arange(np.ceil(low / width - 1e-6), np.floor(high / width + 1e-6) + 1) * width
        return cls(edges[:-1], edges[1:])

    @property
    def centres(self) -> np.ndarray:
        return (self.low + self.high) / 2

    @property
    def widths(self) -> np.ndarray:
        return self.high - self.low

    @property
    def step(self) -> float:
        return float(np.median(self.widths))

    @property
    def is_even(self) -> bool:
        """Whether this is a trace of equal steps, rather than chosen peaks or bins of many widths."""
        return bool(np.mean(np.abs(np.diff(self.centres) / self.step - 1) < 0.4) > 0.9)

    def take(self, cells: np.ndarray) -> Self:
        return type(self)(self.low[cells], self.high[cells])

    def touches(self, regions: Sequence[tuple[float, float]]) -> np.ndarray:
        """Which cells overlap any of the regions."""
        low, high = np.reshape(regions, (-1, 2)).T
        return ((self.high[:, None] > low + 1e-9) & (self.low[:, None] < high - 1e-9)).any(axis=1)


def ascending(ends: np.ndarray) -> np.ndarray:
    """The positions of the labels that are chemical shifts, from the lowest shift to the highest."""
    centres = ends.mean(axis=1)
    return np.argsort(centres, kind="stable")[: np.isfinite(centres).sum()]


def averaged(spectra: np.ndarray, source: Axis, target: Axis, shifts: np.ndarray | None = None) -> np.ndarray:
    """Each spectrum's mean intensity in each target cell; NaN where less than half of the cell has data.

    `shifts`, of shape (spectra, 1) or (spectra, target cells), says how far above its place on the
    target axis a signal lies on the source axis.
    """
    given = (spectra, *source, *target, np.zeros((len(spectra), 1)) if shifts is None else shifts)
    # One memory layout, so that the kernel is compiled once.
    return _averaged(*(np.require(array, np.float64, ["C", "W"]) for array in given))


@numba.njit(cache=True, nogil=True)
def _averaged(
    spectra: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
    target_low: np.ndarray,
    target_high: np.ndarray,
    shifts: np.ndarray,
) -> np.ndarray:
    means = np.empty((len(spectra), len(target_low)))
    for row in range(len(spectra)):
        first = 0
        for cell in range(len(target_low)):
            shift = shifts[row, cell if shifts.shape[1] > 1 else 0]
            start, stop = target_low[cell] + shift, target_high[cell] + shift
            while first > 0 and high[first - 1] > start:
                first -= 1
            while first < len(low) and high[first] <= start:
                first += 1
            area = covered = 0.0
            point = first
            while point < len(low) and low[point] < stop:
                overlap = min(high[point], stop) - max(low[point], start)
                if overlap > 0 and abs(spectra[row, point]) < np.inf:
                    area += overlap * spectra[row, point]
                    covered += overlap
                point += 1
            means[row, cell] = area / covered if covered > 0.499 * (stop - start) else np.nan
    return means
