"""Growing trees, and keeping any number of them as a few flat arrays."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np
from joblib import effective_n_jobs

from oncoflow.models.classifier import indicators, shares
from oncoflow.models.trees import kernel


class Tree(NamedTuple):
    """A row for each node, the root first. `links` holds its feature and left child, or -1 in a leaf."""

    links: np.ndarray
    thresholds: np.ndarray
    gains: np.ndarray
    outputs: np.ndarray


class TreeBuilder:
    """A training matrix, ranked once for all the trees that are grown on it."""

    def __init__(self, values: np.ndarray) -> None:
        self._columns = np.array(values.T, order="C")
        self._keys, self._mask = kernel.sort_keys(self._columns)

    def grow(
        self,
        targets: np.ndarray,
        weights: np.ndarray,
        *,
        n_candidates: int,
        max_depth: int | None,
        min_leaf: int,
        seed: int,
        random_cuts: bool = False,
    ) -> Tree:
        """A tree on the samples that have weight. Its outputs are means of `targets`, outputs x samples."""
        links, numbers = kernel.grow(
            self._columns,
            self._keys,
            self._mask,
            targets,
            weights,
            weights.nonzero()[0].astype(np.uint32),
            int(n_candidates),
            int(max_depth or -1),
            int(min_leaf),
            bool(random_cuts),
            int(seed),
        )
        return Tree(links, numbers[:, 0], numbers[:, 1], numbers[:, 2:])


def grow_classifiers(
    values: np.ndarray,
    codes: np.ndarray,
    weights: np.ndarray,
    rng: np.random.Generator,
    *,
    n_candidates: Any,
    max_depth: Any,
    min_leaf: int,
    random_cuts: bool = False,
    n_jobs: int | None = None,
) -> list[Tree]:
    """A Gini tree for each row of `weights`. `n_candidates` and `max_depth` may have a value for each."""
    builder, targets = TreeBuilder(values), np.ascontiguousarray(indicators(codes).T)
    seeds, candidates, depths = np.broadcast_arrays(
        rng.integers(2**63, size=len(weights)), n_candidates, max_depth
    )

    def grow(member: int) -> Tree:
        return builder.grow(
            targets,
            weights[member],
            n_candidates=candidates[member],
            max_depth=depths[member],
            min_leaf=min_leaf,
            random_cuts=random_cuts,
            seed=seeds[member],
        )

    if effective_n_jobs(n_jobs) == 1:
        return [grow(member) for member in range(len(weights))]
    with ThreadPoolExecutor(effective_n_jobs(n_jobs)) as threads:
        return list(threads.map(grow, range(len(weights))))


def packed(trees: Sequence[Tree]) -> dict[str, np.ndarray]:
    """The stored form of some trees. Only leaves keep their outputs, and the zeros compress well."""
    sizes, links = [len(tree.links) for tree in trees], np.concatenate([tree.links for tree in trees])
    return {
        "roots": np.cumsum([0, *sizes[:-1]]),
        "links": links,
        "thresholds": np.concatenate([tree.thresholds for tree in trees]),
        "outputs": np.concatenate([tree.outputs for tree in trees]) * (links[:, :1] == kernel.LEAF),
    }


def compacted(trees: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Packed classifiers in which a class's pure leaves share one row of `outputs`, as `rows` records."""
    outputs = trees["outputs"]
    is_mixed = (trees["links"][:, 0] == kernel.LEAF) & (outputs.max(axis=1) < 1)
    rows = np.where(is_mixed, outputs.shape[1] + is_mixed.cumsum() - 1, outputs.argmax(axis=1))
    return trees | {
        "outputs": np.vstack([np.eye(outputs.shape[1]), outputs[is_mixed]]),
        "rows": rows.astype(np.int32),
    }


def leaves(trees: dict[str, np.ndarray], values: np.ndarray) -> np.ndarray:
    """Trees x samples: the row of `outputs` at which each sample ends."""
    # A read-only array is another type to Numba, and would be compiled for anew.
    values = np.require(values, requirements=["C", "W"])
    nodes = kernel.find_leaves(values, trees["roots"], trees["links"], trees["thresholds"])
    return trees["rows"][nodes] if "rows" in trees else nodes


def importances(trees: Sequence[Tree], n_features: int) -> np.ndarray:
    """Each feature's share of the fall in impurity."""
    features = np.concatenate([tree.links[:, 0] for tree in trees])
    gains = np.concatenate([tree.gains for tree in trees])
    splits = features != kernel.LEAF
    return shares(np.bincount(features[splits], gains[splits], minlength=n_features).astype(float))


def class_shares(trees: dict[str, np.ndarray], values: np.ndarray) -> np.ndarray:
    """Trees x samples x classes, from trees that were grown on class indicators."""
    outputs = trees["outputs"].clip(0, 1)
    if outputs.shape[1] == 1:
        outputs = np.hstack([1 - outputs, outputs])
    return np.take(outputs, leaves(trees, values), axis=0)
