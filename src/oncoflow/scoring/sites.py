"""Fitting a frozen pipeline to another laboratory."""

import hashlib
from collections.abc import Mapping
from copy import copy
from dataclasses import replace
from itertools import compress

import numpy as np
import pandas as pd

from oncoflow.errors import InputError, counted, some
from oncoflow.notices import notify
from oncoflow.outcome import Prevalence, SiteScores
from oncoflow.scoring.alignment import Alignment, align, displacement, moments
from oncoflow.scoring.pipeline import FittedLayer, FittedPipeline, FittedView, Site, patient_digest
from oncoflow.scoring.profile import Profile
from oncoflow.scoring.site_classifier import SiteClassifier, drawn_to_site
from oncoflow.scoring.site_features import AS_GIVEN, SiteFeatures, tolerant
from oncoflow.tables.sheets.sample_ids import id_mismatch_hint, match_samples, tcga_patient

_FEWEST_UNLABELLED, _FEWEST_LABELLED = 20, 10
_LEAST_SHARED, _MOST_SHARED = 0.05, 0.95
# A sample this many times as far from the site's median as is usual would spoil its means and spreads.
_WILD = 8.0
# The classes are guessed from aligned features, and then help to align them and to redraw the classifier.
_ROUNDS = 2
# As a profile sets its limits: times the way from the median to the ninth decile.
_FENCE = 2.8


def adapt(
    pipeline: FittedPipeline,
    layers: dict[str, pd.DataFrame],
    *,
    labels: pd.Series | None = None,
    prevalence: Prevalence = None,
    patients: pd.Series | None = None,
    targets: pd.DataFrame | None = None,
) -> FittedPipeline:
    """The pipeline for the site that these values come from, given as `read_layer` gives them.

    `labels`, `patients` and `targets` are a design's, for any of the samples. `prevalence` is of the others.
    """
    if pipeline.site:
        raise InputError("This model is a site's already. Adapt the study's own model, with all the samples.")
    if absent := pipeline.layers.keys() - layers.keys():
        raise InputError(
            f"Adapting needs the site's values for every layer. Give {some(sorted(absent))} too."
        )
    if labels is not None and targets is None and not pipeline.outcome.predicts_labels:
        raise InputError(
            "This model predicts no label. Leave the labels out, or give the sheet to `oncoflow adapt`."
        )
    shares = pipeline.outcome.shares(pipeline.decision, prevalence)
    layers = {name: layers[name].dropna(how="all").sort_index() for name in pipeline.layers}
    known = _positions(labels, layers, pipeline.decision.classes)
    fitted, features = {}, {}
    for name, values in layers.items():
        _require_enough(name, values.index, known)
        fitted[name], features[name] = _site_layer(pipeline, name, values)
        _require_enough(name, next(iter(features[name].values())).index, known)
    samples = pd.Index(
        sorted({id_ for views in features.values() for id_ in next(iter(views.values())).index})
    )
    known = known.reindex(samples, fill_value=-1)
    targets = None if targets is None else targets.reindex(samples)
    views = [view for view in pipeline.views if _is_measured(pipeline, view)]
    blocks = [features[view.layer][view.name] for view in views]
    shifts = [
        displacement(block, view.profile.centres_, view.profile.spread_, len(pipeline.patients))
        for view, block in zip(views, blocks, strict=True)
    ]
    unaligned, centres = pipeline.view_scores(features, samples), _centre_scores(pipeline, features)

    memberships = np.where(known.to_numpy()[:, None] < 0, shares, np.eye(len(shares))[known])
    for round_ in range(_ROUNDS):
        alignments: dict[str, dict[str, Alignment]] = {name: {} for name in layers}
        aligned = {name: dict(own) for name, own in features.items()}
        estimators = {str(view): view.estimator for view in pipeline.views}
        for view, block in compress(zip(views, blocks, strict=True), shifts):
            own = memberships[samples.get_indexer(block.index)]
            alignment = align(block, view.profile.centres_, view.profile.spread_, own.mean(axis=0))
            alignments[view.layer][view.name] = alignment
            aligned[view.layer][view.name] = alignment.transform(block)
            if round_ and pipeline.outcome.predicts_labels:
                estimators[str(view)] = drawn_to_site(view, aligned[view.layer][view.name], own)
        local = [replace(view, estimator=estimators[str(view)]) for view in pipeline.views]
        scores = replace(pipeline, views=local).view_scores(aligned, samples)
        redrawn = any(isinstance(view.estimator, SiteClassifier) for view in local)
        found = SiteScores(
            scores, unaligned, centres, max(shifts, default=0), known.to_numpy(), prevalence, targets, redrawn
        )
        decision, memberships, remarks = pipeline.outcome.at_site(pipeline.decision, found)
    for remark in remarks:
        notify(remark)
    for name, layer in fitted.items():
        layer.featurizer.set_params(alignments=alignments[name])
    labelled = samples[known >= 0]
    owners = {tcga_patient(id_) or id_ for id_ in labelled} | set(_of(patients, labelled))
    widened = [
        replace(view, profile=_widened(view.profile, aligned[view.layer][view.name]))
        if view.name in alignments[view.layer]
        else view
        for view in local
    ]
    adapted = replace(pipeline, layers=fitted, views=widened, decision=decision)
    site = Site(
        samples=len(samples),
        shares=memberships.mean(axis=0).tolist() if pipeline.outcome.predicts_labels else [],
        patients=sorted(map(patient_digest, owners)),
        digests=sorted(value_digests(adapted, layers).loc[lambda found: found.index.isin(labelled)]),
    )
    return replace(adapted, site=site)


def with_names(pipeline: FittedPipeline, names: Mapping[str, str]) -> FittedPipeline:
    """The pipeline for files whose features are called otherwise: `names` leads from theirs to its own."""
    layers = {
        name: replace(layer, featurizer=SiteFeatures(layer.featurizer, names=dict(names)))
        for name, layer in pipeline.layers.items()
    }
    return replace(pipeline, layers=layers) if names else pipeline


def value_digests(pipeline: FittedPipeline, layers: dict[str, pd.DataFrame]) -> pd.Series:
    """By sample, once for each layer that it has, a digest of the values that the pipeline reads."""
    digests = [pd.Series([], dtype=object)]
    for name, values in layers.items():
        if not pipeline.layers[name].is_assayed:
            continue
        conformed = pipeline.layers[name].featurizer.conform(values).dropna(how="all")
        rows = np.nan_to_num(conformed.to_numpy(dtype=np.float32))
        found = [hashlib.blake2b(row.tobytes(), digest_size=8).hexdigest() for row in rows]
        digests.append(pd.Series(found, index=conformed.index, dtype=object))
    return pd.concat(digests)


def _of(patients: pd.Series | None, samples: pd.Index) -> list[str]:
    return [] if patients is None else patients.reindex(samples).dropna().tolist()


def _positions(labels: pd.Series | None, layers: dict[str, pd.DataFrame], classes: list[str]) -> pd.Series:
    """The class position of each labelled sample, under the layers' ids."""
    if labels is None or (labels := labels.dropna()).empty:
        return pd.Series([], dtype=int)
    labels = labels.map(lambda label: f"{label:g}" if isinstance(label, float) else str(label)).rename(str)
    if labels.index.has_duplicates:
        raise InputError(f"The labels name sample {some(labels.index[labels.index.duplicated()])} twice.")
    if unknown := sorted(set(labels) - set(classes)):
        raise InputError(
            f"The model has no class {some(unknown)}. Use {some(classes, 15)}, or leave the label out."
        )
    ids = sorted({id_ for values in layers.values() for id_ in values.index})
    matched = match_samples(ids, labels.index)
    if not matched:
        raise InputError(f"No label belongs to one of these samples. {id_mismatch_hint(ids, labels.index)}")
    if len(matched) < len(labels):
        notify(f"{counted(len(labels) - len(matched), 'label')} without values took no part.")
    return pd.Series({id_: classes.index(labels[own]) for id_, own in matched.items()})


def _require_enough(layer: str, samples: pd.Index, known: pd.Series) -> None:
    if samples.has_duplicates:
        raise InputError(f"Layer {layer!r} has sample {some(samples[samples.duplicated()])} twice. Keep one.")
    if len(samples) < _FEWEST_UNLABELLED and samples.isin(known.index).sum() < _FEWEST_LABELLED:
        raise InputError(
            f"Layer {layer!r} has {counted(len(samples), 'usable sample')}, too few to tell a laboratory "
            f"from its patients. Give at least {_FEWEST_UNLABELLED}, or {_FEWEST_LABELLED} with labels."
        )


def _is_measured(pipeline: FittedPipeline, view: FittedView) -> bool:
    return view.estimator is not None and pipeline.layers[view.layer].is_assayed


def _site_layer(
    pipeline: FittedPipeline, name: str, values: pd.DataFrame
) -> tuple[FittedLayer, dict[str, pd.DataFrame]]:
    """The layer as it screens the site's samples, and the unaligned features of those that pass."""
    layer, views = pipeline.layers[name], [view for view in pipeline.views if view.layer == name]
    spreads = {view.name: view.profile.spread_ for view in views if _is_measured(pipeline, view)}
    featurizer = tolerant(layer.featurizer, values, spreads) if spreads else SiteFeatures(layer.featurizer)
    if featurizer.conversion != AS_GIVEN:
        notify(
            f"Layer {name!r} is on another scale than in training. Values are taken {featurizer.conversion}."
        )
    conformed = featurizer.conform(values)
    present = conformed.notna().sum(axis=1)
    usual = max(float(present.median()), 1)
    usable = conformed[(featurizer.problems(conformed) == "") & (present >= pipeline.min_coverage * usual)]
    features = {view.name: featurizer.transform(usable, view.name) for view in views}
    if spreads:
        measured = pd.concat([features[view] for view in spreads], axis=1)
        _check_shared(name, float(np.mean(moments(measured)[1] > 0)))
        tame = _are_tame(measured)
        features = {view: block[tame] for view, block in features.items()}
    if len(left_out := values.index.difference(next(iter(features.values())).index)):
        notify(f"Layer {name!r}: {some(left_out)} took no part, being unlike the site's other samples.")
    coverage = min(usual / max(conformed.shape[1], 1), layer.usual_coverage)
    return replace(layer, featurizer=featurizer, usual_coverage=coverage), features


def _check_shared(layer: str, share: float) -> None:
    found = f"In layer {layer!r}, the site measures {share:.0%} of the model's markers"
    if share < _LEAST_SHARED:
        raise InputError(f"{found}. Check their names, or train the study on the features that both have.")
    if share < _MOST_SHARED:
        notify(f"{found}. A study trained on the features that both have may do better.")


def _are_tame(features: pd.DataFrame) -> np.ndarray:
    values = features.mask(features == 0)
    departures = (values - values.median()).abs()
    distances = (departures / departures.median().where(lambda usual: usual > 0)).median(axis=1).to_numpy()
    # Medians of a few features are too coarse to tell a wild sample from a patient of a rare class.
    return ~(distances > _WILD * (1 + 10 / features.shape[1]))


def _widened(profile: Profile, features: pd.DataFrame) -> Profile:
    """Another platform has other noise. What is usual at the site is no reason to doubt a sample there."""
    found, widened = profile.measures(features), copy(profile)
    usual = {name: np.quantile(sizes, [0.5, 0.9]) for name, sizes in found.sizes.items()}
    fences = {name: float(median + _FENCE * (decile - median)) for name, (median, decile) in usual.items()}
    widened.limits_ = {name: max(limit, fences[name]) for name, limit in profile.limits_.items()}
    widened.far_ = max(profile.far_, float(usual["distance"][1]))
    if profile.discriminants_ is not None and len(profile.angles_):
        excess = np.median(found.angle - profile.allowances_[found.facing]) - np.median(profile.angles_)
        widened.allowances_ = profile.allowances_ + max(excess, 0)
    return widened


def _centre_scores(pipeline: FittedPipeline, features: dict[str, dict[str, pd.DataFrame]]) -> np.ndarray:
    """Views x classes x columns: the scores of the training classes' centres."""
    classes = pd.RangeIndex(len(pipeline.decision.classes))
    centres: dict[str, dict[str, pd.DataFrame]] = {name: {} for name in features}
    for view in pipeline.views:
        values = 0.0 if view.estimator is None else view.profile.centres_
        if view.estimator is not None and len(values) != len(classes):  # type: ignore[arg-type]
            raise InputError(
                f"Some class had no training sample in layer {view.layer!r}, so it cannot adapt."
            )
        centres[view.layer][view.name] = pd.DataFrame(
            values, classes, features[view.layer][view.name].columns
        )
    return pipeline.view_scores(centres, classes)
