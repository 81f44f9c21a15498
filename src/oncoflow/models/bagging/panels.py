"""The report's plots of a swarm's choice."""

import numpy as np

from oncoflow.models.bagging.swarm import SwarmBag
from oncoflow.models.contract import ModelFindings
from oncoflow.panels import Panel, colour, new_figure


def swarm_panels(findings: ModelFindings) -> list[Panel]:
    return [_convergence(findings.estimator), _members(findings.estimator)]


def _convergence(bag: SwarmBag) -> Panel:
    figure = new_figure()
    axes = figure.subplots()
    iterations = np.arange(1, bag.convergence_.shape[1] + 1)
    axes.plot(iterations, bag.convergence_.T, color=colour(7), linewidth=0.8)
    axes.plot(iterations, bag.convergence_.mean(axis=0), color=colour(0), linewidth=2, label="Mean of swarms")
    axes.set(xlabel="Iteration", ylabel="Best fitness, as a gain over the whole pool")
    axes.locator_params("x", integer=True)
    axes.legend(frameon=False, loc="lower right")
    caption = (
        f"Each of the {len(bag.convergence_)} swarms (grey) weighs the training patients differently. "
        "They optimise this figure, so it overstates the gain: the leaderboard gives the held-out one."
    )
    return Panel("swarm_convergence", "Convergence of the swarms", caption, figure)


def _members(bag: SwarmBag) -> Panel:
    figure = new_figure()
    axes = figure.subplots()
    for label, shown, shade in (
        ("Left out", ~bag.selected_, colour(7)),
        ("Selected", bag.selected_, colour(1)),
    ):
        axes.scatter(
            bag.member_diversity_[shown], bag.member_accuracy_[shown], s=10, color=shade, label=label
        )
    axes.set(xlabel="Diversity (squared distance from the pool)", ylabel="Accuracy (1 - Brier score)")
    axes.legend(frameon=False)
    caption = (
        f"The swarms kept {bag.selected_.sum()} of {len(bag.selected_)} members. Each is judged on "
        "the patients outside its bootstrap; on the others it is given the pool's out-of-bag mean. "
        "The features were chosen on all of these patients, so this is a training figure."
    )
    return Panel("swarm_members", "Accuracy against diversity", caption, figure)
