"""A stored model before the gates: what it was trained on, and what it makes of today's cohort."""

from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from oncoflow.cohort import Cohort
from oncoflow.pipeline.digests import Digests, renamed
from oncoflow.scoring.batches import score_batch
from oncoflow.scoring.pipeline import FittedPipeline, patient_digest
from oncoflow.statistics.folds import FINAL
from oncoflow.statistics.held_out import TEST_FOLD


@dataclass(frozen=True)
class Contender:
    """`predictions` are the model's own rows of predictions.csv. Early versions have no `digests`."""

    version: int
    pipeline: FittedPipeline
    predictions: pd.DataFrame
    digests: Digests


@dataclass(frozen=True)
class Batch:
    """A stored model's scores, by sample, and the shift of its most shifted view, in deviations."""

    scores: pd.DataFrame
    drift: float


class Hearing:
    """A contender and today's cohort, whose `digests` are given. The test split takes no part.

    `record` has the out-of-fold predictions and the outcomes of the contender's training samples, under
    today's ids. `known` are those still in the cohort, and `new` the rest of today's training samples.
    """

    def __init__(self, contender: Contender, cohort: Cohort, digests: Digests) -> None:
        self.version, self.pipeline, self.cohort = contender.version, contender.pipeline, cohort
        rows = contender.predictions[contender.predictions["fold"] != TEST_FOLD]
        record = rows[rows["repeat"] == rows["repeat"].min()].set_index("sample")
        self.record = record.rename(index=renamed(contender.digests, digests))
        self.known = cohort.design.samples.difference(cohort.held_out).intersection(self.record.index)
        self.new = cohort.training.difference(self.known)

    @cached_property
    def on_known(self) -> Batch:
        return self.score(self.known)

    @cached_property
    def on_new(self) -> Batch:
        return self.score(self.new)

    @cached_property
    def unseen(self) -> pd.Index:
        """The new samples and the gate samples of patients that the model never saw."""
        patients = self.cohort.design.patients.drop(self.cohort.held_out)
        seen = patients.isin(patients[self.known])
        return patients.index[~(seen | patients.map(patient_digest).isin(self.pipeline.patients))]

    @cached_property
    def held_out(self) -> pd.DataFrame:
        """Today's samples, each scored by a fit that never saw its patient: a fold's, or the stored one.

        The columns are the decision's results, and `fold`, which tells the fits apart.
        """
        stored = [self.on_new.scores, self.score(self.cohort.gate).scores]
        unseen = [scores[scores.index.isin(self.unseen)].assign(fold=FINAL) for scores in stored]
        parts = [self.record.loc[self.known], *unseen]
        columns = self.record.columns.intersection(unseen[0].columns)
        return pd.concat([part[columns] for part in parts if len(part)] or [parts[0][columns]]).dropna()

    def score(self, samples: pd.Index, features: dict[str, pd.Index] | None = None) -> Batch:
        """These samples through the stored model, with some layers cut down to these features."""
        layers = {}
        for name in self.pipeline.layers:
            values = self.cohort.layers[name].values
            kept = values.columns.isin((features or {}).get(name, values.columns))
            layers[name] = values.loc[values.index.isin(samples), kept]
        batch = score_batch(self.pipeline, layers, as_validated=True)
        return Batch(batch.scores.set_index("sample"), max(batch.drift.values(), default=0.0))
