"""Differential loci and regions as features."""

from typing import Self

import numpy as np
import pandas as pd

from oncoflow.assays.contract import Featurizer
from oncoflow.assays.methylation.cosine import direction
from oncoflow.assays.methylation.genome import spans
from oncoflow.assays.methylation.locus_test import WORKING_COLUMNS
from oncoflow.assays.methylation.options import MARKERS_PER_CLASS, MAX_GAP, MAX_MARKERS, MIN_PROBES
from oncoflow.assays.methylation.regions import described
from oncoflow.assays.methylation.runs import region_means
from oncoflow.assays.methylation.scale import scale_problems
from oncoflow.assays.methylation.search import AtlasSearch, Search, coordinates, is_atlas, named
from oncoflow.assays.scaling import Scaler
from oncoflow.cohort import Design
from oncoflow.storage import stored

# A probe that often fails makes a poor input, and its gaps could stand in for the label.
_LEAST_OBSERVED = 0.8


@stored("methylation_features")
class MethylationFeatures(Featurizer):
    """The methylation of the loci and regions that differ between the training classes.

    Attributes
    ----------
    limits_
        For each input, the lowest and highest beta that were no outliers in training, and their mean.
    members_, starts_
        For each view, its markers' probes end to end, as positions in `inputs_`, and where each starts.
    """

    def __init__(
        self,
        views: tuple[str, ...] = ("loci",),
        q_level: float = 0.05,
        max_markers: int | None = None,
        keep_sex_chromosomes: bool = False,
        max_gap: int = MAX_GAP,
        min_probes: int = MIN_PROBES,
        seed: int = 0,
    ) -> None:
        self.views = views
        self.q_level = q_level
        self.max_markers = max_markers
        self.keep_sex_chromosomes = keep_sex_chromosomes
        self.max_gap = max_gap
        self.min_probes = min_probes
        self.seed = seed

    def search(self, values: pd.DataFrame, design: Design, annotation: pd.DataFrame | None) -> Search:
        """Every probe's test under these settings."""
        return (AtlasSearch if is_atlas(design) else Search)(
            values,
            design,
            annotation,
            keep_sex_chromosomes=self.keep_sex_chromosomes,
            max_gap=self.max_gap,
            min_probes=self.min_probes,
            seed=self.seed,
        )

    def fit(self, values: pd.DataFrame, design: Design, annotation: pd.DataFrame | None = None) -> Self:
        search = self.search(values, design, annotation)
        most = self.max_markers or max(MAX_MARKERS, MARKERS_PER_CLASS * len(design.classes))
        markers, columns, self.starts_ = {}, {}, {}
        for view in self.views:
            choose = self._best_loci if view == "loci" else self._best_regions
            markers[view], columns[view], self.starts_[view] = choose(search, most)
        inputs = np.unique(np.concatenate(list(columns.values())))
        self.inputs_ = values.columns[inputs]
        self.members_ = {view: np.searchsorted(inputs, members) for view, members in columns.items()}
        self.limits_ = search.loci[["low", "high", "mean_beta"]].iloc[inputs].to_numpy()
        self.fallback_ = [view for view, best in markers.items() if not best["selected"].any()]
        tables = [best.assign(view=view) for view, best in markers.items()]
        self.markers_ = pd.concat([table for table in tables if len(table)] or tables[:1], ignore_index=True)
        self.markers_ = self.markers_.rename(columns={"delta_beta": "effect"})
        training = values.iloc[:, inputs].loc[design.samples]
        self.scalers_ = {view: Scaler().fit(self._directions(training, view)) for view in self.views}
        return self

    def fit_among(self, values: pd.DataFrame, design: Design, annotation: pd.DataFrame | None) -> Self:
        # An atlas is too large for each worker to copy.
        return (self.fit if is_atlas(design) else super().fit_among)(values, design, annotation)

    def transform(self, values: pd.DataFrame, view: str) -> pd.DataFrame:
        return self.scalers_[view].transform(self._directions(values, view))

    def problems(self, values: pd.DataFrame) -> pd.Series:
        return pd.Series(scale_problems(values.to_numpy(dtype=float)), values.index, dtype=object)

    def _directions(self, values: pd.DataFrame, view: str) -> pd.DataFrame:
        """A locus is a region of one probe. Outliers are drawn in to the training window."""
        members = self.members_[view]
        low, high, centres = self.limits_[members].T
        betas = np.clip(values.to_numpy(dtype=float)[:, members], low, high)
        names = self.markers_.loc[self.markers_["view"] == view, "marker"].to_numpy()
        return pd.DataFrame(direction(region_means(betas, centres, self.starts_[view])), values.index, names)

    def _best_loci(self, search: Search, most: int) -> tuple[pd.DataFrame, np.ndarray, np.ndarray]:
        loci = search.loci.reset_index(drop=True)
        best = search.best("loci", loci[loci["observed"] >= _LEAST_OBSERVED], self.q_level, most)
        columns = best.index.to_numpy()
        places = search.annotation.iloc[columns]
        table = best.drop(columns=WORKING_COLUMNS)
        table = table.assign(marker=places.index, name=named(places.index, places["gene"]))
        return table, columns, np.arange(len(best))

    def _best_regions(self, search: Search, most: int) -> tuple[pd.DataFrame, np.ndarray, np.ndarray]:
        regions, track = search.regions(), search.track
        seen = np.append(0, search.loci["observed"].to_numpy()[track.columns].cumsum())
        first, length = regions["first"], regions["n_probes"]
        observed = (seen[first + length] - seen[first]) / length
        best = search.best("regions", regions[observed >= _LEAST_OBSERVED], self.q_level, most)
        places, starts = spans(best["first"].to_numpy(), best["n_probes"].to_numpy())
        # Bounds shift from fold to fold, so a region is known by its stretch, and its rank within that.
        openers = np.searchsorted(track.stretches, track.stretches[best["first"]])
        ranks = best.groupby(openers).cumcount()
        markers = [
            f"region@{probe}" + f"#{rank + 1}" * (rank > 0)
            for probe, rank in zip(search.annotation.index[track.columns[openers]], ranks, strict=True)
        ]
        table = described(best, track, search.annotation)
        table = table.assign(marker=markers, name=named(coordinates(table), table["genes"]))
        return table.drop(columns=["chr", "start", "end", "n_probes", "genes"]), track.columns[places], starts
