"""What bags of any learner share: bootstraps of patients, and the members' vote."""

from abc import abstractmethod
from typing import Any

import numpy as np

from oncoflow.models.classifier import Classifier, generator
from oncoflow.models.resampling import bootstrap_counts


class Bag(Classifier):
    """Members fitted on bootstraps, who decide by plurality vote."""

    n_estimators: int
    random_state: Any

    def _fit(self, values: np.ndarray, codes: np.ndarray, patients: np.ndarray) -> None:
        rng = generator(self.random_state)
        counts = bootstrap_counts(codes, patients, self.n_estimators, rng)
        pool = self._grow(values, codes, counts, rng)
        self._keep(pool, self._choose(pool, codes, patients, counts, rng))

    def _choose(
        self, pool: Any, codes: np.ndarray, patients: np.ndarray, counts: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        """The positions of the members to keep."""
        return np.arange(self.n_estimators)

    def _probabilities(self, values: np.ndarray) -> np.ndarray:
        # In parts, so that memory does not grow as members x samples.
        parts = np.array_split(values, len(values) // 1024 + 1)
        return np.concatenate([vote(self._member_probabilities(part)) for part in parts])

    @abstractmethod
    def _grow(
        self, values: np.ndarray, codes: np.ndarray, counts: np.ndarray, rng: np.random.Generator
    ) -> Any:
        """The pool: a member for each row of bootstrap counts."""

    @abstractmethod
    def _pool_probabilities(self, pool: Any) -> np.ndarray:
        """Members x training samples x classes: the probabilities that the whole pool gives."""

    @abstractmethod
    def _keep(self, pool: Any, members: np.ndarray) -> None:
        """Store these members and their `feature_importances_`."""

    @abstractmethod
    def _member_probabilities(self, values: np.ndarray) -> np.ndarray:
        """Members x samples x classes: the probabilities that the stored members give."""


def vote(probabilities: np.ndarray) -> np.ndarray:
    """Shares of the members' votes, plus one vote that is split by their mean probabilities.

    That vote breaks ties and ranks the samples on which all agree, yet cannot overturn a plurality.
    """
    n_members, n_samples, n_classes = probabilities.shape
    ballots = probabilities.argmax(axis=2) + n_classes * np.arange(n_samples)
    # A member that has no preference, such as a tree with no split, shares its vote among all classes.
    decided = (probabilities[..., 1:] != probabilities[..., :-1]).any(axis=2)
    votes = np.bincount(ballots[decided], minlength=n_samples * n_classes).reshape(n_samples, n_classes)
    votes = votes + (~decided).sum(axis=0)[:, None] / n_classes
    return (votes + 0.98 * probabilities.mean(axis=0) + 0.02 / n_classes) / (n_members + 1)


def in_bag_separation(values: np.ndarray, codes: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Members x features: the share of variance between the classes, in each member's own bootstrap.

    Measured on all samples, it would tell a member of the labels on which it is then judged.
    """
    weights, centred = counts / counts.sum(axis=1, keepdims=True), values - values.mean(axis=0)
    means = weights @ centred
    between = np.zeros_like(means)
    for own in codes == np.arange(codes.max() + 1)[:, None]:
        share = weights[:, own].sum(axis=1, keepdims=True)
        between += (weights[:, own] @ centred[own] - share * means) ** 2 / share
    squares = weights @ centred**2
    variances = squares - means**2
    return between / np.where(variances > 1e-9 * squares, variances, np.inf)
