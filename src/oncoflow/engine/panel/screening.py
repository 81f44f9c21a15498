"""The features of one layer that are worth a panel's attention, in one training set."""

import numpy as np
import pandas as pd

from oncoflow.assays.detection import substituted
from oncoflow.assays.panel import Measure, Reading, scaled
from oncoflow.models.panel.contract import PanelModel
from oncoflow.models.panel.selection import LAST_RESORT

_SHORTLIST = 600
_BLOCK = 1024
_CLIP_AT = 2.0
# A feature that often fails makes a poor assay, and its gaps could stand in for the outcome.
_LEAST_OBSERVED = 0.9
# What the noise adds to the variance of a good marker. Dividing by it puts all layers on one footing.
_USUAL_INFLATION = 1.5


def shortlist(
    measure: Measure, values: pd.DataFrame, target: np.ndarray, *, model: PanelModel, required: pd.Index
) -> pd.DataFrame:
    """The `table` of `PanelFeatures` for the best features and the required ones, with `faint`.

    A feature's `scale` counts the layer's typical spread as noise, as SAM does (Tusher et al. 2001). One
    that hardly varies is therefore seldom picked, and never weighs much.
    """
    table = measure.features[measure.features["usable"] | measure.features.index.isin(required)]
    if table.empty:
        return table
    responses, blocks = model.responses(target), []
    for start in range(0, len(table), _BLOCK):
        levels, mean, observed = _centred(measure.reading, values, table["offset"].iloc[start:][:_BLOCK])
        spread = np.sqrt(np.einsum("ij,ij->j", levels, levels) / len(levels) / np.maximum(observed, 1e-9))
        blocks.append([mean, spread, observed, model.differences(levels, target), *responses.T @ levels])
    mean, spread, observed, effect, *covariances = np.hstack(blocks)
    varies = spread > 1e-9 * np.abs(mean)
    if not varies.any():
        return table[:0]
    spread = scale = np.where(varies, spread, 1)
    if measure.least_difference is not None:
        noise = max(np.median(spread[varies]), measure.least_difference)
        scale = np.sqrt((spread**2 + noise**2) / _USUAL_INFLATION)
    faint = effect < (measure.least_difference or 0)
    usable = varies & (observed >= min(_LEAST_OBSERVED, np.median(observed[varies])))
    strength = np.abs(covariances) / scale * np.where(faint, LAST_RESORT, 1) * usable
    # The responses take turns, or an easy class would take every place.
    rank = np.argsort(-strength, kind="stable").argsort().min(axis=0)
    kept = usable & (rank < _SHORTLIST / len(covariances)) | table.index.isin(required)
    reach = _CLIP_AT * spread * varies
    table = table.drop(columns="usable").assign(
        low=mean - reach,
        high=mean + reach,
        centre=mean,
        scale=scale,
        spread=spread,
        effect=effect,
        faint=faint,
    )[kept]
    # Clipping moves the mean.
    shift = scaled(measure.reading.levels(values, table["offset"]), table).mean(axis=0)
    return table.assign(centre=table["centre"] + shift * table["scale"])


def _centred(reading: Reading, values: pd.DataFrame, offsets: pd.Series) -> tuple[np.ndarray, ...]:
    """The levels less their means, with 0 for gaps; those means; and the share of samples with a value."""
    levels = reading.levels(values, offsets)
    if np.isfinite(mean := levels.mean(axis=0)).all():
        levels -= mean
        return levels, mean, np.ones(len(mean))
    levels = substituted(levels)
    gaps = np.isnan(levels)
    levels[gaps] = 0
    count = len(levels) - gaps.sum(axis=0)
    mean = levels.sum(axis=0) / np.maximum(count, 1)
    levels -= mean
    levels[gaps] = 0
    return levels, mean, count / len(levels)
