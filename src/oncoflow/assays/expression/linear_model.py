"""One weighted linear model for each gene, and voom's precision weights (Law et al. 2014)."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from oncoflow.assays.expression.lowess import lowess

_BLOCK_VALUES = 65_536
_WEIGHT_STEPS = 2**15
_VOOM_SPAN = 0.5

Weights = Callable[[slice], np.ndarray]


@dataclass(frozen=True)
class GeneFits:
    """A row for each gene. `unscaled` is each contrast's variance, in units of the residual variance."""

    effects: np.ndarray
    unscaled: np.ndarray
    variances: np.ndarray
    df: np.ndarray


@dataclass(frozen=True)
class LinearModel:
    """`design` has no intercept: each of the `blocks` has its own. One block is an unpaired design."""

    design: np.ndarray
    blocks: np.ndarray
    contrasts: np.ndarray

    def fit(self, values: np.ndarray, weights: Weights) -> GeneFits:
        """Weighted least squares on samples-by-genes values, with the blocks' intercepts absorbed."""
        samples, terms = self.design.shape
        products = (self.design[:, :, None] * self.design[:, None, :]).reshape(samples, -1)
        members = self._members()
        by_term = sparse.vstack([members.multiply(column) for column in self.design.T], format="csr")
        parts = []
        for genes in gene_blocks(values):
            weight, value = weights(genes), values[:, genes]
            weighted = weight * value
            block_weight, block_sum = members @ weight, members @ weighted
            scale = 1 / np.sqrt(np.maximum(block_weight, 1e-300))
            block_terms = (by_term @ weight).reshape(terms, *scale.shape) * scale
            block_sum *= scale
            gram = (weight.T @ products).reshape(-1, terms, terms)
            gram -= block_terms.transpose(2, 0, 1) @ block_terms.transpose(2, 1, 0)
            moment = weighted.T @ self.design - np.einsum("tbg,bg->gt", block_terms, block_sum)
            total = np.einsum("sg,sg->g", weighted, value) - np.einsum("bg,bg->g", block_sum, block_sum)
            df = np.count_nonzero(weight, axis=0) - np.count_nonzero(block_weight, axis=0) - terms
            # The slight ridge gives a term that gaps have left without data a vast variance, not an error.
            inverse = np.linalg.inv(gram + 1e-10 * np.eye(terms))
            coefficients = np.einsum("gtu,gu->gt", inverse, moment)
            residual = np.maximum(total - np.einsum("gt,gt->g", coefficients, moment), 0)
            unscaled = np.einsum("gtc,ct->gc", inverse @ self.contrasts.T, self.contrasts)
            parts.append((coefficients @ self.contrasts.T, unscaled, residual / np.maximum(df, 1), df))
        return GeneFits(*(np.concatenate(part) for part in zip(*parts, strict=True)))

    def voom_weights(self, log_cpm: np.ndarray, sizes: np.ndarray) -> Weights:
        """Each value's precision, from the trend of spread against fitted log count."""
        members = self._members()
        averages = sparse.diags_array(1 / members.sum(axis=1)) @ members
        basis = np.linalg.qr(self.design - (averages @ self.design)[self.blocks])[0]
        intercepts, slopes = averages.toarray() @ log_cpm, basis.T @ log_cpm
        explained = members.sum(axis=1) @ intercepts**2 + (slopes**2).sum(axis=0)
        residual = np.maximum(np.einsum("sg,sg->g", log_cpm, log_cpm) - explained, 0)
        variances = residual / (len(basis) - len(intercepts) - len(slopes))
        offsets = np.log2((sizes + 1) / 1e6)
        anchors, curve = lowess(log_cpm.mean(axis=0) + offsets.mean(), variances**0.25, span=_VOOM_SPAN)
        # A fine table is several times quicker than interpolating for each value.
        grid = np.linspace(anchors[0], anchors[-1] + 1e-9, _WEIGHT_STEPS)
        table = np.maximum(np.interp(grid, anchors, curve), 1e-2) ** -4
        step = grid[1] - grid[0]

        def weights(genes: slice) -> np.ndarray:
            fitted = basis @ slopes[:, genes]
            fitted += intercepts[self.blocks, genes]
            fitted += (offsets - grid[0] + step / 2)[:, None]
            fitted /= step
            return table.take(fitted.astype(np.intp), mode="clip")

        return weights

    def _members(self) -> sparse.csr_array:
        return sparse.csr_array((np.ones(len(self.blocks)), (self.blocks, np.arange(len(self.blocks)))))


def gene_blocks(values: np.ndarray) -> Iterator[slice]:
    width = max(256, _BLOCK_VALUES // len(values))
    return (slice(start, start + width) for start in range(0, values.shape[1], width))
