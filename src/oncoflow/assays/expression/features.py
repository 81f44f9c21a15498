"""Differential genes as features, normalised against a frozen training library."""

from typing import Self

import numpy as np
import pandas as pd

from oncoflow.assays.comparison import Comparison
from oncoflow.assays.contract import Featurizer
from oncoflow.assays.expression.differential import compare_genes
from oncoflow.assays.expression.normalisation import effective_sizes
from oncoflow.assays.expression.scale import NORMALISED_SHARE, are_per_million, fraction_share, scale_problems
from oncoflow.assays.gaps import finite
from oncoflow.assays.logged_counts import NOT_COUNTS, cannot_be_logged_counts, unlogged
from oncoflow.assays.marker_choice import best_markers
from oncoflow.assays.scaling import Scaler
from oncoflow.cohort import Design
from oncoflow.storage import stored

_PRIOR_READS = 2


@stored("expression_features")
class ExpressionFeatures(Featurizer):
    """The log expression of the genes that differ between the training classes.

    For counts, `inputs_` holds every expressed gene, since all of them set a library's size. Log values
    that have a `reference_` were found in training to be log2(count + 1), and are taken as counts ever after.
    """

    def __init__(self, scale: str = "counts", q_level: float = 0.05, max_markers: int = 500) -> None:
        self.scale = scale
        self.q_level = q_level
        self.max_markers = max_markers

    def fit(self, values: pd.DataFrame, design: Design, annotation: pd.DataFrame | None = None) -> Self:
        table, reference = compare_genes(values, Comparison.of(design), self.scale, design)
        best = best_markers(table, self.q_level, self.max_markers)
        self.markers_ = (
            best.rename(columns={"log2_fold_change": "effect"})
            .drop(columns=["t", "mean_expression"])
            .assign(view="genes", marker=best.index, name=gene_names(best.index, annotation))
            .reset_index(drop=True)
        )
        self.fallback_ = [] if best["selected"].any() else ["genes"]
        self.inputs_ = best.index if reference is None else reference.index
        self.reference_ = None if reference is None else reference.to_numpy()
        self.scaler_ = Scaler().fit(self.log_expression(self.conform(values), best.index))
        return self

    def transform(self, values: pd.DataFrame, view: str) -> pd.DataFrame:
        return self.scaler_.transform(self.log_expression(values, pd.Index(self.markers_["marker"].tolist())))

    def log_expression(self, values: pd.DataFrame, genes: pd.Index) -> pd.DataFrame:
        """Some genes of conformed values on the log2 scale, with counts at the reference's depth."""
        if self.reference_ is None:
            return values[genes].astype(float)
        counts = values.to_numpy(dtype=float)
        counts = unlogged(counts) if self.scale == "log" else counts
        measured = finite(counts) if np.isinf(counts).any() else counts
        depths = effective_sizes(measured, self.reference_) / self.reference_.sum()
        chosen = counts[:, values.columns.get_indexer(genes)].clip(0)
        return pd.DataFrame(np.log2(chosen / depths[:, None] + _PRIOR_READS), values.index, genes)

    def problems(self, values: pd.DataFrame) -> pd.Series:
        if values.empty:
            return super().problems(values)
        cells = values.to_numpy(dtype=float)
        found = pd.Series(scale_problems(cells, self.scale), values.index, dtype=object)
        if self.reference_ is not None and self.scale == "log":
            found[~(cells > 0).any(axis=1) & (found == "")] = "it has no reads"
            found[((finite(cells) < 0).any(axis=1) | cannot_be_logged_counts(cells)) & (found == "")] = (
                NOT_COUNTS
            )
        elif self.reference_ is not None and not are_per_million(self.reference_):
            is_normalised = are_per_million(cells)
            if fraction_share(self.reference_) <= NORMALISED_SHARE:
                is_normalised = fraction_share(cells) > NORMALISED_SHARE
            found[is_normalised & (found == "")] = "the values are fractions, like TPM, not counts"
        lacks_markers = values[self.markers_["marker"]].isna().mean(axis=1) > 0.5
        return found.mask(lacks_markers & (found == ""), "most of the model's marker genes are absent")


def gene_names(genes: pd.Index, annotation: pd.DataFrame | None) -> np.ndarray:
    """Each gene's symbol, or its id where none is known."""
    if annotation is None or "name" not in annotation:
        return genes.to_numpy()
    names = annotation["name"].reindex(genes)
    return np.where(names.isna(), genes, names)
