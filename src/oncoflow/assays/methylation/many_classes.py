"""Loci and regions of an atlas: every class's test from one pass over the betas."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import ndtr

from oncoflow.assays.comparison import Comparison, unit_means
from oncoflow.assays.methylation.cosine import beta_at, direction
from oncoflow.assays.methylation.locus_test import COLUMNS, reference_columns
from oncoflow.assays.methylation.statistic import normal_deviates
from oncoflow.assays.moderation import VariancePrior
from oncoflow.assays.univariate import q_values

# Beyond this many classes, trimming and shuffling for each in turn would take hours.
MOST_TESTED_SINGLY = 10
_BLOCK = 512
_LEAST_VARIANCE = 1e-6
_MOST_PRIOR_DF = 30
# A feature is clipped this many standard deviations beyond the lowest and the highest class.
_WINDOW = 3


class _Moments(NamedTuple):
    """Classes x probes: how many patients were measured, and their mean beta and direction.

    `squares` sums the squared departures from that direction. `pooled` is their variance in all classes.
    """

    counts: np.ndarray
    betas: np.ndarray
    means: np.ndarray
    squares: np.ndarray
    pooled: np.ndarray


class _Classes:
    """The comparison's samples, a row for each patient and class, and their covariates."""

    def __init__(self, comparison: Comparison, samples: pd.Index) -> None:
        self._rows = samples.get_indexer(comparison.samples)
        self._unit, self._first = comparison.units(comparison.classes)
        present, self._codes = np.unique(comparison.classes[self._first], return_inverse=True)
        self.names = np.array([comparison.contrasts.get(code) for code in present], object)
        self._members = sparse.csr_array(np.eye(len(present), dtype=np.float32)[:, self._codes])
        self.sizes = sizes = np.bincount(self._codes)[:, None].astype(np.float32)
        covariates = comparison.adjusters(self._first, self._codes).astype(np.float32)
        self._centres = self._members @ covariates / sizes
        self._within = covariates - self._centres[self._codes]
        self._solver = np.linalg.pinv(self._within)
        # What the error of the covariates' slopes adds to each contrast's variance, in pooled variances.
        imbalance = self._centres * sizes.sum() / np.maximum(sizes.sum() - sizes, 1)
        self.slope_error = np.sum((imbalance @ self._solver) ** 2, axis=1, keepdims=True)
        self._df_share = 1 - covariates.shape[1] / max(len(covariates) - len(sizes), 1)

    def moments(self, block: np.ndarray) -> _Moments:
        betas = unit_means(block[self._rows].astype(np.float32, copy=False), self._unit, self._first)
        values, gaps = direction(betas), np.flatnonzero(np.isnan(betas))
        betas.flat[gaps] = values.flat[gaps] = 0
        counts = np.repeat(self.sizes, betas.shape[1], axis=1)
        np.subtract.at(counts, (self._codes[gaps // betas.shape[1]], gaps % betas.shape[1]), 1)
        class_betas, means = (self._members @ cells / np.maximum(counts, 1) for cells in (betas, values))
        values -= means[self._codes]
        values.flat[gaps] = 0
        if self._within.size:
            slopes = self._solver @ values
            values -= self._within @ slopes
            values.flat[gaps] = 0
            adjusted = means - self._centres @ slopes
            class_betas, means = class_betas + beta_at(adjusted) - beta_at(means), adjusted
        squares = self._members @ np.square(values, out=values) / self._df_share
        pooled = squares.sum(axis=0) / np.maximum(np.maximum(counts - 1, 0).sum(axis=0), 1)
        return _Moments(counts, class_betas, means, squares, np.maximum(pooled, _LEAST_VARIANCE))


class ClassTests:
    """Each class against all other samples, by a moderated Welch test of the betas' directions.

    Directions are bounded, which limits what an outlier can do. Only the comparison's samples are read,
    and only the `allowed` columns are tested.

    Attributes
    ----------
    table
        `COLUMNS`, `p_value`, `q_value` and `contrast` for each column, from the class that differs most.
    """

    def __init__(
        self, values: pd.DataFrame, comparison: Comparison, allowed: np.ndarray | None = None
    ) -> None:
        betas, self._classes = values.to_numpy(), _Classes(comparison, values.index)
        names, width = self._classes.names, betas.shape[1]
        allowed = np.ones(width, bool) if allowed is None else allowed
        self._learn_spreads(self._classes.moments(betas[:, reference_columns(values.columns, allowed)]))
        self._means, self._variances = np.empty((2, len(names), width), np.float32)
        cells = np.empty((len(COLUMNS) + 1, width))
        for start in range(0, width, _BLOCK):
            part = np.s_[:, start : start + _BLOCK]
            cells[part], self._means[part], self._variances[part] = self._test(betas[part])
        table = pd.DataFrame(cells[1:].T, values.columns, COLUMNS)
        table.loc[~allowed | ~(table["z"] >= 0), ["score", "delta_beta", "z"]] = np.nan
        p_values = (2 * ndtr(-table["z"].to_numpy()) * len(comparison.contrasts)).clip(1e-300, 1)
        contrast = np.where(np.isnan(p_values), None, names[cells[0].astype(int)])
        self.table = table.assign(p_value=p_values, q_value=q_values(p_values), contrast=contrast)
        self.table.attrs["scales"] = dict.fromkeys(comparison.contrasts.values(), "direction")

    def separating(self, columns: np.ndarray, count: int) -> pd.DataFrame:
        """This many of the columns, as the index, each with the class it was `chosen_for` and `against`.

        The classes take turns. Each takes the column that best parts it from the class that is nearest to it
        in the columns taken so far. Significance alone would give related classes the markers they share.
        """
        named = np.flatnonzero(pd.notna(self._classes.names))
        means, variances = self._means[np.ix_(named, columns)], self._variances[np.ix_(named, columns)]
        distances, taken, pairs = np.diag(np.full(len(named), np.inf)), list[int](), []
        for own in np.arange(count) % len(named):
            rival = distances[own].argmin()
            merit = (means[own] - means[rival]) ** 2 / (variances[own] + variances[rival])
            merit[taken] = -1
            taken.append(best := int(merit.argmax()))
            pairs.append(self._classes.names[named[[own, rival]]])
            distances += (means[:, [best]] - means[:, best]) ** 2 / (
                variances[:, [best]] + variances[:, best]
            )
        return pd.DataFrame(pairs, columns[taken], ["chosen_for", "against"])

    def _learn_spreads(self, reference: _Moments) -> None:
        """How wide each class is for the pooled variance, and how many degrees of freedom that is worth."""
        priors = []
        for squares, df in zip(reference.squares / reference.pooled, reference.counts - 1, strict=True):
            usable = (df > 0) & (reference.pooled > _LEAST_VARIANCE)
            prior = VariancePrior.fit(squares[usable].astype(float) / df[usable], df[usable].astype(float))
            priors.append((prior.variances[0], min(prior.df, _MOST_PRIOR_DF)))
        self._widths, self._prior_df = np.array(priors, np.float32).T[..., None]

    def _test(self, block: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The strongest class and `COLUMNS`, a row for each; and the classes' means and variances."""
        counts, betas, means, squares, pooled = self._classes.moments(block)
        total = counts.sum(axis=0)
        others, shares = np.maximum(total - counts, 1), counts / np.maximum(total, 1)
        centre, mean_beta = np.sum(shares * means, axis=0), np.sum(shares * betas, axis=0)
        means = np.where(counts > 0, means, centre)
        # A class stands further from the others than from the centre, which it helps to make.
        stretch = total / others
        effect, scatter = (means - centre) * stretch, squares + counts * (means - centre) ** 2
        rest = (scatter.sum(axis=0) - squares - counts * (means - centre) * effect).clip(0)
        df, rest_df = np.maximum(counts - 1, 1) + self._prior_df, np.maximum(others - 1, 1)
        # A few samples that miss the tail of skewed betas have both a stray mean and a small variance.
        variances = np.maximum((squares + self._prior_df * self._widths * pooled) / df, pooled)
        own_error = variances / np.maximum(counts, 1)
        rest_error = rest / rest_df / others + self._classes.slope_error * pooled
        error = own_error + rest_error
        z = normal_deviates(effect**2 / error, error**2 / (own_error**2 / df + rest_error**2 / rest_df))
        z[(counts < 2) | (others < 2) | pd.isna(self._classes.names)[:, None]] = -1
        best = z.argmax(axis=0), np.arange(block.shape[1])
        delta = (betas[best] - mean_beta) * stretch[best]
        reach = _WINDOW * np.sqrt(pooled)
        window = beta_at(means.min(axis=0) - reach), beta_at(means.max(axis=0) + reach)
        observed = total / self._classes.sizes.sum()
        cells = [best[0], effect[best] / 2, delta, mean_beta, *window, observed, z[best]]
        return np.array(cells), means, variances
