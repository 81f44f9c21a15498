"""Leaving out the features that are the label in another coding, or that only follow-up can tell."""

import numpy as np
import pandas as pd
from scipy.special import gammaln

from oncoflow.cohort import Layer
from oncoflow.errors import InputError, some
from oncoflow.ingest.headings import FOLLOW_UP_HINT, heads_follow_up
from oncoflow.notices import notify

# How many of a layer's discrete features may be expected to follow the label as exactly by chance.
_CHANCE = 0.03
_SCREENED_SAMPLES = 8
_BLOCK = 4096
# Endpoints that are also a gene, a metabolite, a standard of NMR and an element.
_NAMESAKES = {"EFS", "Efs", "TTP", "DSS", "Os"}


def without_recodings(name: str, layer: Layer, labels: pd.Series, patients: pd.Series) -> Layer:
    """A recoding has one number for each label, gaps aside, or has blanks in place of one of the numbers.

    `labels` are the sheet's own, before any were merged: a coding of the merged ones is one of these too.
    """
    layer = _without_follow_up(name, layer)
    samples, cells = layer.values.index, layer.values.to_numpy()
    classes = pd.factorize(labels[samples])[0]
    if not classes.any() or not len(matches := _constant_in_classes(cells, classes)):
        return layer
    # A patient's samples are no independent evidence.
    units = ~pd.DataFrame({"patient": patients[samples], "class": classes}).duplicated().to_numpy()
    chances = np.array([_chance(cells[units, at], classes[units]) for at in matches])
    levels = _count_levels(cells)
    # Its rivals are the features with as few values that do not match; a one-hot coding is several matches.
    others = np.sort(np.delete(levels, matches))
    rivals = np.searchsorted(others[others > 1], np.maximum(levels[matches], 2), side="right")
    is_sure = chances * (1 + rivals) < _CHANCE
    copies, doubtful = (
        layer.values.columns[matches[mask]] for mask in (is_sure, ~is_sure & (chances < _CHANCE))
    )
    if len(doubtful):
        notify(
            f"Layer {name!r}: {some(doubtful, 10)} follow the label exactly, as some of so many discrete "
            "features may by chance, and were kept. If one is a copy of the label, list it under `ignore`."
        )
    if len(copies):
        notify(f"Layer {name!r}: left out {some(copies, 10)}, which only repeat the label in another coding.")
    return without_features(name, layer, copies)


def _without_follow_up(name: str, layer: Layer) -> Layer:
    """Whatever the outcome, a new patient's follow-up is not known when the model is asked."""
    features = layer.values.columns
    hinted = features[features.astype("string[pyarrow]").str.contains(FOLLOW_UP_HINT).to_numpy(bool)]
    # A clinical layer names each level of a column after it.
    found = [feature for feature in hinted if heads_follow_up(feature.partition("=")[0].strip())]
    if _NAMESAKES.issuperset(found):
        found = [feature for feature in found if set(layer.values[feature].dropna()) == {0, 1}]
    if found:
        notify(
            f"Layer {name!r}: left out {some(found, 10)}, which only follow-up can tell. If one is known "
            "when the sample is taken, give it another name."
        )
    return without_features(name, layer, pd.Index(found))


def without_features(name: str, layer: Layer, features: pd.Index) -> Layer:
    if not len(features):
        return layer
    if len(features) == layer.values.shape[1]:
        raise InputError(
            f"Layer {name!r} has no measurements: {some(features)} only repeat the label or name the "
            "patient. Check its path and worksheet."
        )
    annotation = None if layer.annotation is None else layer.annotation.drop(features, errors="ignore")
    return Layer(layer.values.drop(columns=features), annotation)


def _constant_in_classes(cells: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """The columns that do not vary within any class, and are not alike in all."""
    members = [np.flatnonzero(classes == position) for position in range(classes.max() + 1)]
    columns = np.arange(cells.shape[1])
    # A few samples rule out nearly every column, so that a large matrix is not copied.
    for rows in [*(rows[:_SCREENED_SAMPLES] for rows in members), *members]:
        block = cells[np.ix_(rows, columns)]
        # Beyond a detection limit, values are equal only because they could not be measured.
        columns = columns[~(np.fmax.reduce(block) > np.fmin.reduce(block)) & ~np.isinf(block).any(axis=0)]
    codes = np.array([np.fmax.reduce(cells[np.ix_(rows, columns)]) for rows in members])
    return columns[
        (np.fmax.reduce(codes) > np.fmin.reduce(codes)) | (np.ptp(np.isnan(codes) * 1, axis=0) > 0)
    ]


def _chance(values: np.ndarray, classes: np.ndarray) -> float:
    """About how often a shuffle of these values would be constant within the classes."""
    pairs = pd.DataFrame({"value": values, "class": classes})
    blank_classes = pairs["value"].isna().groupby(classes).all()
    # A lone number beside blanks codes the label only if the blanks do; otherwise gaps say nothing.
    if pairs["value"].nunique() > 1:
        pairs = pairs.dropna()
    elif (pairs["value"].isna() != blank_classes[classes].to_numpy()).any():
        return 1.0

    def log_orders(table: pd.DataFrame) -> float:
        return gammaln(len(table) + 1) - gammaln(table["value"].value_counts(dropna=False) + 1).sum()

    return float(np.exp(log_orders(pairs.drop_duplicates()) - log_orders(pairs)))


def _count_levels(cells: np.ndarray) -> np.ndarray:
    """Each column's number of different values, gaps aside."""
    blocks = (np.sort(cells[:, start : start + _BLOCK], axis=0) for start in range(0, cells.shape[1], _BLOCK))
    return np.concatenate([1 + (block[1:] > block[:-1]).sum(axis=0) for block in blocks])
