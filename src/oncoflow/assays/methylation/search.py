"""A study's search for loci and regions, the same for a fold's features and for the full tables."""

from functools import cached_property

import numpy as np
import pandas as pd

from oncoflow.assays.comparison import Comparison
from oncoflow.assays.methylation.genome import Track, measures_no_methylation
from oncoflow.assays.methylation.loci import compare_loci, locus_table
from oncoflow.assays.methylation.regions import find_regions, tested_track
from oncoflow.cohort import Design

_ANNOTATION_COLUMNS = ["chr", "pos", "gene"]


class Search:
    """The loci of some samples, and on demand their regions.

    Attributes
    ----------
    annotation
        A row for each probe, with at least `chr`, `pos` and `gene`, which may be empty.
    left_out
        Why each probe was not tested, or ''.
    """

    def __init__(
        self,
        values: pd.DataFrame,
        design: Design,
        annotation: pd.DataFrame | None,
        *,
        keep_sex_chromosomes: bool,
        max_gap: int,
        min_probes: int,
        seed: int,
    ) -> None:
        self._values, self._max_gap, self._min_probes, self._seed = values, max_gap, min_probes, seed
        known = pd.DataFrame() if annotation is None else annotation
        self.annotation = known.reindex(
            index=values.columns, columns=known.columns.union(_ANNOTATION_COLUMNS)
        )
        masked = self.annotation["masked"].eq(True) if "masked" in known else False
        sex_linked = self.annotation["chr"].isin([] if keep_sex_chromosomes else ["chrX", "chrY"])
        reasons = np.select([sex_linked, masked, measures_no_methylation(values.columns)], [1, 2, 3])
        self.left_out = pd.Categorical.from_codes(reasons, ["", "sex chromosome", "masked", "no CpG"])
        self._contrasts = compare_loci(values, Comparison.of(design), seed, reasons == 0)
        self.loci = locus_table(self._contrasts, values.columns)

    @cached_property
    def track(self) -> Track:
        return tested_track(self.annotation, self._contrasts, self._max_gap)

    def regions(self) -> pd.DataFrame:
        return find_regions(self._values, self._contrasts, self.track, self._min_probes, self._seed)


def named(markers: pd.Index | pd.Series, genes: pd.Series) -> np.ndarray:
    """What a biologist calls each marker: its genes, if it has any, and then its own name."""
    symbols = genes.to_numpy(dtype=object, na_value="")
    return np.array([f"{gene} {own}".strip() for gene, own in zip(symbols, markers, strict=True)], object)


def coordinates(regions: pd.DataFrame) -> pd.Series:
    return regions["chr"].astype(str) + ":" + regions["start"].astype(str) + "-" + regions["end"].astype(str)
