"""Scoring a batch of new samples: screening them, and saying how far each result can be trusted."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from oncoflow.errors import InputError, some
from oncoflow.scoring.drivers import drivers
from oncoflow.scoring.pipeline import Features, FittedPipeline

# Above the floor but below this, a sample is scored and flagged.
_FULL_COVERAGE = 0.95
_NOT_SCORED = "not scored: "
_UNUSUAL = 1.5
_LARGE_DRIFT = 0.5
# Fewer samples cannot tell a batch effect from a few unusual patients.
_FEWEST_FOR_DRIFT = 10


@dataclass(frozen=True)
class _Screened:
    """One layer of a batch: the samples that have it, and those of them that can be scored."""

    coverage: pd.Series
    refusals: dict[str, str]
    usable: pd.DataFrame


@dataclass(frozen=True)
class ScoredBatch:
    """`scores` has `sample`, the results, `status, coverage, novelty, drivers`, in the input's order."""

    scores: pd.DataFrame
    # By view, how far the scored samples together lie from the training cohort.
    drift: dict[str, float]

    @property
    def scored(self) -> pd.DataFrame:
        return self.scores[~self.scores["status"].str.startswith(_NOT_SCORED)]

    @property
    def worst_drift(self) -> float:
        return max(self.drift.values(), default=np.nan)

    @property
    def notices(self) -> list[str]:
        if not self.worst_drift > _LARGE_DRIFT or len(self.scored) < _FEWEST_FOR_DRIFT:
            return []
        return [
            f"This batch is shifted from the training cohort by {self.worst_drift:.1f} SD a feature. The "
            "ranking of its samples may hold, but distrust the probabilities and the calls."
        ]

    def table(self, version: int | None = None, training_run: str | None = None) -> pd.DataFrame:
        """The columns of a scores file."""
        return self.scores.assign(
            batch_drift=self.worst_drift, model_version=version, training_run=training_run
        )


def score_batch(pipeline: FittedPipeline, layers: dict[str, pd.DataFrame]) -> ScoredBatch:
    """Score values as `read_layer` gives them. No sample's result depends on another's."""
    samples = pd.Index(dict.fromkeys(id_ for values in layers.values() for id_ in values.index), dtype=object)
    screened = {name: _screen(pipeline, name, layers[name]) for name in pipeline.layers if name in layers}
    features = _features(pipeline, screened)
    views = [
        (view, features[view.layer][view.name])
        for view in pipeline.views
        if view.layer in features and view.estimator is not None
    ]
    novelty, coverage = np.full((2, len(samples)), np.nan)
    for view, block in views:
        rows = samples.get_indexer(block.index)
        novelty[rows] = np.fmax(novelty[rows], view.profile.novelty(block))
    for layer in screened.values():
        rows = samples.get_indexer(layer.coverage.index)
        coverage[rows] = np.fmin(coverage[rows], layer.coverage.to_numpy())

    scores = pipeline.view_scores(features, samples)
    results = pipeline.results(scores, samples)
    scored = results[pipeline.decision.call].notna()
    columns = {
        "sample": samples,
        **{name: column.to_numpy() for name, column in results.items()},
        "status": [_status(pipeline, *row, screened) for row in zip(samples, scored, novelty, strict=True)],
        "coverage": np.nan_to_num(coverage),
        "novelty": novelty,
        "drivers": drivers(pipeline, features, samples, scores),
    }
    return ScoredBatch(pd.DataFrame(columns), {str(view): view.profile.drift(block) for view, block in views})


def _screen(pipeline: FittedPipeline, name: str, values: pd.DataFrame) -> _Screened:
    for axis, what in [(values.index, "sample"), (values.columns, "feature")]:
        if axis.has_duplicates:
            raise InputError(f"Layer {name!r} has {what} {some(axis[axis.duplicated()])} twice. Keep one.")
    layer, floor = pipeline.layers[name], pipeline.min_coverage
    conformed = layer.featurizer.conform(values[~np.isnan(values.to_numpy()).all(axis=1)])
    absent = np.isnan(conformed.to_numpy()).sum(axis=1) / max(conformed.shape[1], 1)
    coverage = pd.Series(np.minimum((1 - absent) / layer.usual_coverage, 1), index=conformed.index)
    refusals = {
        id_: f"{name} has {share:.0%} of the model's features, below the floor of {floor:.0%}"
        for id_, share in coverage[coverage < floor].items()
    }
    if len(refusals) < len(conformed):
        problems = layer.featurizer.problems(conformed[~conformed.index.isin(list(refusals))])
        refusals |= {id_: f"{name}: {problem}" for id_, problem in problems.items() if problem}
    return _Screened(coverage, refusals, conformed[~conformed.index.isin(list(refusals))])


def _features(pipeline: FittedPipeline, screened: dict[str, _Screened]) -> Features:
    """A sample that one layer refuses is scored on none."""
    refused = [id_ for layer in screened.values() for id_ in layer.refusals]
    usable = {name: layer.usable[~layer.usable.index.isin(refused)] for name, layer in screened.items()}
    return {name: pipeline.transform(name, values) for name, values in usable.items() if len(values)}


def _status(
    pipeline: FittedPipeline, sample: str, scored: bool, novelty: float, screened: dict[str, _Screened]
) -> str:
    if not scored:
        reasons = [layer.refusals[sample] for layer in screened.values() if sample in layer.refusals]
        return _NOT_SCORED + ("; ".join(reasons) or f"no values in layer {some(pipeline.layers, limit=8)}")
    concerns = []
    for name in pipeline.layers:
        coverage = screened[name].coverage.get(sample) if name in screened else None
        if coverage is None:
            concerns.append(f"scored without {name}")
        elif coverage < _FULL_COVERAGE:
            concerns.append(f"{name} has only {coverage:.0%} of the model's features")
    if novelty > _UNUSUAL:
        concerns.append("unlike the training samples")
    return "; ".join(concerns) or "ok"
