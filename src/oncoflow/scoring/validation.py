"""Judging a frozen pipeline on a labelled cohort."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from oncoflow.cohort import Cohort, Design
from oncoflow.errors import InputError, counted, some
from oncoflow.notices import notify
from oncoflow.scoring.batches import ScoredBatch, score_batch
from oncoflow.scoring.overlap import learned_from
from oncoflow.scoring.pipeline import FittedPipeline
from oncoflow.statistics.held_out import TEST_FOLD, by_candidate
from oncoflow.statistics.leaderboard import metric_columns


@dataclass(frozen=True)
class Validation:
    """`held_out` gives a sample without a call no credit. `left_out` says why any sample is not judged."""

    pipeline: FittedPipeline
    design: Design
    batch: ScoredBatch
    held_out: Any
    left_out: dict[str, str]

    @cached_property
    def metrics(self) -> dict[str, float]:
        """The leaderboard's columns, and how many of the samples had no call."""
        metric = self.design.outcome.metric
        own = self.held_out.estimate(metric).columns(f"own_{metric}")
        counts = {"own_samples": len(self.design.samples), "not_called": len(self.uncalled)}
        return metric_columns(self.held_out) | own | counts

    @property
    def predictions(self) -> pd.DataFrame:
        """What happened to each sample, and then the columns of `predict`."""
        truth = self.design.outcome.truth(self.design).rename_axis("sample").reset_index()
        return truth.merge(self.batch.scores, on="sample")

    @property
    def uncalled(self) -> pd.Index:
        scores = self.batch.scores
        return pd.Index(scores["sample"][scores[self.pipeline.decision.call].isna()])


def validate(
    pipeline: FittedPipeline,
    layers: dict[str, pd.DataFrame],
    design: Design,
    *,
    training: Cohort | None = None,
    copies: Collection[str] = (),
    unrelated_ids: bool = False,
) -> Validation:
    """Judge the samples of `design` that have values, and whose patients the pipeline did not learn from.

    `design` has the pipeline's classes, some perhaps without samples. See `learned_from` for the options.
    """
    measured = pd.Index(sorted({id_ for values in layers.values() for id_ in values.index}), dtype=object)
    if unlabelled := list(measured.difference(design.samples)):
        notify(f"{counted(len(unlabelled), 'sample')} without a label took no part: {some(unlabelled)}.")
    design = design.of(design.samples.intersection(measured))
    left_out = learned_from(
        pipeline, layers, design, training=training, copies=copies, unrelated_ids=unrelated_ids
    )
    design = design.of(design.samples.difference(list(left_out)))
    for why, ids in pd.Series(left_out, dtype=object).groupby(lambda id_: left_out[id_]):
        notify(f"Left out {counted(len(ids), 'sample')}, since {why}: {some(ids.index)}.")
    if design.samples.empty:
        raise InputError(
            "No sample is left to judge: the model learned from all of these patients. Give others, or, if "
            "this laboratory only numbers its patients as the study did, add --unrelated-ids."
        )
    batch = score_batch(
        pipeline,
        {name: values[values.index.isin(design.samples)] for name, values in layers.items()},
        as_validated=True,
    )
    results = design.outcome.counting_failures(batch.scores.set_index("sample").loc[design.samples], design)
    rows = (
        results.rename_axis("sample").reset_index().assign(model="", feature_set="", repeat=0, fold=TEST_FOLD)
    )
    (held_out,) = by_candidate(rows, design, test=True).values()
    return Validation(pipeline, design, batch, held_out, left_out)
