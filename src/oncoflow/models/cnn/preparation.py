"""What the CNN settles before it trains: the table's shape, its heads, and how far to trust each cell.

A table is rows x columns x samples.
"""

from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np
from scipy.cluster.hierarchy import leaves_list, linkage

from oncoflow.models.classifier import indicators

# Every cell has this much relevance, besides a mean of 1 from the labels, on which a small cohort overfits.
_FLOOR = 1.0
_RIDGE = 0.05
# With more, what follows the bar is a feature's own name and no isoform type.
_MOST_COLUMNS = 32


def table_cells(names: np.ndarray | None, n_features: int) -> np.ndarray:
    """Rows x columns of positions in the input. Names `row|column` that fill a grid give its shape.

    Any other input is a table of one column. Named rows and columns are sorted, so their order in the
    input changes nothing.
    """
    return np.arange(n_features)[:, None] if names is None else _named_cells(tuple(names)).copy()


@lru_cache(maxsize=4)
def _named_cells(names: tuple[str, ...]) -> np.ndarray:
    parts = [name.rpartition("|") for name in names]
    order = np.array(sorted(range(len(names)), key=parts.__getitem__))
    rows, columns = {part[0] for part in parts}, {part[2] for part in parts}
    is_grid = all(part[1] for part in parts) and len(rows) * len(columns) == len(names)
    is_grid &= len(columns) <= _MOST_COLUMNS
    return order.reshape(-1, len(columns) if is_grid else 1)


def contrast_matrices(table: np.ndarray) -> np.ndarray:
    """Rows x columns x columns: for each cell, what the other cells of its row leave unexplained.

    A miRNA's types rise and fall together, which hides a change in their proportions until that is taken out.
    """
    centre = table.mean(axis=2)
    centred = table - centre[..., None]
    covariance = centred @ centred.transpose(0, 2, 1) / table.shape[2]
    spread = np.sqrt(covariance.diagonal(axis1=1, axis2=2))
    varies = spread > 1e-12 * np.abs(centre)
    inverse_spread = varies / np.where(varies, spread, 1)
    correlation = covariance * inverse_spread[:, :, None] * inverse_spread[:, None, :]
    precision = np.linalg.inv(correlation + _RIDGE * np.eye(table.shape[1]))
    residual = np.sqrt((precision * (correlation @ precision)).sum(axis=1, keepdims=True).clip(0))
    size = np.median(spread[varies]) if varies.any() else 0
    return inverse_spread[:, :, None] * precision * size / np.where(residual > 1e-9, residual, np.inf)


def with_contrasts(table: np.ndarray, matrices: np.ndarray | None) -> np.ndarray:
    """The table, and below it a row of contrasts for each of its rows."""
    return table if matrices is None else np.concatenate([table, matrices.transpose(0, 2, 1) @ table])


@dataclass(frozen=True)
class PreparedTable:
    """A table as the network learns from it.

    centre, spread, standard
        Rows x columns: what standardises the table. Then the table, standardised.
    targets, weights
        Heads x samples: the class indicators, of which two classes need one. Then how much each sample
        counts: every class weighs the same, and samples outside training nothing.
    prior_scales, pair_scales
        The prior scale of each cell's weight in the skip path: for the heads of the classes, and a row for
        the head of each pair of classes, in `pairs`' order.
    rows, row_scales
        The rows that are convolved, like ones side by side, and the scale of their cells.
    """

    centre: np.ndarray
    spread: np.ndarray
    standard: np.ndarray
    targets: np.ndarray
    weights: np.ndarray
    prior_scales: np.ndarray
    pair_scales: np.ndarray
    rows: np.ndarray
    row_scales: np.ndarray


@cache
def pairs(n_classes: int) -> tuple[np.ndarray, np.ndarray]:
    return np.triu_indices(n_classes, 1)


def class_weights(codes: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """Classes x samples: rows that average the `chosen` samples of a class, or are 0 if it has none."""
    members = (codes == np.arange(codes.max() + 1)[:, None]) & chosen
    return (members / np.maximum(members.sum(axis=1, keepdims=True), 1)).astype(np.float32)


def prepare_table(
    table: np.ndarray, codes: np.ndarray, training: np.ndarray, *, max_rows: int
) -> PreparedTable:
    """Prepare a table from its `training` samples alone."""
    shape, cells, mean = table.shape[:2], table.reshape(-1, len(codes)), training / training.sum()
    centre = cells @ mean
    centred = cells - centre[:, None]
    spread = np.sqrt(np.square(centred) @ mean)
    varies = spread > 1e-12 * np.abs(centre)
    # The input's own scaling is respected up to a factor of two either way.
    size = np.clip(spread / (np.median(spread[varies]) if varies.any() else 1), 0.5, 2) * varies
    spread = np.where(varies, spread, np.inf)
    standard = np.multiply(centred, 1 / spread[:, None], out=centred).astype(np.float32)

    averaging, sizes = class_weights(codes, training), np.bincount(codes[training])
    first, second = pairs(len(sizes))
    means, squares = averaging @ standard.T, averaging @ np.square(standard).T
    variances = np.maximum(squares - means**2, 0)
    within = sizes / sizes.sum() @ variances + 0.01
    separation = (means[first] - means[second]) ** 2 / within + 1e-12
    # The pairs that are hardest to tell apart have the most say in what all classes share.
    shared = (separation / separation.mean(axis=1, keepdims=True) ** 1.5).mean(axis=0, keepdims=True)
    prior_scales = size * np.sqrt(_relevance(np.vstack([shared, separation]), shape))
    pair_variances = (variances[first] + variances[second]) / 2 + (means[first] - means[second]) ** 2 / 4
    energy = (prior_scales**2 * np.vstack([varies, pair_variances])).sum(axis=1, keepdims=True)
    prior_scales /= np.sqrt(np.where(energy > 1e-9, energy, np.inf))

    # Rows whose spread differs between classes are worth convolving too: a linear path cannot see that.
    magnitudes = averaging @ np.abs(standard).T
    interest = (means.var(axis=0) + 3 * magnitudes.var(axis=0)) / within
    relevance = _relevance(shared, shape) + _relevance(interest[None] + 1e-12, shape)
    row_scales = (size * np.sqrt(relevance)).reshape(shape)
    rows = np.argsort(-(row_scales**2).sum(axis=1), kind="stable")[:max_rows]
    standard = standard.reshape(table.shape)
    rows = rows[_clustered_order(standard[rows].compress(training, axis=2))]

    return PreparedTable(
        centre=centre.reshape(shape),
        spread=spread.reshape(shape),
        standard=standard,
        targets=indicators(codes).T,
        weights=averaging.sum(axis=0) * sizes.sum() / len(sizes),
        prior_scales=prior_scales[0].astype(np.float32),
        pair_scales=prior_scales[1:].astype(np.float32),
        rows=rows,
        row_scales=row_scales[rows] / (np.sqrt(np.mean(row_scales[rows] ** 2)) or 1),
    )


def _relevance(separation: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Half a cell's own separation and half its row's: the isoforms of a miRNA tend to move together."""
    cells = (separation / separation.mean(axis=1, keepdims=True)).reshape(-1, *shape)
    return ((cells + cells.mean(axis=2, keepdims=True)) / 2 + _FLOOR).reshape(len(separation), -1)


def _clustered_order(table: np.ndarray) -> np.ndarray:
    """An order of the rows, by average linkage on their correlation."""
    if len(table) < 3:
        return np.arange(len(table))
    profiles = table.reshape(len(table), -1)
    distances = 1 - (profiles @ profiles.T)[pairs(len(table))].astype(float) / profiles.shape[1]
    return leaves_list(linkage(distances.clip(0), "average"))
