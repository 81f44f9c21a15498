"""Which markers drive each sample's call."""

import numpy as np
import pandas as pd

from oncoflow.outcome import Decision
from oncoflow.scoring.pipeline import Features, FittedPipeline, FittedView

_SHOWN = 5
_BLOCK_CELLS = 500_000


def drivers(pipeline: FittedPipeline, features: Features, samples: pd.Index, scores: np.ndarray) -> list[str]:
    """For each sample, the markers whose return to the training mean would weaken its call the most."""
    losses: list[list[tuple[float, str]]] = [[] for _ in samples]
    for view, own, support in zip(pipeline.views, scores, pipeline.decision.support(scores), strict=True):
        if view.layer not in features or view.estimator is None:
            continue
        block = features[view.layer][view.name]
        rows = samples.get_indexer(block.index)
        block, rows = block[support[rows].any(axis=1)], rows[support[rows].any(axis=1)]
        without = _scores_without_markers(pipeline.decision, view, block, own.shape[1])
        lost = np.einsum("sc,smc->sm", support[rows], own[rows, None] - without)
        names, values = list(view.markers), block[view.markers.index].to_numpy()
        for at, marker in np.argwhere(lost > 1e-9):
            text = f"{names[marker]} {'high' if values[at, marker] > 0 else 'low'}"
            losses[rows[at]].append((-round(float(lost[at, marker]), 9), text))
    ranked = [dict.fromkeys(text for _, text in sorted(found)) for found in losses]
    return ["; ".join(list(texts)[:_SHOWN]) for texts in ranked]


def _scores_without_markers(
    decision: Decision, view: FittedView, features: pd.DataFrame, width: int
) -> np.ndarray:
    """Samples x markers x columns: the scores with each leading marker in turn at its training mean."""
    positions, values = features.columns.get_indexer(view.markers.index), features.to_numpy()
    scores = np.empty((len(values), len(positions), width))
    step = max(_BLOCK_CELLS // (len(positions) * values.shape[1]), 1)
    for start in range(0, len(values), step):
        copies = np.repeat(values[start : start + step, None], len(positions), axis=1)
        copies[:, np.arange(len(positions)), positions] = 0
        flat = pd.DataFrame(copies.reshape(-1, values.shape[1]), columns=features.columns, copy=False)
        scores[start : start + step] = decision.scores(view.estimator, flat).reshape(len(copies), -1, width)
    return scores
