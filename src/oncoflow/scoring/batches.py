"""Scoring a batch of new samples: screening them, and saying how far each result can be trusted."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from oncoflow.assays import options_of
from oncoflow.errors import InputError, some
from oncoflow.scoring.drivers import drivers
from oncoflow.scoring.pipeline import Features, FittedPipeline
from oncoflow.scoring.profile import LARGE_DRIFT

# Above the floor but below this, a sample is scored and flagged.
_FULL_COVERAGE = 0.95
_NOT_SCORED = "not scored: "
_UNLIKE = "unlike the training samples"
_SHIFTED = "its batch is shifted, see `oncoflow adapt`"


@dataclass(frozen=True)
class _Screened:
    """One layer of a batch: the samples that have it, and those of them that can be scored."""

    coverage: pd.Series
    refusals: dict[str, str]
    usable: pd.DataFrame


@dataclass(frozen=True)
class _Likeness:
    """A batch beside the training cohort: by sample, but for `drift`, which is by view."""

    novelty: np.ndarray
    concerns: list[list[str]]
    far: np.ndarray
    drift: dict[str, float]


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
        if not self.scores["status"].str.endswith(_SHIFTED).any():
            return []
        return [
            f"This batch is shifted from the training cohort by {self.worst_drift:.1f} SD a feature. The "
            "ranking of its samples may hold, but distrust the probabilities and the calls. Check its "
            "units. If it is from another laboratory or platform, run `oncoflow adapt` on it."
        ]

    def table(self, version: int | None = None, training_run: str | None = None) -> pd.DataFrame:
        """The columns of a scores file."""
        return self.scores.assign(
            batch_drift=self.worst_drift, model_version=version, training_run=training_run
        )


def score_batch(
    pipeline: FittedPipeline, layers: dict[str, pd.DataFrame], *, as_validated: bool = False
) -> ScoredBatch:
    """Score values as `read_layer` gives them. Only a sample's status can depend on the other samples.

    `as_validated` gives the results as cross-validation has them, without regard to a target prevalence.
    """
    samples = pd.Index(dict.fromkeys(id_ for values in layers.values() for id_ in values.index), dtype=object)
    screened = {name: _screen(pipeline, name, layers[name]) for name in pipeline.layers if name in layers}
    features = _features(pipeline, screened)
    likeness = _likeness(pipeline, features, samples)
    coverage = np.full(len(samples), np.nan)
    for layer in screened.values():
        rows = samples.get_indexer(layer.coverage.index)
        coverage[rows] = np.fmin(coverage[rows], layer.coverage.to_numpy())

    decision, scores = pipeline.decision, pipeline.view_scores(features, samples)
    scores[:, likeness.far] = np.nan
    results, notes = (decision.results(scores), {}) if as_validated else decision.reported(scores)
    scored = results[decision.call].notna().to_numpy()
    status = [
        _status(pipeline, *row, screened) for row in zip(samples, scored, likeness.concerns, strict=True)
    ]
    columns = {
        "sample": samples,
        **{name: column.to_numpy() for name, column in results.items()},
        "status": status,
        "coverage": np.nan_to_num(coverage),
        "novelty": likeness.novelty,
        "drivers": drivers(pipeline, features, samples, scores),
        **{name: np.where(scored, note, np.nan) for name, note in notes.items()},
    }
    return ScoredBatch(pd.DataFrame(columns), likeness.drift)


def _likeness(pipeline: FittedPipeline, features: Features, samples: pd.Index) -> _Likeness:
    novelty, far = np.full(len(samples), np.nan), np.zeros(len(samples), dtype=bool)
    unlike, shifted, drift = np.full(len(samples), "", dtype=object), np.zeros_like(far), {}
    views = [view for view in pipeline.views if view.layer in features and view.estimator is not None]
    for view in views:
        block = features[view.layer][view.name]
        rows = samples.get_indexer(block.index)
        doubts = view.profile.doubts(block, views=len(pipeline.views))
        novelty[rows] = np.fmax(novelty[rows], doubts.novelty)
        # One reason is enough: the first, or that for which the sample gets no call.
        told = (doubts.reasons != "") & ((unlike[rows] == "") | doubts.far)
        unlike[rows[told]] = f"{view.layer}: {_UNLIKE} (" + doubts.reasons[told] + ")"
        far[rows] |= doubts.far
        # A few samples that are far outside say nothing about their batch.
        batch = block[~doubts.far] if 0 < doubts.far.mean() <= 0.5 else block
        drift[str(view)] = view.profile.drift(batch)
        shifted[rows] |= drift[str(view)] > LARGE_DRIFT and view.profile.is_shifted(batch)
    concerns = [
        list(filter(None, pair)) for pair in zip(unlike, np.where(shifted, _SHIFTED, ""), strict=True)
    ]
    return _Likeness(novelty, concerns, far, drift)


def _screen(pipeline: FittedPipeline, name: str, values: pd.DataFrame) -> _Screened:
    for axis, what in [(values.index, "sample"), (values.columns, "feature")]:
        if axis.has_duplicates:
            raise InputError(f"Layer {name!r} has {what} {some(axis[axis.duplicated()])} twice. Keep one.")
    layer = pipeline.layers[name]
    # Of a few named columns, one gap is a large share. The sample is flagged, and scored as in validation.
    floor = 0.0 if options_of(layer.options["kind"]).as_it_stands else pipeline.min_coverage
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
    pipeline: FittedPipeline, sample: str, scored: bool, doubts: list[str], screened: dict[str, _Screened]
) -> str:
    if not scored:
        reasons = [layer.refusals[sample] for layer in screened.values() if sample in layer.refusals]
        return _NOT_SCORED + (
            "; ".join(reasons + doubts) or f"no values in layer {some(pipeline.layers, limit=8)}"
        )
    concerns = []
    for name in pipeline.layers:
        coverage = screened[name].coverage.get(sample) if name in screened else None
        if coverage is None:
            concerns.append(f"scored without {name}")
        elif coverage < _FULL_COVERAGE:
            concerns.append(f"{name} has only {coverage:.0%} of the model's features")
    return "; ".join(concerns + doubts) or "ok"
