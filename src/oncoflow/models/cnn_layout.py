"""What the CNN settles before it trains: the table's shape, its heads, and how far to trust each cell."""

from dataclasses import dataclass

import numpy as np
from scipy.cluster.hierarchy import leaves_list, linkage

# The least relevance of a cell, against a mean of 1: none is shut out before training.
_FLOOR = 0.1
_RIDGE = 0.05
# With more, what follows the bar is a feature's own name and no isoform type.
_MOST_COLUMNS = 32


def table_cells(names: np.ndarray | None, n_features: int) -> np.ndarray:
    """Rows x columns of positions in the input. Names `row|column` that fill a grid give its shape.

    Any other input is a table of one column. Named rows and columns are sorted, so their order in the
    input changes nothing.
    """
    if names is None:
        return np.arange(n_features)[:, None]
    parts = [name.rpartition("|") for name in names]
    order = np.array(sorted(range(n_features), key=parts.__getitem__))
    rows, columns = {part[0] for part in parts}, {part[2] for part in parts}
    is_grid = all(part[1] for part in parts) and len(rows) * len(columns) == n_features
    is_grid &= len(columns) <= _MOST_COLUMNS
    return order.reshape(-1, len(columns) if is_grid else 1)


def contrast_matrices(table: np.ndarray) -> np.ndarray:
    """Rows x columns x columns: for each cell, what the other cells of its row leave unexplained.

    A miRNA's types rise and fall together, which hides a change in their proportions until that is taken out.
    """
    spread = table.std(axis=0)
    varies = spread > 1e-12 * np.abs(table.mean(axis=0))
    inverse_spread = varies / np.where(varies, spread, 1)
    standard = ((table - table.mean(axis=0)) * inverse_spread).transpose(1, 0, 2)
    correlation = standard.transpose(0, 2, 1) @ standard / len(table)
    precision = np.linalg.inv(correlation + _RIDGE * np.eye(table.shape[2]))
    residual = np.sqrt((precision * (correlation @ precision)).sum(axis=1, keepdims=True).clip(0))
    size = np.median(spread[varies]) if varies.any() else 0
    return inverse_spread[:, :, None] * precision * size / np.where(residual > 1e-9, residual, np.inf)


def with_contrasts(table: np.ndarray, matrices: np.ndarray | None) -> np.ndarray:
    """The table, and below it a row of contrasts for each of its rows."""
    if matrices is None:
        return table
    return np.concatenate([table, (table.transpose(1, 0, 2) @ matrices).transpose(1, 0, 2)], axis=1)


@dataclass(frozen=True)
class Layout:
    """The network has a head for each class, then one for each pair of classes, in `pairs`' order.

    centre, spread
        Rows x columns: what standardises the table.
    weights
        Heads x samples: each class of a head weighs the same, and other samples nothing.
    gates
        Heads x cells: the prior scale of each weight of the skip path.
    rows, row_gates
        The rows that are convolved, like ones side by side, and the scale of their cells.
    """

    centre: np.ndarray
    spread: np.ndarray
    weights: np.ndarray
    gates: np.ndarray
    rows: np.ndarray
    row_gates: np.ndarray


def pairs(n_classes: int) -> tuple[np.ndarray, np.ndarray]:
    return np.triu_indices(n_classes, 1)


def class_weights(codes: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """Classes x samples: rows that average the `chosen` samples of a class, or are 0 if it has none."""
    members = (codes == np.arange(codes.max() + 1)[:, None]) & chosen
    return (members / np.maximum(members.sum(axis=1, keepdims=True), 1)).astype(np.float32)


def lay_out(table: np.ndarray, codes: np.ndarray, training: np.ndarray, *, max_rows: int) -> Layout:
    """The layout for a samples x rows x columns table, from its `training` samples alone."""
    seen, labels = table[training].reshape(training.sum(), -1), codes[training]
    centre, spread = seen.mean(axis=0), seen.std(axis=0)
    varies = spread > 1e-12 * np.abs(centre)
    # The input's own scaling is respected up to a factor of two either way.
    size = np.clip(spread / (np.median(spread[varies]) if varies.any() else 1), 0.5, 2) * varies
    spread = np.where(varies, spread, np.inf)
    standard = ((seen - centre) / spread).astype(np.float32)

    averaging, sizes = class_weights(codes, training), np.bincount(labels)
    first, second = pairs(len(sizes))
    own = averaging[:, training]
    means, squares = own @ standard, own @ standard**2
    variances = np.maximum(squares - means**2, 0)
    within = sizes / len(labels) @ variances + 0.01
    separation = (means[first] - means[second]) ** 2 / within + 1e-12
    # The pairs that are hardest to tell apart have the most say in what all classes share.
    shared = (separation / separation.mean(axis=1, keepdims=True) ** 1.5).mean(axis=0, keepdims=True)
    shape = table.shape[1:]
    gates = size * np.sqrt(_relevance(np.vstack([shared, separation]), shape))
    pair_variances = (variances[first] + variances[second]) / 2 + (means[first] - means[second]) ** 2 / 4
    energy = (gates**2 * np.vstack([varies, pair_variances])).sum(axis=1, keepdims=True)
    gates /= np.sqrt(np.where(energy > 1e-9, energy, np.inf))

    pair_weights = (averaging[first] + averaging[second]) * (sizes[first] + sizes[second])[:, None] / 2
    balanced = averaging.sum(axis=0) * len(labels) / len(sizes)
    # Rows whose spread differs between classes are worth convolving too: a linear path cannot see that.
    magnitudes = own @ np.abs(standard)
    interest = (means.var(axis=0) + 3 * magnitudes.var(axis=0)) / within
    relevance = _relevance(shared, shape) + _relevance(interest[None] + 1e-12, shape)
    row_gates = (size * np.sqrt(relevance)).reshape(shape)
    rows = np.argsort(-(row_gates**2).sum(axis=1), kind="stable")[:max_rows]
    rows = rows[_like_together(standard.reshape(-1, *shape)[:, rows])]
    return Layout(
        centre=centre.reshape(shape),
        spread=spread.reshape(shape),
        weights=np.vstack([np.tile(balanced, (len(sizes), 1)), pair_weights]),
        gates=np.vstack([np.tile(gates[0], (len(sizes), 1)), gates[1:]]),
        rows=rows,
        row_gates=row_gates[rows] / (np.sqrt(np.mean(row_gates[rows] ** 2)) or 1),
    )


def _relevance(separation: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Half a cell's own separation and half its row's: the isoforms of a miRNA tend to move together."""
    cells = (separation / separation.mean(axis=1, keepdims=True)).reshape(-1, *shape)
    return ((cells + cells.mean(axis=2, keepdims=True)) / 2 + _FLOOR).reshape(len(separation), -1)


def _like_together(table: np.ndarray) -> np.ndarray:
    """An order of the rows, by average linkage on their correlation."""
    if table.shape[1] < 3:
        return np.arange(table.shape[1])
    profiles = table.transpose(1, 0, 2).reshape(table.shape[1], -1).astype(float)
    distances = 1 - profiles @ profiles.T / profiles.shape[1]
    return leaves_list(linkage(distances[np.triu_indices(len(distances), 1)].clip(0), "average"))
