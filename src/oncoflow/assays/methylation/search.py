"""A study's search for loci and regions, the same for a fold's features and for the full tables."""

from functools import cached_property

import numpy as np
import pandas as pd

from oncoflow.assays.comparison import Comparison
from oncoflow.assays.marker_choice import best_markers
from oncoflow.assays.methylation.genome import Track, measures_no_methylation
from oncoflow.assays.methylation.loci import Contrast, compare_loci, locus_table
from oncoflow.assays.methylation.many_classes import MOST_TESTED_SINGLY, ClassTests
from oncoflow.assays.methylation.plain_tests import as_loci, as_regions, stretch_means
from oncoflow.assays.methylation.regions import find_regions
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
        self._design, self._allowed = design, reasons == 0

    @cached_property
    def loci(self) -> pd.DataFrame:
        values = self._values
        loci = self._design.outcome.marker_tests(
            lambda: values * np.where(self._allowed, 1, np.nan).astype(np.float32),
            self._design,
            lambda: locus_table(self._contrasts, values.columns),
        )
        return loci if "score" in loci else as_loci(loci, values)

    @cached_property
    def _contrasts(self) -> list[Contrast]:
        return compare_loci(self._values, Comparison.of(self._design), self._seed, self._allowed)

    @cached_property
    def track(self) -> Track:
        return Track.of(self.annotation, self.loci["p_value"].notna().to_numpy(), self._max_gap)

    def regions(self) -> pd.DataFrame:
        regions = self._design.outcome.marker_tests(
            lambda: stretch_means(self._values, self.loci, self.track, self._min_probes),
            self._design,
            lambda: find_regions(self._values, self._contrasts, self.track, self._min_probes, self._seed),
        )
        return regions if "score" in regions else as_regions(regions, self.loci, self.track)

    def best(self, view: str, usable: pd.DataFrame, q_level: float, most: int) -> pd.DataFrame:
        """The markers among some rows of the view's table, whose index gives their positions."""
        return best_markers(usable, q_level, most)


class AtlasSearch(Search):
    """The search among many classes. `values` may hold further samples, which take no part."""

    @cached_property
    def _locus_tests(self) -> ClassTests:
        return ClassTests(self._values, Comparison.of(self._design), self._allowed)

    @cached_property
    def _region_tests(self) -> ClassTests:
        means = stretch_means(self._values, self.loci, self.track, self._min_probes)
        return ClassTests(means, Comparison.of(self._design))

    @cached_property
    def loci(self) -> pd.DataFrame:
        return self._locus_tests.table

    def regions(self) -> pd.DataFrame:
        return as_regions(self._region_tests.table, self.loci, self.track)

    def best(self, view: str, usable: pd.DataFrame, q_level: float, most: int) -> pd.DataFrame:
        called = usable[usable["q_value"] < q_level]
        if len(called) <= most:
            return super().best(view, usable, q_level, most)
        tests = self._locus_tests if view == "loci" else self._region_tests
        chosen = tests.separating(called.index.to_numpy(), most)
        return called.loc[chosen.index].assign(selected=True).join(chosen)


def is_atlas(design: Design) -> bool:
    return int(np.sum(design.patients_per_class >= 2)) > MOST_TESTED_SINGLY


def named(markers: pd.Index | pd.Series, genes: pd.Series) -> np.ndarray:
    """What a biologist calls each marker: its genes, if it has any, and then its own name."""
    symbols = genes.to_numpy(dtype=object, na_value="")
    return np.array([f"{gene} {own}".strip() for gene, own in zip(symbols, markers, strict=True)], object)


def coordinates(regions: pd.DataFrame) -> pd.Series:
    return regions["chr"].astype(str) + ":" + regions["start"].astype(str) + "-" + regions["end"].astype(str)
