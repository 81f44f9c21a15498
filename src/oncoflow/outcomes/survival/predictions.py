"""A candidate's held-out risks, and the metrics that judge them."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, compress
from typing import Any

import numpy as np

from oncoflow.outcomes.survival import metrics
from oncoflow.outcomes.survival.horizons import horizon_text
from oncoflow.statistics.held_out import HeldOut
from oncoflow.statistics.intervals import Estimate, averaged, dependence
from oncoflow.statistics.metrics import Measure

METRICS = {"c_index": "C-index", "uno_c": "Uno's C", "time_auc": "AUC over time", "brier": "Brier score"}
AT_HORIZONS = {"time_auc": "AUC", "brier": "Brier score", "calibration": "Predicted less observed survival"}


@dataclass(frozen=True, kw_only=True)
class RiskPredictions(HeldOut):
    """`risks` and `is_high` are repeats x samples, and `survival` has a third axis of `horizons`.

    Each fold's model has its own scale, so risks are ranked only within a fold. A horizon at which
    `survival` is blank is not judged, and neither is a mean that would include it.
    """

    time: np.ndarray
    event: np.ndarray
    horizons: tuple[float, ...]
    risks: np.ndarray
    is_high: np.ndarray
    survival: np.ndarray

    @property
    def folds(self) -> np.ndarray:
        assert self.fold_numbers is not None
        return self.fold_numbers

    @cached_property
    def score(self) -> float:
        return float(np.mean([measure.value for measure in self._measures("c_index", np.inf)]))

    @cached_property
    def events(self) -> int:
        """The patients who had an event."""
        return len(np.unique(self.patients[self.event]))

    @cached_property
    def blank_horizons(self) -> set[float]:
        return set(compress(self.horizons, np.isnan(self.survival).all(axis=(0, 1))))

    @cached_property
    def dependence(self) -> float:
        return dependence(self.score, self._size("c_index")) if self.cross_validated else 1.0

    def estimate(self, metric: str, *, at: float | None = None) -> Estimate:
        """A metric of one horizon is that `at` this one, else the mean over all.

        A mean over fewer could not be compared with others, so there is none if follow-up misses one.
        """
        horizons = self.horizons if metric in AT_HORIZONS else self.horizons[-1:]
        horizons = horizons if at is None else (at,)
        if metric != "c_index" and not self.blank_horizons.isdisjoint(horizons):
            horizons = ()
        by_horizon = [
            [measure for measure in self._measures(metric, horizon) if not np.isnan(measure.value)]
            for horizon in horizons
        ]
        measures = list(chain(*by_horizon)) if all(by_horizon) else []
        # No study fixes its number of events, so the influence values are not centred within strata.
        unstratified = replace(self, labels=np.zeros_like(self.labels), n_classes=1)
        found = averaged(
            unstratified,
            measures,
            size=self._size(metric),
            dependence=self.dependence if metric != "calibration" else 1.0,
            lowest=-1.0 if metric == "calibration" else 0.0,
        )
        return replace(found, freedom=max(self.events - 1, 1))

    def estimates(self) -> dict[str, Estimate]:
        return {metric: self.estimate(metric) for metric in METRICS} | {
            f"{metric}[{horizon_text(horizon)}]": self.estimate(metric, at=horizon)
            for metric in AT_HORIZONS
            for horizon in self.horizons
        }

    def _measures(self, metric: str, horizon: float) -> list[Measure]:
        """One for each repeat."""
        truth, ranked = (self.time, self.event), zip(self.risks, self.folds, strict=True)
        if metric == "c_index":
            return [metrics.concordance(*truth, risk, folds) for risk, folds in ranked]
        if ranking := {"uno_c": metrics.uno_concordance, "time_auc": metrics.auc_at}.get(metric):
            return [ranking(*truth, risk, folds, horizon) for risk, folds in ranked]
        error = {"brier": metrics.brier_at, "calibration": metrics.calibration_at}[metric]
        return [error(*truth, repeat, horizon) for repeat in self.survival[..., self.horizons.index(horizon)]]

    def _size(self, metric: str) -> float:
        """At chance, a concordance has the variance of a proportion from about 2.5 trials for each event."""
        is_mean = metric in ("brier", "calibration")
        return len(np.unique(self.patients)) if is_mean else 2.5 * max(self.events, 1)

    def _values_of(self, kept: np.ndarray) -> dict[str, Any]:
        repeated = {name: getattr(self, name)[:, kept] for name in ("risks", "is_high", "survival")}
        return repeated | {"time": self.time[kept], "event": self.event[kept]}
