"""The report's PLS-DA score plot, with R2Y from the fit and Q2 from the study's outer folds."""

import numpy as np
import pandas as pd

from oncoflow.models.classifier import indicators
from oncoflow.models.contract import ModelFindings
from oncoflow.models.pls import batched
from oncoflow.panels import Panel, colour, new_figure


def fitted_scores(
    values: np.ndarray, codes: np.ndarray, n_components: int, *, scale: bool
) -> tuple[np.ndarray, float]:
    """Samples x the first two components, and R2Y at `n_components`."""
    features = batched.standardised(values, scale=scale)[0]
    targets = batched.standardised(indicators(codes), scale=scale)[0]
    weights = np.full((1, len(codes)), 1 / len(codes))
    pool = batched.fit_pool(features, targets, weights, np.array([max(n_components, 2)]))
    plane = np.pad(pool.scores[0], [(0, 1), (0, 0)])[:2].T
    return plane, pool.explained[0, :n_components].sum() / targets.var(axis=0).sum()


def out_of_fold_q2(predictions: pd.DataFrame) -> float:
    """1 - PRESS / TSS of the class indicators, each repeat of the folds counting on its own."""
    truth = pd.get_dummies(predictions["label"].astype(str), prefix="p", dtype=float)
    press = np.square(truth - predictions[truth.columns]).to_numpy().sum()
    return 1 - press / np.square(truth - truth.mean()).to_numpy().sum()


def score_panels(findings: ModelFindings) -> list[Panel]:
    """The scores of a fitted `PLSDA`, beside what the outer folds predicted."""
    model, rows, features = findings.estimator, findings.predictions, findings.features
    if rows["label"].nunique() < 2:
        return []
    labels = findings.design.labels[features.index].cat.remove_unused_categories()
    scores, r2 = fitted_scores(
        features.to_numpy(dtype=float), labels.cat.codes.to_numpy(), model.n_components_, scale=model.scale
    )
    q2, names = out_of_fold_q2(rows), labels.cat.categories

    figure = new_figure(9, 4)
    fitted, held_out = figure.subplots(1, 2)
    for position, name in enumerate(names):
        style = {"s": 14, "color": colour(findings.design.classes.index(name)), "alpha": 0.8}
        fitted.scatter(*scores[labels == name].T, **style)
        own = rows[rows["label"] == name].groupby("sample")[f"p_{name}"].mean()
        held_out.scatter(position + np.linspace(-0.3, 0.3, len(own)), own, **style)
    fitted.set(title="Fitted", xlabel="Component 1", ylabel="Component 2")
    held_out.set(
        title="Cross-validated", ylabel="Probability of the true class", xticks=[], ylim=(-0.03, 1.03)
    )
    held_out.legend(held_out.collections, names, frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
    caption = (
        f"R2Y = {r2:.2f} and Q2 = {q2:.2f}. The scores on the left are fitted to these very samples, and can "
        "separate classes in pure noise. On the right, and in Q2, each sample is predicted by an outer fold "
        "that chose its features and its number of components without that sample."
    )
    definition = (
        "The share of the class indicators' variance that the final model fits (R2Y), and that the outer "
        f"folds' calibrated probabilities predict on the feature set {rows['feature_set'].iloc[0]} (Q2). "
        "A Q2 of 0 or less is no better than chance."
    )
    table = pd.DataFrame({"components": [model.n_components_], "R2Y": r2, "Q2": q2})
    return [
        Panel("plsda_scores", "PLS-DA scores", caption, figure),
        Panel("plsda_q2", "R2 and Q2", definition, table),
    ]
