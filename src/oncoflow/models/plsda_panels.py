"""The report's PLS-DA score plot, with R2 and Q2."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from oncoflow.models import pls
from oncoflow.models.classifier import indicators
from oncoflow.models.contract import ModelFindings
from oncoflow.panels import Panel, colour, new_figure


class CrossValidation(NamedTuple):
    """Scores are samples x 2. `r2` and `q2` have a value for each number of components."""

    fitted_scores: np.ndarray
    held_out_scores: np.ndarray
    r2: np.ndarray
    q2: np.ndarray


def cross_validate(
    values: np.ndarray, codes: np.ndarray, folds: np.ndarray, n_components: int, *, scale: bool
) -> CrossValidation:
    """PLS on all samples, and on all but each fold. `folds` numbers each sample's fold from 0."""
    features = pls.standardised(values, scale=scale)[0]
    targets = pls.standardised(indicators(codes), scale=scale)[0]
    # The last member is trained on every sample.
    training = folds != np.arange(folds.max() + 2)[:, None]
    weights = training / training.sum(axis=1, keepdims=True)
    pool = pls.fit_pool(features, targets, weights, np.full(len(weights), max(n_components, 2)))
    scores, samples = pool.scores, np.arange(len(codes))

    loadings = (scores * weights[:, None]) @ targets
    responses = (weights @ targets)[:, None, None] + np.cumsum(
        scores[..., None] * loadings[:, :, None], axis=1
    )
    errors = ((responses - targets) ** 2).sum(axis=3)[:, :n_components] / (targets**2).sum()
    # A component's sign is arbitrary, so each fold's follows that of the whole fit on their shared samples.
    signs = np.sign(np.vecdot(scores * weights[:, None], scores[-1]))
    plane = np.pad(scores * signs[..., None], [(0, 0), (0, 1), (0, 0)])[:, :2]
    return CrossValidation(
        plane[-1].T,
        plane[folds, :, samples],
        1 - errors[-1].sum(axis=1),
        1 - errors[folds, :, samples].sum(axis=0),
    )


def score_panels(findings: ModelFindings) -> list[Panel]:
    """The scores of a fitted `PLSDA`, in the study's own first folds."""
    rows = findings.predictions
    fold_of = rows[rows["repeat"] == 0].drop_duplicates("sample").set_index("sample")["fold"]
    features = findings.features[findings.features.index.isin(fold_of.index)]
    labels = findings.design.labels[features.index].cat.remove_unused_categories()
    folds = pd.factorize(fold_of[features.index])[0]
    if labels.nunique() < 2 or folds.max() < 1:
        return []
    model, codes = findings.estimator, labels.cat.codes.to_numpy()
    result = cross_validate(
        features.to_numpy(dtype=float), codes, folds, model.n_components_, scale=model.scale
    )

    figure = new_figure(9, 4)
    both = figure.subplots(1, 2, sharex=True, sharey=True)
    for axes, title, scores in zip(both, ("Fitted", "Cross-validated"), result[:2], strict=True):
        for code, name in enumerate(labels.cat.categories):
            shade = colour(findings.design.classes.index(name))
            axes.scatter(*scores[codes == code].T, s=14, color=shade, alpha=0.8)
        axes.set(title=title, xlabel="Component 1")
    both[0].set_ylabel("Component 2")
    both[1].legend(both[1].collections, labels.cat.categories, frameon=False)
    caption = (
        f"R2Y = {result.r2[-1]:.2f} and Q2 = {result.q2[-1]:.2f} at the model's number of components, "
        f"{len(result.q2)}. On the right, each sample is placed by a PLS model fitted without its fold. "
        "The features and the number of components come from all training samples, so Q2 is optimistic, "
        "and much so where markers were selected; the leaderboard is not."
    )
    table = pd.DataFrame({"components": np.arange(1, len(result.q2) + 1), "R2Y": result.r2, "Q2": result.q2})
    return [
        Panel("plsda_scores", "PLS-DA scores", caption, figure),
        Panel(
            "plsda_q2",
            "R2 and Q2",
            "The share of the class indicators' variance that is fitted and predicted.",
            table,
        ),
    ]
