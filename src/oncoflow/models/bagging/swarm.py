"""Choosing a bag's members with binary particle swarms, on their out-of-bag accuracy and diversity."""

from collections.abc import Callable
from typing import Annotated, Any

import numpy as np
from scipy.special import logit

from oncoflow.models.bagging.bag import Bag
from oncoflow.models.classifier import balancing_weights, indicators
from oncoflow.models.parameters import (
    COUNT,
    with_parameters,
)
from oncoflow.models.resampling import bootstrap_counts

SWARM_STEPS = {"keep": [0.15, 0.4], "diversity": [1.0, 2.0, 4.0]}

# Velocities are logits in steps of 1/128, so that a random byte is an acceleration of the usual size, 0 to 2.
_STEPS = 128
# At the usual limit of 4, so many of hundreds of settled members flip by chance that no particle improves.
_MAX_VELOCITY = 6 * _STEPS
_LOGISTIC_NOISE = (_STEPS * logit((np.arange(256) + 0.5) / 256)).astype(np.int16)


class Fitness:
    """Accuracy plus `diversity` times diversity of subsets of a pool, as a gain over the whole pool.

    Accuracy is 1 minus the members' mean Brier score, and diversity the variance of their probabilities.
    At a weight of 1 the two add up to the accuracy of their average (Krogh and Vedelsby, 1995).
    Weight beyond 1 counts in proportion to the pool's error, and in full where that is no better than chance.

    Where a member has seen a sample, it is given the pool's out-of-bag mean. Judged on its own
    out-of-bag samples alone, a member would look best when it had been fitted on the hard ones.

    `probabilities` are members x samples x classes, and `weights` has a row of sample weights for each swarm.
    A subset of fewer than `size` members is filled up with average ones, so that a lucky few cannot win.
    """

    def __init__(
        self,
        probabilities: np.ndarray,
        codes: np.ndarray,
        out_of_bag: np.ndarray,
        weights: np.ndarray,
        *,
        size: int,
        diversity: float,
    ) -> None:
        truth, chance = indicators(codes), 1 / probabilities.shape[2]
        probabilities, unseen = probabilities[..., -truth.shape[1] :], out_of_bag[..., None]
        n_unseen = unseen.sum(axis=0)
        consensus = np.where(n_unseen, (probabilities * unseen).sum(axis=0) / np.maximum(n_unseen, 1), truth)
        deviations = ((probabilities - consensus) * unseen).reshape(len(probabilities), -1)
        residuals = (truth - consensus).ravel()
        self._weights = np.repeat(weights, truth.shape[1], axis=1).astype(float)
        self._weights /= self._weights.sum(axis=1, keepdims=True)
        # Past a weight of 1 disagreement pays even where it is wrong, which helps only a pool that errs.
        error = (self._weights @ residuals**2).mean() / (chance * (1 - chance))
        diversity = min(diversity, 1 + (diversity - 1) * error)
        self._size, self._diversity = size, diversity

        # Swarms x members.
        self.accuracies = 1 - self._weights @ ((residuals - deviations) ** 2).T
        self.diversities = self._weights @ (deviations**2).T
        merits = self.accuracies + diversity * self.diversities
        self.merits = merits - merits.mean(axis=1, keepdims=True)

        # Small whole numbers add up exactly in float32, so the number of threads cannot change a result.
        self._unit = 2.0 ** -min(23 - len(probabilities).bit_length(), 14)
        self._merit_unit = self._unit * max(np.abs(self.merits).max(), 1e-9)
        terms = [np.ones((len(probabilities), 1)), self.merits.T / self._merit_unit, deviations / self._unit]
        self._terms = np.hstack(terms).round().astype(np.float32)

    def __call__(self, subsets: np.ndarray) -> np.ndarray:
        """Swarms x particles, from boolean swarms x particles x members."""
        n_swarms, n_particles, n_members = subsets.shape
        sums = subsets.reshape(-1, n_members).astype(np.float32) @ self._terms
        sums = sums.reshape(n_swarms, n_particles, -1).astype(float)
        sizes, swarms = np.maximum(sums[..., 0], self._size), np.arange(n_swarms)
        merit = sums[swarms, :, 1 + swarms] * self._merit_unit / sizes
        agreement = (
            np.vecdot(sums[..., 1 + n_swarms :] ** 2, self._weights[:, None]) * (self._unit / sizes) ** 2
        )
        return merit - self._diversity * agreement


def binary_pso(
    fitness: Callable[[np.ndarray], np.ndarray],
    initial_logits: np.ndarray,
    rng: np.random.Generator,
    *,
    n_particles: int,
    n_iterations: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Kennedy and Eberhart's binary swarm, for several independent swarms at once.

    `initial_logits`, swarms x members, are the logits with which the particles first take each member.
    Returns each particle's best subset, and each swarm's best fitness after each iteration.
    """
    start = (_STEPS * initial_logits).clip(-_MAX_VELOCITY, _MAX_VELOCITY).astype(np.int16)
    velocities = np.repeat(start[:, None], n_particles, axis=1)
    bests, best_fitness = np.zeros(velocities.shape, np.int8), np.full(velocities.shape[:2], -np.inf)
    swarms, history = np.arange(len(initial_logits)), np.empty((len(initial_logits), n_iterations))
    for iteration in range(n_iterations):
        words = rng.bit_generator.random_raw(3 * velocities.size // 8 + 1)
        chance, own, social = words.view(np.uint8)[: 3 * velocities.size].reshape(3, *velocities.shape)
        subsets = velocities > _LOGISTIC_NOISE.take(chance, mode="wrap")
        scores, positions = fitness(subsets), subsets.view(np.int8)
        improved = scores > best_fitness
        bests[improved], best_fitness[improved] = positions[improved], scores[improved]
        history[:, iteration] = best_fitness.max(axis=1)
        velocities += own * (bests - positions)
        velocities += social * (bests[swarms, best_fitness.argmax(axis=1), None] - positions)
        velocities.clip(np.int16(-_MAX_VELOCITY), np.int16(_MAX_VELOCITY), out=velocities)
    return bests.view(bool), history


@with_parameters
class SwarmBag(Bag):
    """A bag that keeps the members on which several swarms agree, each with its own weights of patients.

    `member_accuracy_` and `member_diversity_` are what each member brings to the two terms of the fitness.
    """

    keep: float
    diversity: float
    n_swarms: Annotated[int, COUNT] = 5
    n_particles: Annotated[int, COUNT] = 16
    n_iterations: Annotated[int, COUNT] = 40

    def _choose(
        self, pool: Any, codes: np.ndarray, patients: np.ndarray, counts: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        size = max(int(self.keep * self.n_estimators), 1)
        weights = bootstrap_counts(codes, patients, self.n_swarms, rng)
        # Half of each weight is fixed, or a few swarms might ignore some patients altogether.
        weights = (1 + weights) * balancing_weights(codes)
        probabilities = self._pool_probabilities(pool)
        fitness = Fitness(probabilities, codes, counts == 0, weights, size=size, diversity=self.diversity)
        # Blind particles learn too little among hundreds of members, so they start from each one's own merit.
        margins = fitness.merits - np.quantile(fitness.merits, 1 - self.keep, axis=1, keepdims=True)
        initial_logits = 2 * margins / np.maximum(margins.std(axis=1, keepdims=True), 1e-9)
        bests, self.convergence_ = binary_pso(
            fitness, initial_logits, rng, n_particles=self.n_particles, n_iterations=self.n_iterations
        )
        self.member_accuracy_ = fitness.accuracies.mean(axis=0)
        self.member_diversity_ = fitness.diversities.mean(axis=0)
        ranking = np.lexsort([-initial_logits.mean(axis=0).round(6), -bests.sum(axis=(0, 1))])
        self.selected_ = np.isin(np.arange(self.n_estimators), ranking[:size])
        return np.flatnonzero(self.selected_)
