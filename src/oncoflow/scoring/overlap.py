"""Which of a cohort's patients a model has learned from."""

from collections.abc import Collection, Iterator

import numpy as np
import pandas as pd
from sklearn.metrics.pairwise import nan_euclidean_distances

from oncoflow.assays.gaps import finite
from oncoflow.cohort import Cohort, Design
from oncoflow.notices import notify
from oncoflow.scoring.pipeline import FittedPipeline, patient_digest
from oncoflow.scoring.sites import value_digests
from oncoflow.tables.sheets.sample_ids import tcga_patient

_FEWEST_FEATURES, _MOST_FEATURES = 8, 2000
# A copy may have been rounded. In training deviations, per feature.
_COPY_DISTANCE = 0.02
_FEWEST_NAMESAKES = 5
# A stranger is more alike than half of the training samples, and a repeat more alike than nearly all.
_STRANGERS_RANK = 0.7

# New and training values of the same features.
_Pair = tuple[pd.DataFrame, pd.DataFrame]


def learned_from(
    pipeline: FittedPipeline,
    layers: dict[str, pd.DataFrame],
    design: Design,
    *,
    training: Cohort | None = None,
    copies: Collection[str] = (),
    unrelated_ids: bool = False,
) -> dict[str, str]:
    """Why each such sample must be left out. One sample of a patient tells for them all.

    A training patient's id is enough, unless the values of the `training` cohort show that the two
    laboratories only number their samples alike, or `unrelated_ids` says so. `copies` are samples known to
    have a training sample's values.
    """
    samples, patients = design.samples, design.patients
    pairs = list(_side_by_side(pipeline, layers, design, training)) if training else []
    found = _recognised(
        design, pipeline.patients, pairs, training, copies=copies, unrelated_ids=unrelated_ids
    )
    if site := pipeline.site:
        values = value_digests(pipeline, layers)
        known = patients.map(patient_digest).isin(site.patients) | samples.map(patient_digest).isin(
            site.patients
        )
        found["gave its label to adapt the model"] = [
            *samples[known],
            *values.index[values.isin(site.digests)],
        ]
    return {
        sample: f"the patient {why}"
        for why, ids in found.items()
        for sample in samples[patients.isin(patients[samples.isin(ids)])]
    }


def met_before(cohort: Cohort, before: Cohort, layers: Collection[str]) -> pd.Index:
    """The samples of the patients whom an earlier cohort has too, going by ids and by these layers."""
    pairs: list[_Pair] = []
    for name in cohort.layers.keys() & before.layers.keys() & set(layers):
        new, old = cohort.layers[name].values.align(before.layers[name].values, join="inner", axis="columns")
        pairs += _comparable(new, old)
    known, patients = set(before.design.patients.map(patient_digest)), cohort.design.patients
    found = [id_ for ids in _recognised(cohort.design, known, pairs, before).values() for id_ in ids]
    return patients.index[patients.isin(patients[found])]


def _recognised(
    design: Design,
    known: Collection[str],
    pairs: list[_Pair],
    training: Cohort | None,
    *,
    copies: Collection[str] = (),
    unrelated_ids: bool = False,
) -> dict[str, list[str]]:
    """By reason, the samples that belong to a patient whose digest is `known`."""
    samples, patients = design.samples, design.patients
    barcoded = samples.map(tcga_patient).to_series(index=samples).dropna().map(patient_digest)
    digests = patients.map(patient_digest)
    named = digests.isin(known) & (not unrelated_ids)
    copied = {*copies, *(sample for new, old in pairs for sample in _copies(new, old))}
    # A column of patients is taken at its word, since a patient's second sample may be unlike the first.
    only_numbered = named & (patients == samples) & ~samples.isin(barcoded.index)
    if training and pairs and copied.isdisjoint(samples[only_numbered]):
        ranks = [_namesakes_rank(*pair, samples[only_numbered], design, training.design) for pair in pairs]
        if np.fmax.reduce(ranks) < _STRANGERS_RANK:
            named &= ~only_numbered
            notify(
                f"{only_numbered.sum()} samples have the id of a training sample, but are no more like it "
                "than like any other. They are taken as other patients."
            )
    return {
        "has the id of a training patient": [
            *samples[named],
            *barcoded.index[barcoded.isin(known)],
        ],
        "has the values of a training sample": list(copied),
    }


def _side_by_side(
    pipeline: FittedPipeline, layers: dict[str, pd.DataFrame], design: Design, training: Cohort
) -> Iterator[_Pair]:
    """For each layer that can tell patients apart, the new and the training values of the same features."""
    trained = training.design.samples[training.design.patients.map(patient_digest).isin(pipeline.patients)]
    for name in layers.keys() & training.layers.keys():
        layer = pipeline.layers[name]
        new, old = (
            layer.featurizer.conform(values[values.index.isin(samples)]).dropna(how="all")
            for values, samples in [(layers[name], design.samples), (training.layers[name].values, trained)]
        )
        yield from _comparable(new, old) if layer.is_assayed else []


def _comparable(new: pd.DataFrame, old: pd.DataFrame) -> Iterator[_Pair]:
    shared = np.flatnonzero(new.notna().any() & (old.max() > old.min()))
    if len(shared) >= _FEWEST_FEATURES:
        shared = shared[:: len(shared) // _MOST_FEATURES + 1]
        new, old = (pd.DataFrame(finite(side.iloc[:, shared]), side.index) for side in (new, old))
        yield new, old


def _copies(new: pd.DataFrame, old: pd.DataFrame) -> pd.Index:
    new, old = ((side - old.mean()) / old.std().where(old.std() > 0) for side in (new, old))
    distances = nan_euclidean_distances(new.to_numpy(), old.to_numpy()) / np.sqrt(new.shape[1])
    return new.index[(distances < _COPY_DISTANCE).any(axis=1)]


def _namesakes_rank(
    new: pd.DataFrame, old: pd.DataFrame, namesakes: pd.Index, design: Design, training: Design
) -> float:
    """The share of training samples that are less like a sample than its namesake is, on average."""
    namesakes = namesakes.intersection(new.index).intersection(old.index)
    if len(namesakes) < _FEWEST_NAMESAKES:
        return np.nan

    def profiles(values: pd.DataFrame, labels: pd.Series) -> pd.DataFrame:
        # Ranks within a class: neither the scale nor a like order of the classes makes two samples alike.
        by_class = values.groupby(labels[values.index].to_numpy())
        ranks = ((by_class.rank() - 0.5) / by_class.transform("count") - 0.5).fillna(0)
        return ranks.div(np.maximum(np.linalg.norm(ranks, axis=1), 1e-12), axis=0)

    alike = profiles(new, design.labels).loc[namesakes] @ profiles(old, training.labels).T
    return float(np.diag(alike.rank(axis=1, pct=True)[namesakes]).mean())
