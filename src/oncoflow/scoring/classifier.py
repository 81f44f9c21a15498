"""The registered model: raw layers in; class, probabilities and every reason for doubt out."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypedDict

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from oncoflow import storage
from oncoflow.assays import KINDS, assay_of
from oncoflow.assays.contract import Featurizer
from oncoflow.errors import InputError, some
from oncoflow.evaluation.decision import Decision
from oncoflow.evaluation.fits import class_scores
from oncoflow.models.catalogue import MODELS, model_named
from oncoflow.scoring.profile import Profile

# Above the floor but below this, a sample is scored and flagged.
_FULL_COVERAGE = 0.95
_UNUSUAL = 1.5
_DRIVERS_SHOWN = 5
_DRIVER_CELLS = 500_000

# Whoever imports this module can load any classifier: these imports make every stored name known.
for _kind in KINDS:
    assay_of(_kind)
for _name in MODELS:
    model_named(_name)


class StoredLayer(TypedDict):
    """How to read and transform a layer, and the share of its inputs that training samples usually had.

    `options` names no file; `files` has the name and bytes of each one that reading needs, by key.
    """

    options: dict[str, Any]
    files: dict[str, tuple[str, np.ndarray]]
    featurizer: Featurizer
    usual_coverage: float


class StoredView(TypedDict):
    """`markers` are the leading features' display names. A view without features has no estimator."""

    layer: str
    name: str
    estimator: Any
    profile: Profile
    markers: pd.Series


@dataclass(frozen=True)
class _Screened:
    """One layer of a batch: the samples that have it, and those of them that can be scored."""

    coverage: pd.Series
    refusals: pd.Series
    usable: pd.DataFrame


@storage.stored("cohort_classifier")
class CohortClassifier(BaseEstimator):
    """A study's whole pipeline, refitted on all its training samples.

    `views` are in the decision's order. `patients` are digests of the training patients' ids, by which
    a gate set is kept clear of them.
    """

    def __init__(
        self,
        *,
        classes: list[str],
        layers: dict[str, StoredLayer],
        views: list[StoredView],
        decision: Decision,
        min_coverage: float,
        patients: list[str],
    ) -> None:
        self.classes = classes
        self.layers = layers
        self.views = views
        self.decision = decision
        self.min_coverage = min_coverage
        self.patients = patients

    def score_samples(self, layers: dict[str, pd.DataFrame]) -> pd.DataFrame:
        """`sample, predicted, p_CLASS..., status, coverage, novelty, drivers`, in the input's order."""
        return self.score_batch(layers)[0]

    def score_batch(self, layers: dict[str, pd.DataFrame]) -> tuple[pd.DataFrame, dict[str, float]]:
        """The samples' scores and, by view, how far the scored ones together lie from the training cohort."""
        samples = pd.Index(
            dict.fromkeys(id_ for values in layers.values() for id_ in values.index), dtype=object
        )
        screened = {name: self._screen(name, layers[name]) for name in self.layers if name in layers}
        refused = [id_ for layer in screened.values() for id_ in layer.refusals.index]
        scores = np.full((len(self.views), len(samples), len(self.classes)), np.nan)
        novelty, coverage = np.full((2, len(samples)), np.nan)
        features: dict[int, pd.DataFrame] = {}
        for number, view, block in self._features(screened):
            features[number] = block = block[~block.index.isin(refused)]
            rows = samples.get_indexer(block.index)
            scores[number, rows] = class_scores(view["estimator"], block, self.classes)
            novelty[rows] = np.fmax(novelty[rows], view["profile"].novelty(block))
        for layer in screened.values():
            rows = samples.get_indexer(layer.coverage.index)
            coverage[rows] = np.fmin(coverage[rows], layer.coverage.to_numpy())

        probabilities = self.decision.predict_proba(scores)
        scored = ~np.isnan(probabilities[:, 0])
        calls = self.decision.decide(np.nan_to_num(probabilities))
        columns = {
            "sample": samples,
            "predicted": np.where(scored, np.array(self.classes, dtype=object)[calls], None),
            **{f"p_{name}": probabilities[:, column] for column, name in enumerate(self.classes)},
            "status": [self._status(*row, screened) for row in zip(samples, scored, novelty, strict=True)],
            "coverage": np.nan_to_num(coverage),
            "novelty": novelty,
            "drivers": self._drivers(features, samples, scores, calls),
        }
        drift = {
            "{layer}.{name}".format_map(self.views[number]): self.views[number]["profile"].drift(block)
            for number, block in features.items()
            if len(block)
        }
        return pd.DataFrame(columns), drift

    def unmatched(self, name: str, values: pd.DataFrame) -> pd.Index:
        """The features of this layer that the model reads and no sample of the batch has."""
        conformed = self.layers[name]["featurizer"].conform(values)
        return conformed.columns[conformed.isna().all()]

    def _screen(self, name: str, values: pd.DataFrame) -> _Screened:
        for axis, what in [(values.index, "sample"), (values.columns, "feature")]:
            if axis.has_duplicates:
                raise InputError(
                    f"Layer {name!r} has {what} {some(axis[axis.duplicated()])} twice. Keep one."
                )
        layer = self.layers[name]
        conformed = layer["featurizer"].conform(values[~np.isnan(values.to_numpy()).all(axis=1)])
        share = (~np.isnan(conformed.to_numpy())).sum(axis=1) / max(conformed.shape[1], 1)
        coverage = pd.Series(np.minimum(share / layer["usual_coverage"], 1), index=conformed.index)
        thin = coverage[coverage < self.min_coverage]
        refusals = {
            id_: f"{name} has {share:.0%} of the model's features, below the floor of {self.min_coverage:.0%}"
            for id_, share in thin.items()
        }
        if len(thin) < len(conformed):
            problems = layer["featurizer"].problems(conformed[~conformed.index.isin(thin.index)])
            refusals |= {id_: f"{name}: {problem}" for id_, problem in problems.items() if problem}
        usable = conformed[~conformed.index.isin(list(refusals))]
        return _Screened(coverage, pd.Series(refusals, dtype=object), usable)

    def _features(self, screened: dict[str, _Screened]) -> list[tuple[int, StoredView, pd.DataFrame]]:
        return [
            (number, view, self.layers[view["layer"]]["featurizer"].transform(layer.usable, view["name"]))
            for number, view in enumerate(self.views)
            if view["estimator"] is not None and (layer := screened.get(view["layer"])) and len(layer.usable)
        ]

    def _status(self, sample: str, scored: bool, novelty: float, screened: dict[str, _Screened]) -> str:
        if not scored:
            reasons = [layer.refusals[sample] for layer in screened.values() if sample in layer.refusals]
            return "not scored: " + ("; ".join(reasons) or f"no values in layer {some(self.layers, limit=8)}")
        concerns = []
        for name in self.layers:
            coverage = screened[name].coverage.get(sample) if name in screened else None
            if coverage is None:
                concerns.append(f"scored without {name}")
            elif coverage < _FULL_COVERAGE:
                concerns.append(f"{name} has only {coverage:.0%} of the model's features")
        if novelty > _UNUSUAL:
            concerns.append("unlike the training samples")
        return "; ".join(concerns) or "ok"

    def _drivers(
        self, features: dict[int, pd.DataFrame], samples: pd.Index, scores: np.ndarray, calls: np.ndarray
    ) -> list[str]:
        """For each sample, the markers whose return to the training mean would weaken its call the most."""
        weights = self.decision.view_weights(scores)
        pushes: list[list[tuple[float, str]]] = [[] for _ in samples]
        for number, block in features.items():
            view = self.views[number]
            rows = samples.get_indexer(block.index)
            block, rows = block[weights[rows, number] != 0], rows[weights[rows, number] != 0]
            without = self._scores_without_markers(view, block)[np.arange(len(rows)), :, calls[rows]]
            strengths = weights[rows, number] * self.decision.calibrators_[number].slope_
            lost = strengths[:, None] * (scores[number, rows, calls[rows], None] - without)
            names, values = list(view["markers"]), block[view["markers"].index].to_numpy()
            for at, marker in np.argwhere(lost > 1e-9):
                text = f"{names[marker]} {'high' if values[at, marker] > 0 else 'low'}"
                pushes[rows[at]].append((-round(float(lost[at, marker]), 9), text))
        ranked = [dict.fromkeys(text for _, text in sorted(found)) for found in pushes]
        return ["; ".join(list(texts)[:_DRIVERS_SHOWN]) for texts in ranked]

    def _scores_without_markers(self, view: StoredView, features: pd.DataFrame) -> np.ndarray:
        """Samples x markers x classes: the scores with each leading marker in turn at its training mean."""
        positions, values = features.columns.get_indexer(view["markers"].index), features.to_numpy()
        scores = np.empty((len(values), len(positions), len(self.classes)))
        step = max(_DRIVER_CELLS // (len(positions) * values.shape[1]), 1)
        for start in range(0, len(values), step):
            copies = np.repeat(values[start : start + step, None], len(positions), axis=1)
            copies[:, np.arange(len(positions)), positions] = 0
            flat = pd.DataFrame(copies.reshape(-1, values.shape[1]), columns=features.columns, copy=False)
            changed = class_scores(view["estimator"], flat, self.classes)
            scores[start : start + step] = changed.reshape(len(copies), len(positions), -1)
        return scores


def load_classifier(path: Path) -> CohortClassifier:
    return storage.load(path)
