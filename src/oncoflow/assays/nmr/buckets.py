"""From intensities on a ppm axis to buckets: referencing, alignment to a learned template, integration."""

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from oncoflow.assays.gaps import row_medians
from oncoflow.assays.nmr.alignment import STEP, best_shifts, scatter, template_of, valleys
from oncoflow.assays.nmr.axis import Axis, ascending, averaged, is_ppm, label_ends
from oncoflow.assays.nmr.referencing import reference_offsets, regions_read
from oncoflow.errors import InputError
from oncoflow.notices import notify
from oncoflow.storage import stored

# Multiplets cannot be recognised in wider steps than this, in ppm.
_RESOLVED = 0.0075
_MARGIN = 0.2
_TEMPLATE_SAMPLES = 100


@stored("nmr_buckets")
class Bucketer(BaseEstimator):
    """Even buckets of referenced, aligned spectra. Bins that are already as wide are kept as they are.

    Attributes
    ----------
    inputs_, centres_, axis_
        The labels that are read, in ascending ppm, their shifts and their limits.
    names_, buckets_
        The buckets' labels and limits.
    integrates_
        False where the inputs are themselves the buckets.
    referenced_
        Whether most training spectra showed a true landmark. If not, no spectrum is moved by one.
    aligns_
        Whether segments are moved, which is pointless by less than the data's own step.
    table_offset_
        How far the buckets' scale lies above the shift table's, as with DSS in place of TSP.
    template_, cuts_
        The median training spectrum, and where it is cut into the segments that are aligned one by one.
    """

    def __init__(
        self,
        *,
        landmarks: tuple[str, ...],
        table_landmarks: tuple[str, ...],
        ppm_range: tuple[float, float],
        exclude: tuple[tuple[float, float], ...],
        max_shift: float,
        bucket_width: float,
    ) -> None:
        self.landmarks = landmarks
        self.table_landmarks = table_landmarks
        self.ppm_range = ppm_range
        self.exclude = exclude
        self.max_shift = max_shift
        self.bucket_width = bucket_width

    def fit_transform(self, values: pd.DataFrame) -> np.ndarray:
        """Learn from spectra whose labels are chemical shifts, and give their buckets."""
        ends = label_ends(values.columns)
        order = ascending(ends)
        axis = Axis.of(ends[order])
        integrates = axis.is_even and (axis.step < 0.99 * self.bucket_width or axis.step < _RESOLVED)
        self.holds_areas_ = _holds_areas(ends[order])
        read = self._wanted(axis, _MARGIN if integrates else 0.0)
        if integrates:
            read |= axis.touches(regions_read(self.landmarks + self.table_landmarks))
        buckets = Axis.even(*self.ppm_range, self.bucket_width)
        buckets = buckets.take(~buckets.touches(self.exclude))
        if self._wanted(axis, 0.0).sum() < 2 or (integrates and not len(buckets.low)):
            raise InputError(
                f"The spectra run from {axis.low[0]:.2f} to {axis.high[-1]:.2f} ppm, and `ppm_range`, "
                "`exclude` and `bucket_width` leave nothing of them. Check the ppm axis and those keys."
            )
        self.inputs_, self.axis_ = values.columns[order[read]], tuple(axis.take(read))
        self.centres_ = ends[order[read]].mean(axis=1)
        spectra = values.to_numpy(dtype=float).take(order[read], axis=1)
        self.integrates_, self.referenced_, self.aligns_, self.table_offset_ = integrates, False, False, 0.0
        self.names_, self.buckets_ = self.inputs_, self.axis_
        if integrates:
            self.names_ = pd.Index([f"{centre:.5f}".rstrip("0").rstrip(".") for centre in buckets.centres])
            self.buckets_ = tuple(buckets)
        if integrates and axis.step < _RESOLVED:
            self._fit_template(spectra[:: 1 + len(spectra) // _TEMPLATE_SAMPLES])
        return self.transform(spectra)

    def transform(self, spectra: np.ndarray) -> np.ndarray:
        """The buckets of conformed spectra, NaN where a spectrum has no data."""
        if not self.integrates_:
            return spectra
        spectra = np.require(spectra, float, ["C", "W"])
        shifts = np.nan_to_num(self.offsets(spectra))[:, None]
        if self.aligns_:
            shifts = shifts + self._segment_shifts(self._outlines(spectra, shifts))
        return averaged(spectra, Axis(*self.axis_), Axis(*self.buckets_), shifts)

    def offsets(self, spectra: np.ndarray) -> np.ndarray:
        """How far each spectrum lies above the true scale, by a landmark, else by the template, else NaN."""
        if not self.referenced_:
            return np.zeros(len(spectra))
        offsets = reference_offsets(spectra, Axis(*self.axis_), self.landmarks)
        if (lost := np.isnan(offsets)).any():
            whole = np.array([0, len(self.template_)])
            offsets[lost] = best_shifts(self._outlines(spectra[lost], None), self.template_, whole, _MARGIN)[
                :, 0
            ]
        return offsets

    def conform(self, values: pd.DataFrame) -> pd.DataFrame:
        """Spectra on any axis, averaged onto the training one."""
        if values.columns.equals(self.inputs_):
            return values
        ends = label_ends(values.columns)
        order = ascending(ends) if is_ppm(ends) else np.array([], dtype=int)
        cells = values.to_numpy(dtype=float)
        conformed = np.full((len(values), len(self.inputs_)), np.nan)
        # A spectrum's axis is the labels at which it has values, whatever others share its table.
        present = np.isfinite(cells)
        patterns = pd.Series([np.packbits(row).tobytes() for row in present], dtype=object)
        for rows in patterns.groupby(patterns).indices.values():
            points = order[present[rows[0], order]]
            if len(points) > 1 and len(rows) == len(cells):
                conformed = self._resampled(cells, points, ends[points])
            elif len(points) > 1:
                conformed[rows] = self._resampled(cells[rows], points, ends[points])
        return pd.DataFrame(conformed, index=values.index, columns=self.inputs_, copy=False)

    def _resampled(self, cells: np.ndarray, points: np.ndarray, ends: np.ndarray) -> np.ndarray:
        source, target, centres = Axis.of(ends), Axis(*self.axis_), ends.mean(axis=1)
        places = np.searchsorted(centres, self.centres_ - 1e-9).clip(max=len(centres) - 1)
        shared = np.abs(centres[places] - self.centres_) < 1e-9
        within = np.searchsorted(centres, target.high) - np.searchsorted(centres, target.low)
        is_thinned = self.integrates_ and source.step > 1.5 * target.step
        if shared.sum() > 0.9 * within.sum() and not is_thinned:
            copied = cells.take(points[places], axis=1)
            copied[:, ~shared] = np.nan
            return copied
        needed = max(target.step, Axis(*self.buckets_).step)
        if source.step > 1.25 * needed:
            notify(
                f"Spectra in steps of {source.step:.3g} ppm were not used: the model needs {needed:.3g} ppm "
                "or finer. Give the unbinned spectra."
            )
            return np.full((len(cells), len(self.inputs_)), np.nan)
        spectra = cells.take(points, axis=1)
        means = averaged(spectra / source.widths if _holds_areas(ends) else spectra, source, target)
        return means * target.widths if self.holds_areas_ else means

    def _wanted(self, axis: Axis, margin: float) -> np.ndarray:
        centres = axis.centres
        wanted = (centres > self.ppm_range[0] - margin) & (centres < self.ppm_range[1] + margin)
        for low, high in self.exclude:
            wanted &= (centres <= low + margin) | (centres >= high - margin)
        return wanted

    def _fit_template(self, spectra: np.ndarray) -> None:
        axis = Axis(*self.axis_)
        offsets = reference_offsets(spectra, axis, self.landmarks)
        shifts = np.nan_to_num(offsets)
        before, after = self._outlines(spectra, None), self._outlines(spectra, shifts[:, None])
        # In the wrong biofluid some peak always passes for the landmark, but the spectra then drift apart.
        is_true = scatter(after) < 1.25 * scatter(before) + 0.01
        self.referenced_ = bool(np.isfinite(offsets).mean() > 0.5 and is_true)
        self.template_ = template_of(after if self.referenced_ else before)
        self.aligns_, self.cuts_ = self.max_shift >= axis.step - 1e-9, valleys(self.template_)
        misfits = reference_offsets(spectra, axis, self.table_landmarks) - shifts * self.referenced_
        misfit = row_medians(misfits[None])[0]
        if np.mean(np.abs(misfits - misfit) < 0.01) > 0.5:
            self.table_offset_ = float(misfit)

    def _outlines(self, spectra: np.ndarray, offsets: np.ndarray | None) -> np.ndarray:
        """Referenced spectra on the template's grid, under a square root so that no one peak decides."""
        grid = Axis.even(*self.ppm_range, STEP)
        outlines = averaged(spectra, Axis(*self.axis_), grid, offsets)
        outlines[:, grid.touches(self.exclude)] = np.nan
        return np.sqrt(np.maximum(outlines, 0, out=outlines), out=outlines)

    def _segment_shifts(self, outlines: np.ndarray) -> np.ndarray:
        """For each spectrum and bucket, the shift of the segment in which the bucket lies."""
        shifts = np.nan_to_num(best_shifts(outlines, self.template_, self.cuts_, self.max_shift))
        borders = Axis.even(*self.ppm_range, STEP).low[self.cuts_[1:-1]]
        return shifts[:, np.searchsorted(borders, Axis(*self.buckets_).centres)]


def _holds_areas(ends: np.ndarray) -> bool:
    """Bins of unequal width hold integrals; points and equal bins are proportional to intensities."""
    widths = ends[:, 1] - ends[:, 0]
    return bool(np.ptp(widths) > 0.25 * widths.max())
