"""Differentially methylated regions: runs of neighbouring probes, each tested as a whole."""

from typing import Any

import numpy as np
import pandas as pd

from oncoflow.assays.methylation.genome import Track
from oncoflow.assays.methylation.loci import Contrast, checked_input, compare_loci
from oncoflow.assays.methylation.many_classes import MOST_TESTED_SINGLY, ClassTests
from oncoflow.assays.methylation.options import MAX_GAP, MIN_PROBES
from oncoflow.assays.methylation.plain_tests import as_regions, stretch_means
from oncoflow.assays.methylation.runs import NO_RUNS, REGION_COLUMNS, tested_runs
from oncoflow.errors import InputError, some
from oncoflow.notices import notify


def methylated_regions(
    betas: Any,
    is_case: Any,
    annotation: pd.DataFrame,
    *,
    patients: Any = None,
    covariates: Any = None,
    max_gap: int = MAX_GAP,
    min_probes: int = MIN_PROBES,
    seed: int = 0,
) -> pd.DataFrame:
    """Find runs of neighbouring probes that differ in one direction, and test each run's mean.

    A run is tested sample by sample, so neighbours that move together count once. Its p value allows for
    the search, which is repeated on shuffled labels. docs/methylation.md gives the method in full.

    Parameters
    ----------
    betas, is_case, patients, covariates, seed
        As for `differential_methylation`.
    annotation
        Indexed by probe, with `chr`, `pos` and optionally `gene` (several joined by ';').
    max_gap, min_probes
        The most bases between neighbours, and the fewest differing probes in a region.

    Returns
    -------
    A row for each candidate, best first, to be filtered on `q_value`: `chr, start, end` (the positions of
    its outer probes), `n_probes, score, delta_beta, p_value, q_value, genes, probes`, and with more than
    two classes `contrast`.

    Examples
    --------
    >>> import numpy as np, pandas as pd
    >>> is_case = np.arange(20) < 10
    >>> betas = pd.DataFrame(np.random.default_rng(0).beta(20, 30, (20, 200))).add_prefix("cg")
    >>> betas.iloc[:10, :5] += 0.3
    >>> annotation = pd.DataFrame({"chr": "chr1", "pos": 100 * np.arange(1, 201)}, index=betas.columns)
    >>> oncoflow.methylated_regions(betas, is_case, annotation).loc[0, "chr"]
    'chr1'
    """
    if max_gap < 1 or min_probes < 2:
        raise InputError(
            f"max_gap must be at least 1 and min_probes at least 2, not {max_gap} and {min_probes}."
        )
    values, comparison = checked_input(betas, is_case, patients, covariates)
    placed = _checked_annotation(annotation, values.columns)
    if len(comparison.contrasts) > MOST_TESTED_SINGLY:
        loci = ClassTests(values, comparison).table
        track = Track.of(placed, loci["p_value"].notna().to_numpy(), max_gap)
        tests = ClassTests(stretch_means(values, loci, track, min_probes), comparison).table
        return described(as_regions(tests, loci, track).reset_index(drop=True), track, placed)
    contrasts = compare_loci(values, comparison, seed)
    track = tested_track(placed, contrasts, max_gap)
    return described(find_regions(values, contrasts, track, min_probes, seed), track, placed)


def tested_track(annotation: pd.DataFrame, contrasts: list[Contrast], max_gap: int) -> Track:
    """The track of the probes that some contrast could test."""
    tested = np.any([contrast.loci["p_value"].notna() for contrast in contrasts], axis=0)
    return Track.of(annotation, tested, max_gap)


def find_regions(
    values: pd.DataFrame, contrasts: list[Contrast], track: Track, min_probes: int, seed: int
) -> pd.DataFrame:
    """Every candidate region, best first. `first` is the place of its first probe on the track."""
    betas = values.to_numpy()
    runs = [tested_runs(betas, contrast, track, min_probes, seed) for contrast in contrasts]
    regions = pd.concat([found for found in runs if len(found)] or [NO_RUNS]).dropna(subset="e_value")
    regions = regions.sort_values("e_value", kind="stable")
    e_value = regions["e_value"].to_numpy() * len(contrasts)
    # Benjamini-Hochberg, counting a test for each region that the probes have room for.
    p_values = np.minimum(e_value / max(np.sum(np.bincount(track.stretches) // min_probes), 1), 1)
    # The first few calls rest on the thinnest part of the null, so they must clear a higher bar.
    ranks = np.arange(1, len(regions) + 1)
    q_values = np.minimum.accumulate((e_value / ranks * (1 + 1 / ranks))[::-1])[::-1]
    first, last = regions["first"].to_numpy(), (regions["first"] + regions["n_probes"] - 1).to_numpy()
    regions = regions.assign(
        chr=track.chromosomes[first],
        start=track.positions[first],
        end=track.positions[last],
        p_value=p_values,
        q_value=np.clip(q_values, p_values, 1),
    ).drop_duplicates(["first", "n_probes"])
    return regions[[*REGION_COLUMNS, "first", *["contrast"] * (len(contrasts) > 1)]].reset_index(drop=True)


def described(regions: pd.DataFrame, track: Track, annotation: pd.DataFrame) -> pd.DataFrame:
    """The regions with their genes and probes, each joined by ';', in place of `first`."""
    probes = annotation.index.to_numpy()
    genes = annotation["gene"].fillna("").to_numpy() if "gene" in annotation else np.full(len(probes), "")
    members = [
        track.columns[first : first + count] for first, count in regions[["first", "n_probes"]].to_numpy()
    ]
    named = [set(";".join(map(str, genes[columns])).split(";")) - {""} for columns in members]
    return regions.drop(columns="first").assign(
        genes=np.array([";".join(sorted(names)) for names in named], dtype=object),
        probes=np.array([";".join(map(str, probes[columns])) for columns in members], dtype=object),
    )


def _checked_annotation(annotation: pd.DataFrame, probes: pd.Index) -> pd.DataFrame:
    """The annotation with a row for each probe."""
    if not isinstance(annotation, pd.DataFrame) or not {"chr", "pos"} <= set(annotation.columns):
        raise InputError("annotation must be a DataFrame indexed by probe, with the columns 'chr' and 'pos'.")
    known = annotation[annotation.index.isin(probes)]
    if known.index.has_duplicates:
        repeated = known.index[known.index.duplicated()].unique()
        raise InputError(f"annotation lists {some(repeated)} more than once. Keep one row for each probe.")
    placed = known.reindex(probes)
    positions = pd.to_numeric(placed["pos"], errors="coerce")
    if (unreadable := positions.isna() & placed["pos"].notna()).any():
        raise InputError(f"annotation: 'pos' must be a number, not {some(placed['pos'][unreadable])}.")
    unplaced = (positions.isna() | placed["chr"].isna()).to_numpy()
    if unplaced.mean() > 0.5:
        raise InputError(
            f"annotation has no place for {unplaced.sum():,} of the {len(probes):,} probes, such as "
            f"{some(probes[unplaced])}. Index it by probe id, and check that it is this array's."
        )
    if unplaced.any():
        notify(f"{unplaced.sum():,} probes have no place in the annotation, so no region includes them.")
    return placed.assign(pos=positions)
