"""The NMR featurizer: buckets, dilution, transform and scaling, all learned from the training fold."""

from typing import Any, Self

import numpy as np
import pandas as pd

from oncoflow.assays.contract import Featurizer
from oncoflow.assays.detection import substituted
from oncoflow.assays.gaps import finite, row_medians
from oncoflow.assays.nmr.axis import Axis, is_ppm, label_ends
from oncoflow.assays.nmr.background import peaks, shows_peaks
from oncoflow.assays.nmr.buckets import Bucketer
from oncoflow.assays.nmr.referencing import LANDMARKS
from oncoflow.assays.nmr.shifts import candidates
from oncoflow.assays.scaling import Scaler
from oncoflow.assays.univariate import feature_tests
from oncoflow.cohort import Design
from oncoflow.errors import InputError
from oncoflow.storage import stored

_POWERS = {"unit": 1.0, "pareto": 0.5, "centre": 0.0}
_MEASURED_SHARE = 0.5
_FEW = 10


@stored("nmr_featurizer")
class NmrFeaturizer(Featurizer):
    """Spectra, bins or named metabolites as normalised, transformed and scaled features.

    Parameters
    ----------
    bucketing
        The parameters of `Bucketer`.
    signals
        The shift table that names the buckets.
    normalisation
        None means `pqn` for urine, `peak_pqn` for spectra of blood, and `none` for its named metabolites.
    transformation
        None means `glog`, unless the values are already centred or logarithms.
    scaling
        None means `pareto`, which keeps buckets of noise small, and `unit` for named metabolites.

    Attributes
    ----------
    bucketer_
        None for named metabolites.
    kept_
        The buckets, or metabolites, that most training samples have.
    reference_
        The median training sample, on whose scale all others are put.
    compared_
        The features whose quotients give a sample's dilution.
    knee_
        The intensity below which the generalised logarithm is linear.
    """

    def __init__(
        self,
        *,
        bucketing: dict[str, Any],
        signals: pd.DataFrame,
        biofluid: str,
        normalisation: str | None,
        transformation: str | None,
        scaling: str | None,
    ) -> None:
        self.bucketing = bucketing
        self.signals = signals
        self.biofluid = biofluid
        self.normalisation = normalisation
        self.transformation = transformation
        self.scaling = scaling

    def fit(self, values: pd.DataFrame, design: Design, annotation: pd.DataFrame | None = None) -> Self:
        if not (seen := ~np.isnan(values.to_numpy()).all(axis=0)).all():
            values = values.loc[:, seen]
        ends = label_ends(values.columns)
        self.bucketer_ = Bucketer(**self.bucketing) if is_ppm(ends) and np.isfinite(ends).all() else None
        if self.bucketer_ is None:
            raw, names = values.to_numpy(dtype=float), values.columns
            self.inputs_ = names
        else:
            raw = self.bucketer_.fit_transform(_bounded(values))
            self.inputs_, names = self.bucketer_.inputs_, self.bucketer_.names_
        self.kept_ = np.flatnonzero((~np.isnan(raw)).mean(axis=0) >= _MEASURED_SHARE)
        if not len(self.kept_):
            raise InputError("No NMR feature has a value in half of the samples. Check the layer's file.")
        self.names_, raw = names[self.kept_], raw[:, self.kept_]
        measured = finite(raw)
        self._fit_reference(measured)
        levels = raw / self._dilutions(measured)[:, None]
        self.knee_ = self._knee(levels)
        features = pd.DataFrame(self._compressed(levels), index=values.index, columns=self.names_)
        scaling = self.scaling or ("unit" if self.bucketer_ is None else "pareto")
        self.scaler_ = Scaler(_POWERS[scaling]).fit(features)
        self._fit_limits(measured, finite(levels))
        self.markers_ = self._markers(features, levels, design, annotation)
        self.fallback_ = []
        return self

    def conform(self, values: pd.DataFrame) -> pd.DataFrame:
        return super().conform(values) if self.bucketer_ is None else self.bucketer_.conform(_bounded(values))

    def transform(self, values: pd.DataFrame, view: str) -> pd.DataFrame:
        return self.scaler_.transform(self._compressed(self.levels(values)))

    def levels(self, values: pd.DataFrame) -> pd.DataFrame:
        """Conformed values as buckets corrected for dilution, on the linear scale, with their gaps."""
        raw = self._buckets(values)
        return pd.DataFrame(raw / self._dilutions(finite(raw))[:, None], values.index, self.names_)

    def _compressed(self, levels: Any) -> Any:
        """Levels, as an array or a frame, under the transform. Negative noise keeps its sign."""
        transformation = self.transformation or ("glog" if self.is_positive_ else "none")
        if transformation == "glog":
            return np.arcsinh(levels / self.knee_) / np.log(2)
        return np.sign(levels) * np.sqrt(np.abs(levels)) if transformation == "sqrt" else levels

    def buckets(self) -> Axis | None:
        """The ppm limits of the features; None for named metabolites."""
        return None if self.bucketer_ is None else Axis(*self.bucketer_.buckets_).take(self.kept_)

    def placed_signals(self) -> pd.DataFrame:
        """The shift table, moved onto the scale of the buckets."""
        offset = 0.0 if self.bucketer_ is None else self.bucketer_.table_offset_
        return self.signals.assign(ppm=self.signals["ppm"] + offset)

    def problems(self, values: pd.DataFrame) -> pd.Series:
        raw = finite(self._buckets(values))
        sizes = self._quotients(raw)
        weight = np.fmax(self.reference_, 0)
        lacking = np.isnan(raw) @ weight / max(weight.sum(), np.finfo(float).tiny)
        dilutions = self._dilutions(raw)
        found = np.full(len(values), "", dtype=object)

        def note(faulty: np.ndarray, fault: str) -> None:
            found[faulty & (found == "")] = fault

        if self.is_positive_:
            note(np.nansum(raw, axis=1) <= 0, "it has no positive signal: it is empty, inverted or centred")
            if self.normalisation_ == "none":
                beyond = (sizes < self.size_limits_[0]) | (sizes > self.size_limits_[1])
                note(beyond, "its values are on another scale than the training samples'; check the units")
        if self.bucketer_ is not None:
            note(lacking > 0.25, "it lacks regions that hold over a quarter of the training spectra's signal")
            sought = " or ".join(LANDMARKS[name].title for name in self.bucketer_.landmarks)
            lost = np.isnan(self.bucketer_.offsets(values.to_numpy(dtype=float)))
            note(lost, f"it cannot be referenced: it neither shows {sought} nor fits the training spectra")
        unlike = (self._likeness(raw / dilutions[:, None]) < self.least_likeness_).any(axis=1) | np.isnan(
            dilutions
        )
        note(unlike, "it is unlike the training samples; check the biofluid, ppm axis, phase and scale")
        return pd.Series(found, index=values.index)

    def _buckets(self, values: pd.DataFrame) -> np.ndarray:
        raw = values.to_numpy(dtype=float)
        return (raw if self.bucketer_ is None else self.bucketer_.transform(raw))[:, self.kept_]

    def _fit_reference(self, raw: np.ndarray) -> None:
        # Centred values and logarithms have no size to normalise. A spectrum's noise may be negative.
        weights = np.sign(raw) if self.bucketer_ is None else raw
        least = 0.8 if self.bucketer_ is None else 0.25
        self.is_positive_ = bool(np.nansum(weights) > least * np.nansum(np.abs(weights)))
        usual = "pqn" if self.biofluid == "urine" else "none" if self.bucketer_ is None else "peak_pqn"
        self.normalisation_ = self.normalisation or (
            usual if self.is_positive_ and raw.shape[1] >= _FEW else "none"
        )
        if self.normalisation_ != "none":
            if not self.is_positive_:
                raise InputError("Many of these NMR values are negative, so set `normalisation: none`.")
            sizes = np.nansum(np.abs(raw), axis=1) / np.maximum(np.isfinite(raw).sum(axis=1), 1)
            raw = raw / np.where(sizes > 0, sizes, np.nan)[:, None] * np.median(sizes[sizes > 0])
        self.reference_ = np.nan_to_num(row_medians(raw.T))
        # Noise has no dilution, so only the stronger half of a spectrum is compared.
        floor = 0 if self.bucketer_ is None else np.median(self.reference_)
        self.compared_ = np.flatnonzero((self.reference_ >= floor) & (self.reference_ > 0))
        if self.normalisation_ == "peak_pqn":
            tops = self._peak_tops()
            self.normalisation_, self.compared_ = (
                ("peak_pqn", tops) if len(tops) >= _FEW else ("pqn", self.compared_)
            )

    def _peak_tops(self) -> np.ndarray:
        """One bucket for each peak. In blood most buckets are lipid, and would outvote all else."""
        buckets = self.buckets()
        if buckets is None or not shows_peaks(buckets):
            return np.array([], dtype=int)
        heights = peaks(self.reference_[None], buckets)[0]
        tops = (heights >= np.roll(heights, 1)) & (heights > np.roll(heights, -1))
        return np.flatnonzero(tops & (heights > np.quantile(heights, 0.7)))

    def _quotients(self, raw: np.ndarray) -> np.ndarray:
        """Each sample's median ratio to the reference."""
        if not len(self.compared_):
            return np.ones(len(raw))
        both = np.vstack([raw, self.reference_])
        if self.normalisation_ == "peak_pqn" and (buckets := self.buckets()) is not None:
            both = peaks(both, buckets)
        return row_medians(both[:-1, self.compared_] / both[-1, self.compared_])

    def _dilutions(self, raw: np.ndarray) -> np.ndarray:
        if self.normalisation_ == "none":
            return np.ones(len(raw))
        if self.normalisation_ == "total":
            expected = np.isfinite(raw) @ self.reference_
            sizes = np.nansum(raw, axis=1) / np.where(expected > 0, expected, np.nan)
        else:
            sizes = self._quotients(raw)
        return np.where(sizes > 0, sizes, np.nan)

    def _knee(self, levels: np.ndarray) -> float:
        sizes = np.abs(levels[np.isfinite(levels) & (levels != 0)])
        return float(np.quantile(sizes, 0.01 if self.bucketer_ is None else 0.5)) if len(sizes) else 1.0

    def _likeness(self, levels: np.ndarray) -> np.ndarray:
        """Each sample's correlations with the reference: of its logarithms, and of their steps.

        The steps show a misplaced axis, which hardly changes a spectrum's broad shape.
        """
        logs, reference = np.arcsinh(levels / self.knee_), np.arcsinh(self.reference_ / self.knee_)
        return np.column_stack(
            [_correlations(logs, reference), _correlations(np.diff(logs), np.diff(reference))]
        )

    def _fit_limits(self, raw: np.ndarray, levels: np.ndarray) -> None:
        shape, detail = np.quantile(self._likeness(levels), 0.1, axis=0)
        limits = np.array([1 - max(4 * (1 - shape), 0.2), 0.4 * detail])
        if self.bucketer_ is None:
            # A list of metabolites has no order, and varies more between people than a spectrum does.
            limits = np.minimum(limits, [0.4, -np.inf])
        self.least_likeness_ = limits if raw.shape[1] >= _FEW else np.full(2, -np.inf)
        low, high = np.quantile(np.nan_to_num(self._quotients(raw)), [0.05, 0.95])
        self.size_limits_ = (float(low / 4), float(high * 4))

    def _markers(
        self, features: pd.DataFrame, levels: np.ndarray, design: Design, annotation: pd.DataFrame | None
    ) -> pd.DataFrame:
        markers = feature_tests(features, design)
        # A ratio needs amounts, so an undetected one is half the least that was measured.
        amounts = substituted(np.where(levels == -np.inf, np.fmin.reduce(finite(levels)) / 2, levels))
        markers["fold_change"] = _fold_changes(
            pd.DataFrame(amounts, index=features.index), markers["contrast"], design
        )
        buckets = self.buckets()
        names = self.names_ if buckets is None else pd.Index(candidates(self.placed_signals(), buckets))
        if annotation is not None:
            # The names that a file gives its features come before any candidates.
            given = annotation["name"].reindex(self.names_)
            names = names.where(given.isna() | (given == self.names_), given)
        markers.insert(0, "name", names)
        markers.insert(0, "marker", self.names_)
        markers.insert(0, "view", "features")
        if buckets is not None:
            markers["ppm"] = buckets.centres.round(6)
        return markers.reset_index(drop=True)


def _bounded(spectra: pd.DataFrame) -> pd.DataFrame:
    """Points get averaged, so one below detection joins its spectrum's baseline, and one above, its top."""
    beyond = np.isinf(spectra.to_numpy()).any(axis=1)
    if not beyond.any():
        return spectra
    cells = spectra.to_numpy(dtype=float, copy=True)
    for row in np.flatnonzero(beyond):
        baseline, top = np.quantile([0, *cells[row, np.isfinite(cells[row])]], [0.05, 1])
        cells[row] = np.nan_to_num(cells[row], nan=np.nan, neginf=min(baseline, 0), posinf=top)
    return pd.DataFrame(cells, spectra.index, spectra.columns)


def _fold_changes(levels: pd.DataFrame, contrasts: pd.Series, design: Design) -> np.ndarray:
    """Each column's mean over the patients of its contrast class, divided by that over the others.

    It is NaN where either mean is not positive, as in a bucket of noise.
    """
    labels, means = design.patient_means(levels)
    inside, cells = labels[:, None] == contrasts.to_numpy(), means.to_numpy()
    sides = [side & np.isfinite(cells) for side in (inside, ~inside)]
    case, other = (cells.sum(axis=0, where=side) / np.maximum(side.sum(axis=0), 1) for side in sides)
    return np.divide(case, other, out=np.full(len(case), np.nan), where=(case > 0) & (other > 0))


def _correlations(rows: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """Pearson's r over the values that each row has; 0 where it is undefined."""
    seen = np.isfinite(rows)
    count = np.maximum(seen.sum(axis=1, keepdims=True), 1)
    first, second = (np.where(seen, part, 0) for part in (rows, reference))
    first, second = (seen * (part - part.sum(axis=1, keepdims=True) / count) for part in (first, second))
    norms = np.linalg.norm(first, axis=1) * np.linalg.norm(second, axis=1)
    return (first * second).sum(axis=1) / np.maximum(norms, np.finfo(float).tiny)
