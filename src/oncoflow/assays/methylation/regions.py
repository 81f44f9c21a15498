"""Differentially methylated regions: runs of neighbouring probes, each tested as a whole."""

from typing import Any

import numpy as np
import pandas as pd

from oncoflow.assays.methylation.genome import Track, spans
from oncoflow.assays.methylation.loci import Contrast, checked_input, compare_loci
from oncoflow.assays.methylation.locus_test import REFERENCE_SIZE, block_width, compare_groups
from oncoflow.assays.methylation.options import MAX_GAP, MIN_PROBES
from oncoflow.errors import InputError, some
from oncoflow.notices import notify

REGION_COLUMNS = ["chr", "start", "end", "n_probes", "score", "delta_beta", "p_value", "q_value"]
_SEED_P = 0.1
_NO_RUNS = pd.DataFrame(
    {"first": 0, "n_probes": 0, "score": 0.0, "delta_beta": 0.0, "p_value": 0.0, "contrast": ""}, index=[]
)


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
    """Find runs of neighbouring probes that differ in one direction, and test each run's mean beta.

    A run is tested sample by sample, so neighbours that move together count once. Its p value allows for
    every run that could have been chosen. docs/methylation.md gives the method in full.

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
    """
    if max_gap < 1 or min_probes < 2:
        raise InputError(
            f"max_gap must be at least 1 and min_probes at least 2, not {max_gap} and {min_probes}."
        )
    values, comparison = checked_input(betas, is_case, patients, covariates)
    placed = _checked_annotation(annotation, values.columns)
    contrasts = compare_loci(values, comparison, seed)
    track = tested_track(placed, contrasts, max_gap)
    return described(find_regions(values, contrasts, track, min_probes, seed), track, placed)


def tested_track(annotation: pd.DataFrame, contrasts: list[Contrast], max_gap: int) -> Track:
    """The track of the probes that some contrast could test."""
    tested = np.zeros(len(annotation), dtype=bool)
    for contrast in contrasts:
        tested |= contrast.loci["p_value"].notna().to_numpy()
    return Track.of(annotation, tested, max_gap)


def find_regions(
    values: pd.DataFrame, contrasts: list[Contrast], track: Track, min_probes: int, seed: int
) -> pd.DataFrame:
    """Every candidate region, best first. `first` is the place of its first probe on the track."""
    runs = [_tested_runs(values.to_numpy(), contrast, track, min_probes, seed) for contrast in contrasts]
    regions = pd.concat([found for found in runs if len(found)] or [_NO_RUNS]).dropna(subset="p_value")
    # Weighted Benjamini-Hochberg over all possible runs, with a p value of 1 for those not chosen.
    possible = np.bincount(track.room(), minlength=min_probes + 1)[::-1].cumsum()[::-1][min_probes:]
    weights = 1 / ((np.arange(len(possible)) + 2) * (np.arange(len(possible)) + 3))
    extra = regions["n_probes"].to_numpy() - min_probes
    by_chance = regions["p_value"].to_numpy() * possible[extra] * weights.sum() / weights[extra]
    by_chance = np.maximum(by_chance, regions["p_value"].to_numpy() * possible[0]) * len(contrasts)
    order = np.argsort(by_chance, kind="stable")
    regions, by_chance = regions.iloc[order], by_chance[order]
    q_values = np.minimum.accumulate((by_chance / np.arange(1, len(order) + 1))[::-1])[::-1]
    p_values = np.minimum(by_chance / max(possible[0], 1), 1)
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


def region_means(betas: np.ndarray, centres: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """The mean of each run of columns. A gap is taken to stray from its centre as the run's others do."""
    if not len(starts):
        return betas[:, :0]
    departures, seen = betas - centres, ~np.isnan(betas)
    departures[~seen] = 0
    with np.errstate(invalid="ignore"):
        shifts = np.add.reduceat(departures, starts, axis=1) / np.add.reduceat(
            seen, starts, axis=1, dtype=np.float32
        )
    return np.clip(shifts + np.add.reduceat(centres, starts) / np.diff(starts, append=len(centres)), 0, 1)


def _candidate_runs(loci: pd.DataFrame, track: Track, min_probes: int) -> tuple[np.ndarray, np.ndarray]:
    """The first probe and the length of each run of seeds of one sign. One weak probe does not end a run."""
    seeds = np.flatnonzero(loci["p_value"].to_numpy()[track.columns] < _SEED_P)
    is_higher = loci["score"].to_numpy()[track.columns[seeds]] > 0
    kinds = 2 * track.stretches[seeds] + is_higher
    opens = np.flatnonzero((np.diff(kinds, prepend=-1) != 0) | (np.diff(seeds, prepend=0) > 2))
    counts = np.diff(opens, append=len(seeds))
    opens, counts = opens[counts >= min_probes], counts[counts >= min_probes]
    return seeds[opens], seeds[opens + counts - 1] - seeds[opens] + 1


def _tested_runs(
    betas: np.ndarray, contrast: Contrast, track: Track, min_probes: int, seed: int
) -> pd.DataFrame:
    firsts, lengths = _candidate_runs(contrast.loci, track, min_probes)
    if not len(firsts):
        return _NO_RUNS
    limits = contrast.loci[["low", "high", "mean_beta"]].to_numpy(dtype=np.float32)
    width = block_width(len(betas)) // min_probes

    def mean_blocks(firsts: np.ndarray, lengths: np.ndarray) -> list[np.ndarray]:
        blocks = []
        for start in range(0, len(firsts), width):
            places, starts = spans(firsts[start : start + width], lengths[start : start + width])
            low, high, centres = limits[track.columns[places]].T
            members = contrast.groups.arranged(betas[:, track.columns[places]])
            members[(members < low) | (members > high) | np.isnan(centres)] = np.nan
            blocks.append(region_means(members, np.nan_to_num(centres), starts).astype(np.float32))
        return blocks

    # Candidates were picked for looking different, so variances and the null come from runs picked blind.
    room = track.room()
    open_places = np.flatnonzero(room >= min_probes)
    blind = open_places[:: -(-2 * len(open_places) // REFERENCE_SIZE)]
    blind_lengths = np.minimum(
        np.resize(np.sort(lengths)[:: -(-len(lengths) // 50)], len(blind)), room[blind]
    )
    reference = np.hstack(mean_blocks(blind, blind_lengths))
    tests = compare_groups(contrast.groups, reference, mean_blocks(firsts, lengths), seed)
    places, starts = spans(firsts, lengths)
    deltas = contrast.loci["delta_beta"].to_numpy()[track.columns[places]]
    delta = np.add.reduceat(np.nan_to_num(deltas), starts) / np.add.reduceat(
        ~np.isnan(deltas), starts, dtype=int
    )
    return tests[["score", "p_value"]].assign(
        first=firsts, n_probes=lengths, delta_beta=delta, contrast=contrast.name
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
