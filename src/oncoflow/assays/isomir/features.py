"""From reads by miRNA and isoform type to log-scale tables, in several choices of rows and columns."""

from collections.abc import Sequence
from typing import Self

import numpy as np
import pandas as pd

from oncoflow.assays.contract import Featurizer
from oncoflow.assays.detection import substituted, undetected_as_zero
from oncoflow.assays.gaps import finite, row_medians
from oncoflow.assays.isomir.isoform_types import ENDS_OF, FOUR_TYPES, TOTAL, feature_names, table_axes
from oncoflow.assays.isomir.scale import LARGEST_LOG, looks_logged, summed
from oncoflow.assays.logged_counts import NOT_COUNTS, are_logged_counts, cannot_be_logged_counts, unlogged
from oncoflow.assays.scaling import Scaler
from oncoflow.assays.univariate import feature_tests
from oncoflow.cohort import Design
from oncoflow.errors import InputError
from oncoflow.storage import stored

# The core miRNAs, which measure a sample's depth, reach this many CPM in this share of the samples.
_CORE_CPM, _CORE_SHARE, _FEWEST_CORE = 5.0, 0.95, 10
# How far past the most extreme training sample a log sample's typical value may lie.
_LOG_MARGIN = 2.0


@stored("isomir_features")
class IsomirFeatures(Featurizer):
    """Filter rare miRNAs, normalise by the median ratio to a training reference, take logs, Pareto-scale.

    Log values that training finds to be log2(count + 1) set `logged_counts_`, and are taken as counts.
    """

    def __init__(
        self,
        *,
        views: Sequence[str] = ("isoforms",),
        log: bool = False,
        min_cpm: float = 1.0,
        min_share: float = 0.05,
        top: int = 50,
        q_level: float = 0.05,
    ) -> None:
        self.views = views
        self.log = log
        self.min_cpm = min_cpm
        self.min_share = min_share
        self.top = top
        self.q_level = q_level

    def fit(self, values: pd.DataFrame, design: Design, annotation: pd.DataFrame | None = None) -> Self:
        mirnas, self.types_ = table_axes(values.columns)
        self.absent_is_zero_ = annotation is not None and "absent_is_zero" in annotation
        self.logged_counts_ = self.log and are_logged_counts(values.to_numpy())
        totals = substituted(self._amounts(values[self._names(mirnas, [TOTAL])]))
        self.mirnas_ = mirnas[self._fit_log(totals) if self._stays_log else self._fit_counts(totals)]
        if self.mirnas_.empty:
            raise InputError(
                f"No miRNA is expressed in {self.min_share:.0%} of the training samples. Check the layer's "
                "`scale`, or lower `min_cpm` or `min_share`."
            )
        self.inputs_ = self._names(self.mirnas_, [*self.types_, TOTAL])
        self.rows_, self.scalers_, self.fallback_, markers = {}, {}, [], []
        conformed = self.conform(values)
        for view in self.views:
            levels = self.levels(conformed, view)
            width = levels.shape[1] // len(self.mirnas_)
            tests = self.differences(levels, design)
            self.rows_[view] = np.arange(len(self.mirnas_))
            if view.startswith("top_"):
                evidence = tests["p_value"].fillna(1).to_numpy().reshape(-1, width).min(axis=1)
                self.rows_[view] = np.sort(np.argsort(evidence, kind="stable")[: self.top])
            columns = self._columns(view, width)
            self.scalers_[view] = Scaler(0.5).fit(levels.iloc[:, columns])
            markers.append(self._markers(tests.iloc[columns], view, annotation))
        self.markers_ = pd.concat(markers, ignore_index=True)
        return self

    def conform(self, values: pd.DataFrame) -> pd.DataFrame:
        """An aligner lists only the miRNAs that it saw, so in its output an absent one has no reads."""
        conformed = values.reindex(columns=self.inputs_)
        if not self.absent_is_zero_:
            return conformed
        cells = conformed.to_numpy(dtype=float)
        gaps = np.isnan(cells)
        cells = np.where(gaps & ~gaps.all(axis=1, keepdims=True), 0, cells)
        return pd.DataFrame(cells, index=values.index, columns=self.inputs_)

    def transform(self, values: pd.DataFrame, view: str) -> pd.DataFrame:
        levels = self.levels(values, view)
        columns = self._columns(view, levels.shape[1] // len(self.mirnas_))
        return self.scalers_[view].transform(levels.iloc[:, columns])

    def levels(self, values: pd.DataFrame, view: str) -> pd.DataFrame:
        """log2(normalised CPM + 1) of every kept miRNA, in the view's columns. Normalised logs are kept."""
        cells, types = self._cells(values), [*self.types_, TOTAL]
        if not self._stays_log:
            cells = cells.clip(0) / self._depths(cells[:, :, -1])[:, None, None]
        if view.endswith("totals"):
            cells, types = cells[:, :, -1:], [TOTAL]
        elif view == "four_types" and ENDS_OF.keys() & types:
            members = [[ENDS_OF.get(kind) == ends for kind in types] for ends in FOUR_TYPES]
            merged = [summed(cells[:, :, chosen], log=self._stays_log) for chosen in members]
            cells, types = np.stack([*merged, cells[:, :, -1]], axis=2), [*FOUR_TYPES, TOTAL]
        flat = cells.reshape(len(cells), len(self.mirnas_) * len(types))
        return pd.DataFrame(
            flat if self._stays_log else np.log2(flat + 1),
            index=values.index,
            columns=self._names(self.mirnas_, types),
        )

    def differences(self, levels: pd.DataFrame, design: Design) -> pd.DataFrame:
        """Tests of each total's level, and of each type's log share of its total."""
        cells = substituted(levels.to_numpy(copy=True)).reshape(len(levels), len(self.mirnas_), -1)
        cells[:, :, :-1] -= cells[:, :, -1:]
        tested = pd.DataFrame(cells.reshape(levels.shape), index=levels.index, columns=levels.columns)
        return feature_tests(tested, design)

    def problems(self, values: pd.DataFrame) -> pd.Series:
        cells, given = finite(self._cells(values)), finite(values)
        totals = cells[:, :, -1]
        checks = {"nothing was detected in it": ~(values.to_numpy() > -np.inf).any(axis=1)}
        if self.log:
            too_large = (given > LARGEST_LOG).any(axis=1)
            checks["its values are too large for logs; give log values, as in training"] = too_large
        if self.logged_counts_:
            checks[NOT_COUNTS] = (given < 0).any(axis=1) | cannot_be_logged_counts(given)
        if self._stays_log:
            checks["its values lie far from those of training; give them the same units and log base"] = (
                np.abs(row_medians(totals - self.reference_)) > self.shift_limit_
            )
        else:
            reads, absent = np.nansum(totals, axis=1), (totals[:, self.core_] == 0).mean(axis=1)
            checks |= {
                "it has negative values; give read counts, as in training": (cells < 0).any(axis=(1, 2)),
                "its values look like logs; give read counts, as in training": looks_logged(totals),
                f"it has too few reads: the model needs {self.fewest_reads_:,.0f}": reads
                < self.fewest_reads_,
                "it lacks many miRNAs that nearly all training samples have; check its depth, its tissue and "
                "the miRBase release": absent > self.absent_limit_,
            }
        if self.types_:
            untyped = ~np.nan_to_num(cells[:, :, :-1]).any(axis=(1, 2))
            checks["it has none of the model's isoform types; give it in the training files' format"] = (
                untyped
            )
        return pd.Series(np.select(list(checks.values()), list(checks), ""), index=values.index, dtype=object)

    def _fit_counts(self, totals: np.ndarray) -> np.ndarray:
        """Learn the reference and the limits. Gives which miRNAs to keep."""
        cpm = np.nan_to_num(totals) / np.maximum(np.nansum(totals, axis=1, keepdims=True), 1e-300) * 1e6
        kept = ((cpm >= self.min_cpm) & (cpm > 0)).mean(axis=0) >= self.min_share
        cpm, totals = cpm[:, kept], totals[:, kept]
        detection = (cpm >= _CORE_CPM).mean(axis=0)
        count = max(np.count_nonzero(detection >= _CORE_SHARE), _FEWEST_CORE)
        self.core_ = np.sort(np.argsort(-detection, kind="stable")[:count])
        core = cpm[:, self.core_]
        self.reference_ = np.log(np.where(core > 0, core, 1)).sum(axis=0) / (core > 0).sum(axis=0)
        reads = np.nansum(totals, axis=1)
        self.fewest_reads_ = 0.05 * np.median(reads)
        absent = (totals[:, self.core_] == 0).sum(axis=1) / count
        self.absent_limit_ = 0.15 + np.quantile(absent, 0.95)
        return kept

    def _fit_log(self, totals: np.ndarray) -> np.ndarray:
        """Of log values only the order is known: a miRNA is expressed where it exceeds its own minimum."""
        kept = (totals > np.fmin.reduce(totals, axis=0)).mean(axis=0) >= self.min_share
        self.reference_ = np.nanmean(totals[:, kept], axis=0)
        if kept.any():
            self.shift_limit_ = _LOG_MARGIN + np.nanmax(
                np.abs(row_medians(totals[:, kept] - self.reference_))
            )
        return kept

    def _depths(self, totals: np.ndarray) -> np.ndarray:
        """Each sample's reads per CPM. A median is used because a few miRNAs hold most of the reads."""
        core = finite(totals[:, self.core_])
        ratios = np.log(np.where(core > 0, core, np.nan)) - self.reference_
        return np.exp(np.nan_to_num(row_medians(ratios)))

    @property
    def _stays_log(self) -> bool:
        return self.log and not self.logged_counts_

    def _amounts(self, values: pd.DataFrame) -> np.ndarray:
        """Counts, or normalised logs."""
        cells = values.to_numpy(dtype=float)
        if self.logged_counts_:
            return unlogged(cells)
        return cells if self.log else undetected_as_zero(cells)

    def _cells(self, values: pd.DataFrame) -> np.ndarray:
        return self._amounts(values).reshape(len(values), len(self.mirnas_), len(self.types_) + 1)

    def _names(self, mirnas: pd.Index, types: list[str]) -> pd.Index:
        return feature_names(mirnas, types) if self.types_ else mirnas

    def _columns(self, view: str, width: int) -> np.ndarray:
        return (self.rows_[view][:, None] * width + np.arange(width)).ravel()

    def _markers(self, tests: pd.DataFrame, view: str, annotation: pd.DataFrame | None) -> pd.DataFrame:
        markers = tests.rename_axis("marker").reset_index()
        markers["selected"] = markers["q_value"] < self.q_level
        markers.insert(0, "view", view)
        markers.insert(2, "name", markers["marker"])
        if self.types_:
            markers[["name", "isoform_type"]] = markers["marker"].str.rsplit("|", n=1, expand=True)
        if annotation is not None and "accession" in annotation:
            markers["accession"] = markers["marker"].map(annotation["accession"])
        return markers
