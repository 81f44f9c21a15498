"""Fitting each model, beside scikit-learn, ikpls and pyswarms; and how the time grows with the data."""

from collections.abc import Callable, Iterator
from contextlib import chdir
from functools import partial
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from sklearn.cross_decomposition import PLSRegression
from sklearn.ensemble import (
    BaggingClassifier,
    GradientBoostingClassifier,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
)
from sklearn.metrics import roc_auc_score
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from benchmarks.harness import Cost, Ratio, growth, measure, tenfold
from oncoflow import BaggedPLSDA, BaggedTrees
from oncoflow.config.study import Study
from oncoflow.models.bagging.swarm import Fitness, binary_pso
from oncoflow.models.catalogue import model_named
from oncoflow.models.resampling import bootstrap_counts

_COMPONENTS = 5


def run(large: bool, seed: int) -> Iterator[Ratio]:
    members = 200 if large else 20
    with threadpool_limits(1):
        yield from _bagged_pls(
            300, 16_000 if large else 2000, members, seed, targets=(100, 30) if large else (2, 2)
        )
        yield from _bagged_pls(5000 if large else 500, 50, members, seed, targets=(1, 1))
        yield _bagged_trees(150, 2000, members, seed, target=10)
        yield _bagged_trees(5000 if large else 500, 50, members, seed, target=1)
        yield from _swarm(seed)
        yield from _general_models(300, 500, seed)
        if large:
            yield from _growth(seed)


def _cohort(n_samples: int, n_features: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Correlated features of about unit variance, 20 of them shifted in the cases."""
    rng = np.random.default_rng(seed)
    cases = np.arange(n_samples) % 2
    shared = rng.normal(size=(n_samples, 5)) @ rng.normal(size=(5, n_features))
    values = 0.8 * rng.normal(size=shared.shape) + 0.27 * shared
    values[:, :20] += 0.6 * cases[:, None]
    return values, cases


def _bagged_pls(
    n_samples: int, n_features: int, members: int, seed: int, *, targets: tuple[int, int]
) -> Iterator[Ratio]:
    from ikpls.numpy import PLS

    values, cases = _cohort(n_samples, n_features, seed)
    bag = BaggedPLSDA(members, n_components=_COMPONENTS, max_features=1.0, random_state=seed)
    ours = measure(partial(bag.fit, values, cases), repeats=3)
    draws = np.random.default_rng(seed).integers(n_samples, size=(members, n_samples))
    # ikpls's second algorithm is its faster one on tall data.
    kernel_pls = PLS(algorithm=1 if n_features > n_samples else 2)

    def each(fit: Callable[..., object]) -> None:
        for rows in draws:
            fit(values[rows], cases[rows])

    peers = {"scikit-learn": PLSRegression(_COMPONENTS).fit, "ikpls": partial(kernel_pls.fit, A=_COMPONENTS)}
    for (peer, fit), target in zip(peers.items(), targets, strict=True):
        job = f"Bagged PLS-DA, {members} members of {_COMPONENTS} components"
        yield Ratio(job, f"{n_samples:,} x {n_features:,}", peer, ours, measure(partial(each, fit)), target)


def _bagged_trees(n_samples: int, n_features: int, members: int, seed: int, *, target: int) -> Ratio:
    values, cases = _cohort(n_samples + 1000, n_features, seed)
    bags = (
        BaggedTrees(members, max_features=1.0, random_state=seed),
        BaggingClassifier(n_estimators=members, random_state=seed),
    )
    bags[0].fit(values[:10], cases[:10])
    costs = [measure(partial(bag.fit, values[:n_samples], cases[:n_samples])) for bag in bags]
    aucs = [roc_auc_score(cases[n_samples:], bag.predict_proba(values[n_samples:])[:, 1]) for bag in bags]
    job = f"Bagged trees, {members} members (test AUC {aucs[0]:.3f}, peer {aucs[1]:.3f})"
    return Ratio(job, f"{n_samples:,} x {n_features:,}", "scikit-learn", *costs, target)


def _swarm(seed: int) -> Iterator[Ratio]:
    """Both optimisers get the very same fitness function, and the same number of evaluations."""
    members, swarms, particles, iterations = 200, 5, 16, 40
    rng = np.random.default_rng(seed)
    values, cases = _cohort(150, members, seed)
    probabilities = 1 / (1 + np.exp(values.T[..., None] * [1, -1]))
    counts = bootstrap_counts(cases, np.arange(150), members + swarms, rng)
    judge = partial(Fitness, probabilities, cases, counts[:members] == 0, size=members // 4, diversity=1.5)
    together, apart = judge(1 + counts[members:]), [judge(1 + row[None]) for row in counts[members:]]
    optimise = partial(
        binary_pso, together, np.zeros((swarms, members)), rng, n_particles=particles, n_iterations=iterations
    )
    ours = measure(optimise, repeats=10)

    def whole(positions: np.ndarray, fitness: Fitness) -> np.ndarray:
        return -fitness(positions[None])[0]

    def one_by_one(positions: np.ndarray, fitness: Fitness) -> np.ndarray:
        return np.concatenate([whole(position[None], fitness) for position in positions])

    # pyswarms writes a log into the current folder, from its import on.
    with TemporaryDirectory() as folder, chdir(folder):
        from pyswarms.discrete import BinaryPSO

        def optimise_apart(cost: Callable[..., np.ndarray]) -> None:
            options = {"c1": 2, "c2": 2, "w": 1, "k": particles, "p": 2}
            for fitness in apart:
                optimiser = BinaryPSO(particles, members, options, velocity_clamp=(-6, 6))
                optimiser.optimize(cost, iterations, verbose=False, fitness=fitness)

        theirs = [measure(partial(optimise_apart, cost), repeats=3) for cost in (whole, one_by_one)]
    job = f"{swarms} swarms of {particles} particles, {iterations} iterations"
    for how, cost in zip(("a swarm at a time", "a particle at a time"), theirs, strict=True):
        yield Ratio(job, f"{members} members, 150 samples", f"pyswarms, scoring {how}", ours, cost, 10)


def _general_models(n_samples: int, n_features: int, seed: int) -> Iterator[Ratio]:
    values, cases = _cohort(n_samples, n_features, seed)
    features = pd.DataFrame(values).add_prefix("feature ")
    boosting = {"learning_rate": 0.08, "max_depth": 3, "max_features": 0.1, "min_samples_leaf": 2}
    peers = {
        "svm": [SVC(C=2, gamma=0.5 / n_features, class_weight="balanced")],
        "forest": [RandomForestClassifier(300, class_weight="balanced", random_state=seed)],
        "boosting": [
            GradientBoostingClassifier(n_estimators=150, subsample=0.6, random_state=seed, **boosting),
            HistGradientBoostingClassifier(max_iter=150, random_state=seed, **boosting),
        ],
    }

    def cost(estimator: Any) -> Cost:
        score = "decision_function" if isinstance(estimator, SVC) else "predict_proba"
        return measure(lambda: getattr(estimator.fit(features, cases), score)(features), repeats=3)

    for name, rivals in peers.items():
        theirs = min(map(cost, rivals), key=lambda found: found.seconds)
        size = f"{n_samples:,} x {n_features:,}"
        yield Ratio(
            f"`{name}`, fit and predict", size, "scikit-learn", cost(model_named(name).build(seed)), theirs
        )


def _growth(seed: int) -> Iterator[Ratio]:
    def cost(name: str, n_samples: int, n_features: int) -> Cost:
        values, cases = _cohort(n_samples, n_features, seed)
        return growth(partial(model_named(name).build(seed).fit, values, cases), values.nbytes)

    for name in Study.model_fields["models"].default:
        yield from tenfold(f"`{name}`", partial(cost, name), 500, 500)
