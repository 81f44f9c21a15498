"""The compiled core of every tree model: least-squares splits, which on class indicators are Gini's.

Each feature is ranked once for all trees. A node then sorts 16 candidate features side by side with a
sorting network, which has no branches and so runs on vector instructions.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.extending import intrinsic

LEAF = -1
_LANES = 16


def sort_keys(columns: np.ndarray) -> tuple[np.ndarray, int]:
    """For features x samples, each value's rank above its sample's number, and that number's bit mask.

    Equal values share a rank. Past 65,536 samples 32 bits are too few, and near ranks are merged.
    """
    n_samples = columns.shape[1]
    bits = (n_samples - 1).bit_length()
    return _packed_ranks(columns, columns.argsort(axis=1), bits, max(2 * bits - 32, 0)), 2**bits - 1


@njit(cache=True, nogil=True)
def _packed_ranks(columns: np.ndarray, order: np.ndarray, bits: int, dropped: int) -> np.ndarray:
    keys = np.empty(columns.shape, np.uint32)
    for feature in range(len(columns)):
        rank, previous = 0, columns[feature, order[feature, 0]]
        for sample in order[feature]:
            rank += columns[feature, sample] > previous
            previous = columns[feature, sample]
            keys[feature, sample] = rank >> dropped << bits | sample
    return keys


@intrinsic
def _order_rows(_: Any, block: Any, first: Any, second: Any) -> Any:
    """Leave each lane's smaller key in row `first`. Numba does not vectorise so short a loop unaided."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        row_type = ir.VectorType(ir.IntType(32), _LANES)
        cells = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        rows = builder.bitcast(cells, row_type.as_pointer())
        places = [builder.gep(rows, [row], source_etype=row_type) for row in arguments[1:]]
        upper, lower = (builder.load(place, align=4, typ=row_type) for place in places)
        in_order = builder.icmp_unsigned("<", upper, lower)
        builder.store(builder.select(in_order, upper, lower), places[0], align=4)
        builder.store(builder.select(in_order, lower, upper), places[1], align=4)

    return types.void(types.uint32[:, ::1], types.intp, types.intp), generate


@njit(cache=True, nogil=True)
def _sort_lanes(block: np.ndarray, size: int) -> None:
    """Batcher's merge exchange (Knuth, The Art of Computer Programming, 5.2.2 M) on the first rows."""
    top = 1
    while 2 * top < size:
        top *= 2
    bit = top
    while bit:
        span, wanted, distance = top, 0, bit
        while True:
            row = wanted
            while row < size - distance:
                _order_rows(block, row, row + distance)
                # The next row whose `bit` is as wanted.
                row = (((row | bit) + 1) & ~bit) | wanted
            if span == bit:
                break
            span, wanted, distance = span // 2, bit, span - bit
        bit //= 2


@njit(cache=True, nogil=True, inline="always")
def _uniform(state: np.ndarray) -> float:
    state[0] = state[0] * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return (state[0] >> np.uint64(11)) * 2.0**-53


# Only this sum may be reordered, which lets dozens of classes share vector instructions.
@njit(cache=True, nogil=True, fastmath={"reassoc"})
def _advance(sums: np.ndarray, excess: np.ndarray, sample: np.uint64) -> float:
    """Add a sample to the sums of all targets but the first, and give their squares' total."""
    spread = 0.0
    for target in range(np.uint64(1), np.uint64(len(sums))):
        sums[target] += excess[sample, target]
        spread += sums[target] * sums[target]
    return spread


@njit(cache=True, nogil=True, error_model="numpy")
def _best_cut(
    lane: np.ndarray,
    mask: int,
    weights: np.ndarray,
    excess: np.ndarray,
    sums: np.ndarray,
    total: float,
    min_leaf: int,
    best: float,
) -> tuple[float, int]:
    """The best score above `best` along one sorted feature, and the last key on its left; else -1."""
    last, left, first = -1, 0.0, 0.0
    n_targets = np.uint64(len(sums))
    for target in range(n_targets):
        sums[target] = 0
    for row in range(np.uint64(len(lane) - min_leaf)):
        sample = np.uint64(lane[row] & mask)
        left += weights[sample]
        first += excess[sample, 0]
        spread = first * first
        if n_targets > 1:
            spread += _advance(sums, excess, sample)
        balance = left * (total - left)
        if spread > best * balance and row + 1 >= min_leaf and lane[row] | mask < lane[np.int64(row) + 1]:
            best, last = spread / balance, lane[row] | mask
    return best, last


@njit(cache=True, nogil=True, error_model="numpy")
def _random_cut(
    column: np.ndarray,
    rows: np.ndarray,
    weights: np.ndarray,
    excess: np.ndarray,
    n_targets: int,
    total: float,
    min_leaf: int,
    place: float,
) -> tuple[float, float]:
    """The score and threshold of a cut at this share of the node's range. One not allowed scores -1."""
    low = high = column[rows[0]]
    for sample in rows:
        low, high = min(low, column[sample]), max(high, column[sample])
    threshold = low + place * (high - low)
    size, left, first = 0, 0.0, 0.0
    for sample in rows:
        goes_left = column[sample] <= threshold
        size += goes_left
        left += goes_left * weights[sample]
        first += goes_left * excess[sample, 0]
    if min(size, len(rows) - size) < min_leaf:
        return -1.0, threshold
    spread = first * first
    for target in range(1, n_targets):
        part = 0.0
        for sample in rows:
            part += (column[sample] <= threshold) * excess[sample, target]
        spread += part * part
    return spread / (left * (total - left)), threshold


@njit(cache=True, nogil=True, error_model="numpy")
def grow(
    columns: np.ndarray,
    keys: np.ndarray,
    mask: int,
    targets: np.ndarray,
    weights: np.ndarray,
    rows: np.ndarray,
    n_candidates: int,
    max_depth: int,
    min_leaf: int,
    random_cuts: bool,
    seed: int,
) -> tuple[np.ndarray, np.ndarray]:
    """One tree on these rows, which it reorders. Targets are outputs x samples.

    Returns, for each node, its feature and left child (the right one follows it); and its threshold,
    its fall in weighted squared error, and its mean targets.
    """
    n_targets, capacity = len(targets), 2 * len(rows)
    links = np.empty((capacity, 2), np.int32)
    numbers = np.empty((capacity, 2 + n_targets))
    spans = np.empty((capacity, 3), np.int64)
    spans[0, 0], spans[0, 1], spans[0, 2] = 0, len(rows), 0
    excess, sums = np.empty((targets.shape[1], n_targets)), np.empty(n_targets)
    block = np.empty((len(rows), _LANES), np.uint32)
    features, state = np.empty(len(keys), np.int64), np.empty(1, np.uint64)
    for feature in range(len(keys)):
        features[feature] = feature
    state[0] = seed

    node, n_nodes = -1, 1
    while node + 1 < n_nodes:
        node += 1
        start, stop, depth = spans[node, 0], spans[node, 1], spans[node, 2]
        here = rows[start:stop]
        links[node, 0] = links[node, 1] = LEAF
        numbers[node, 0] = numbers[node, 1] = total = error = 0.0
        for sample in here:
            total += weights[sample]
        # A target that is the same throughout the node, as that of an absent class is, moves no cut.
        varying = 0
        for target in range(n_targets):
            mean, before = 0.0, error
            for sample in here:
                mean += weights[sample] * targets[target, sample]
            numbers[node, 2 + target] = mean = mean / total
            for sample in here:
                excess[sample, varying] = weights[sample] * (targets[target, sample] - mean)
                error += excess[sample, varying] * (targets[target, sample] - mean)
            varying += error > before
        if depth == max_depth or len(here) < 2 * min_leaf or error <= 1e-14 * total:
            continue

        # The search goes past `n_candidates` until some feature allows a cut, and ends at a perfect one.
        best, chosen, last, threshold, drawn = -1.0, LEAF, 0, 0.0, 0
        while (
            drawn < len(features)
            and (drawn < n_candidates or best < 0)
            and best * total < error * (1 - 1e-12)
        ):
            width = min(_LANES, len(features) - drawn, max(n_candidates - drawn, 1))
            for lane in range(width):
                other = drawn + lane + int(_uniform(state) * (len(features) - drawn - lane))
                feature = features[other]
                features[other], features[drawn + lane] = features[drawn + lane], feature
                if random_cuts:
                    place = _uniform(state)
                    score, cut = _random_cut(
                        columns[feature], here, weights, excess, varying, total, min_leaf, place
                    )
                    if score > best:
                        best, chosen, threshold = score, feature, cut
                else:
                    feature_keys = keys[feature]
                    for row in range(np.uint64(len(here))):
                        block[row, np.uint64(lane)] = feature_keys[here[row]]
            if not random_cuts:
                _sort_lanes(block, len(here))
                for lane in range(width):
                    best, key = _best_cut(
                        block[: len(here), lane], mask, weights, excess, sums[:varying], total, min_leaf, best
                    )
                    if key >= 0:
                        chosen, last = features[drawn + lane], key
            drawn += width
        if chosen == LEAF:
            continue

        middle, below, above = start, -np.inf, np.inf
        for row in range(start, stop):
            sample = rows[row]
            value = columns[chosen, sample]
            if value <= threshold if random_cuts else keys[chosen, sample] <= last:
                rows[row], rows[middle] = rows[middle], sample
                middle, below = middle + 1, max(below, value)
            else:
                above = min(above, value)
        if not random_cuts:
            # Halfway between neighbouring floats may round up to the upper one.
            threshold = below / 2 + above / 2 if below / 2 + above / 2 < above else below
        links[node, 0], links[node, 1] = chosen, n_nodes
        numbers[node, 0], numbers[node, 1] = threshold, best * total
        spans[n_nodes, 0], spans[n_nodes, 1], spans[n_nodes, 2] = start, middle, depth + 1
        spans[n_nodes + 1, 0], spans[n_nodes + 1, 1], spans[n_nodes + 1, 2] = middle, stop, depth + 1
        n_nodes += 2
    return links[:n_nodes], numbers[:n_nodes]


@njit(cache=True, nogil=True)
def find_leaves(
    values: np.ndarray, roots: np.ndarray, links: np.ndarray, thresholds: np.ndarray
) -> np.ndarray:
    """The leaf that each sample reaches in each tree. A tree's children are numbered from its root."""
    leaves = np.empty((len(roots), len(values)), np.int32)
    for tree in range(len(roots)):
        for sample in range(len(values)):
            node = root = roots[tree]
            while links[node, 0] != LEAF:
                node = root + links[node, 1] + (values[sample, links[node, 0]] > thresholds[node])
            leaves[tree, sample] = node
    return leaves
