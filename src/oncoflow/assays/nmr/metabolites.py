"""From buckets to a ranking of candidate metabolites.

Each signal is tested with an allowance for the metabolites that overlap it, gauged by their signals
elsewhere, so that a bystander under a changed peak does not inherit its evidence. Metabolites are then
named one at a time, the best supported first; a signal that cannot be divided goes to the first.
"""

import numpy as np
import pandas as pd
from scipy import stats

from oncoflow.assays.contract import LayerFindings
from oncoflow.assays.nmr.background import BROAD, peaks
from oncoflow.assays.nmr.shifts import signal_weights
from oncoflow.assays.univariate import SIGNIFICANT_Q, feature_tests, q_values

COLUMNS = [
    "metabolite",
    "assignment",
    "direction",
    "contrast",
    "fold_change",
    "q_value",
    "importance",
    "stability",
    "ppm",
    "signals_agreeing",
    "signals",
    "overlaps",
    "score",
]
_NOMINAL_Z = 1.96
# Beyond this a signal's difference is not in doubt, and a model's importance decides.
_SURE_Z = 4.0


def metabolite_table(findings: LayerFindings) -> pd.DataFrame:
    """`rank` and `COLUMNS`, best first. docs/nmr.md defines each."""
    markers = findings.markers.set_index("marker").reindex(findings.featurizer.names_)
    if markers["importance"].isna().all():
        markers["stability"] = markers["selection_frequency"]
    else:
        markers["stability"] = markers["importance_frequency"]
    if findings.featurizer.buckets() is None:
        table = markers.assign(
            metabolite=markers["name"], assignment="given", score=importance_percentiles(markers)
        )
        table = table.sort_values("score", ascending=False, kind="stable")
    else:
        table = _Evidence(findings, markers).ranking()
    table["direction"] = np.sign(table["effect"]).map({1: "up", -1: "down"})
    table = table.reindex(columns=COLUMNS).reset_index(drop=True)
    table.insert(0, "rank", table.index + 1)
    return table


def importance_percentiles(markers: pd.DataFrame) -> np.ndarray:
    """Each marker's percentile by importance. The p value breaks ties, and stands in without a model."""
    order = np.lexsort([-markers["p_value"].fillna(1), markers["importance"].fillna(0)])
    return (order.argsort() + 1) / len(order)


class _Evidence:
    """Every measured signal of the shift table, its class difference, and which others it overlaps."""

    def __init__(self, findings: LayerFindings, markers: pd.DataFrame) -> None:
        featurizer, design = findings.featurizer, findings.design
        signals, buckets = featurizer.placed_signals(), featurizer.buckets()
        weights = signal_weights(signals, buckets)
        measured = weights.sum(axis=1) > 0.5
        signals, weights = signals[measured], weights[measured] / weights[measured].sum(axis=1, keepdims=True)
        self.names = signals["metabolite"].to_numpy()
        ppm, tolerance = signals["ppm"].to_numpy(), signals["tolerance"].to_numpy()
        is_broad, is_other = tolerance >= BROAD, self.names[:, None] != self.names
        shapes = weights / np.linalg.norm(weights, axis=1, keepdims=True)
        self.overlap = (shapes @ shapes.T > 0.05) & is_other
        # The steep flank of a broad signal also changes how much of a sharp one stands out.
        on_flank = is_broad & is_other & (np.abs(ppm[:, None] - ppm) < tolerance + 2 * BROAD)
        self.beside = self.overlap | on_flank

        spectra = featurizer.levels(featurizer.conform(findings.layer.values.loc[design.samples]))
        spectra = spectra.fillna(spectra.mean()).fillna(0)
        areas = np.where(is_broad, spectra @ weights.T, peaks(spectra.to_numpy(), buckets) @ weights.T)
        levels = pd.DataFrame(np.arcsinh(areas / featurizer.knee_), index=spectra.index)
        self.design = design
        self.labels, per_patient = design.patient_means(levels)
        self.levels = per_patient.to_numpy()
        self.contrasts = feature_tests(levels, design)["contrast"].to_numpy()
        within = self.levels - per_patient.groupby(self.labels).transform("mean").to_numpy()
        within /= np.maximum(np.linalg.norm(within, axis=0), np.finfo(float).tiny)
        self.correlation = np.abs(within.T @ within)

        self.named = np.zeros(len(self.names), dtype=bool)
        self.z, fold_change = np.reshape(
            [self._adjusted(signal) for signal in range(len(self.names))], (-1, 2)
        ).T
        self.own_z = np.abs(self.z)
        choices = 1 if len(design.classes) == 2 else len(design.classes)
        # The bucket that stands for a signal is the most important one in its core.
        percentiles = importance_percentiles(markers)
        leading = ((weights >= 0.5 * weights.max(axis=1, keepdims=True)) * percentiles).argmax(axis=1)
        self.percentiles = percentiles[leading]
        columns = {
            "metabolite": self.names,
            "ppm": featurizer.signals["ppm"].to_numpy()[measured],
            "contrast": self.contrasts,
            "effect": self.z,
            "fold_change": fold_change,
            "q_value": q_values(np.minimum(2 * choices * stats.norm.sf(self.own_z), 1)),
            "importance": markers["importance"].to_numpy()[leading],
            "stability": markers["stability"].to_numpy()[leading],
        }
        self.signals = pd.DataFrame(columns)

    def ranking(self) -> pd.DataFrame:
        waiting = {name: np.flatnonzero(self.names == name) for name in sorted(set(self.names))}
        rows = []
        while waiting:
            scores = {name: self._score(own) for name, own in waiting.items()}
            best = max(scores, key=lambda name: scores[name][0])
            own = waiting.pop(best)
            rows.append(self._row(own, *scores[best]))
            self.named[own] = True
            for signal in np.flatnonzero(self.overlap[own].any(axis=0) & ~self.named).tolist():
                left = self._adjusted(signal)[0] * np.sign(self.z[signal])
                self.own_z[signal] = np.clip(left, 0, self.own_z[signal])
        return pd.DataFrame(rows, columns=[*COLUMNS, "effect"])

    def _covariates(self, signal: int) -> list[int]:
        """The signals that measure the metabolites under or beside this one, away from its own."""
        apart = ~self.overlap[self.names == self.names[signal]].any(axis=0)
        covariates: list[int] = []
        for name in sorted(set(self.names[self.beside[signal]])):
            theirs = self.names == name
            # One that has no signal apart can only be allowed for by ceding it the shared one.
            choices = [
                theirs & ~self.overlap.any(axis=1) & ~self.beside[signal],
                theirs & apart & ~self.beside[signal],
                theirs & self.overlap[signal] & self.named,
            ]
            covariates += list(np.flatnonzero(next((choice for choice in choices if choice.any()), [])))
        return covariates[: len(self.labels) // 8]

    def _adjusted(self, signal: int) -> tuple[float, float]:
        """The z and any fold change of the outcome's test, allowing for the signals under this one."""

        def residuals() -> pd.DataFrame:
            terms = np.column_stack([np.ones(len(self.levels)), self.levels[:, self._covariates(signal)]])
            level = self.levels[:, signal]
            return pd.DataFrame(
                (level - terms @ np.linalg.lstsq(terms, level)[0]).round(10)[self.design.units]
            )

        def of_classes() -> pd.DataFrame:
            return pd.DataFrame([self._class_test(signal)], columns=["z", "fold_change"])

        test = self.design.outcome.marker_tests(residuals, self.design, of_classes).iloc[0]
        return np.nan_to_num(test["z"]), test.get("fold_change", np.nan)

    def _class_test(self, signal: int) -> tuple[float, float]:
        """The class's z and fold change in a regression on the covariates. HC2 errors generalise Welch's."""
        inside, level = self.labels == self.contrasts[signal], self.levels[:, signal]
        smaller = min(inside.sum(), (~inside).sum())
        if smaller < 2 or np.ptp(level) == 0:
            return 0.0, np.nan
        terms = np.column_stack([inside, np.ones(len(inside)), self.levels[:, self._covariates(signal)]])
        solver = np.linalg.pinv(terms)
        slopes, leverage = solver @ level, np.einsum("ij,ji->i", terms, solver)
        # The floor keeps a signal that its covariates explain in full from passing on rounding errors.
        variances = (level - terms @ slopes) ** 2 / np.maximum(1 - leverage, 1e-6) + 0.01 * level.var()
        parts = np.array([solver[0, side] ** 2 @ variances[side] for side in (inside, ~inside)])
        freedom = parts.sum() ** 2 / (parts**2 / [inside.sum() - 1, (~inside).sum() - 1]).sum()
        tail = stats.t.sf(abs(slopes[0]) / np.sqrt(parts.sum()), freedom)
        other, case = np.sinh(level[~inside].mean() + np.array([0, slopes[0]]).clip(-100, 100))
        fold_change = case / other if min(case, other) > 0 else np.nan
        return np.sign(slopes[0]) * stats.norm.isf(max(tail, 1e-300)), fold_change

    def _along(self, own: np.ndarray, lead: int) -> np.ndarray:
        return (self.z[own] * self.z[lead] > 0) & (self.contrasts[own] == self.contrasts[lead])

    def _score(self, own: np.ndarray) -> tuple[float, int]:
        """Evidence x sqrt(importance x agreement), from 0 to 1, and the signal that leads."""
        z = self.own_z[own]
        lead = own[np.argmax(z / (1 + 0.15 * self.overlap[own].sum(axis=1).clip(max=3)))]
        along = self._along(own, lead)
        joint = z @ (2 * along - 1) / np.sqrt(max(self.correlation[np.ix_(own, own)].sum(), 1))
        evidence = np.tanh(max(self.own_z[lead], joint) / _SURE_Z)
        # A lone signal has no other to confirm or contradict it.
        agreement = (np.sum(along * np.minimum(np.abs(self.z[own]) / _NOMINAL_Z, 1)) + 1.5) / (len(own) + 2)
        importance = self.percentiles[own][along & (z >= 0.5 * self.own_z[lead])].max(initial=0)
        return float(evidence * np.sqrt(importance * agreement)), lead

    def _row(self, own: np.ndarray, score: float, lead: int) -> dict[str, object]:
        agreeing = own[self._along(own, lead) & (np.abs(self.z[own]) > _NOMINAL_Z)]
        overlaps = sorted(set(self.names[self.overlap[lead]]))
        rivals = self.overlap[agreeing].any(axis=1)
        row = self.signals.iloc[lead].to_dict()
        if not row["q_value"] < SIGNIFICANT_Q:
            assignment = "not significant"
        elif self.own_z[lead] < _NOMINAL_Z or (
            rivals.all() and (len(agreeing) < 2 or self._has_twin(agreeing))
        ):
            assignment = "ambiguous"
        else:
            assignment = "supported" if len(agreeing) > 1 else "one signal"
        return row | {
            "assignment": assignment,
            "signals_agreeing": len(agreeing),
            "signals": len(own),
            "overlaps": " / ".join(overlaps),
            "score": score,
        }

    def _has_twin(self, signals: np.ndarray) -> bool:
        """Whether one other metabolite overlaps all of these signals."""
        return bool(set.intersection(*(set(self.names[self.overlap[signal]]) for signal in signals)))
