"""The search for runs of differing probes, on the true labels and on shuffled ones."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from oncoflow.assays.methylation.genome import Track, spans
from oncoflow.assays.methylation.loci import Contrast
from oncoflow.assays.methylation.locus_test import LocusTest, blocks_of, evenly
from oncoflow.assays.methylation.means import Scale
from oncoflow.assays.methylation.null import calibrated_p_values, chance_rates, shuffled_copies

REGION_COLUMNS = ["chr", "start", "end", "n_probes", "score", "delta_beta", "p_value", "q_value"]
NO_RUNS = pd.DataFrame(
    {"first": 0, "n_probes": 0, "score": 0.0, "delta_beta": 0.0, "e_value": 0.0, "contrast": ""}, index=[]
)
# A seed has a two-sided p value under 0.1.
_SEED_Z = 1.645
_RUNS_AT_ONCE = 512
_PIECE = 200
_BLIND_RUNS = 3000
_NULL_RUNS = 30_000


def tested_runs(
    betas: np.ndarray, contrast: Contrast, track: Track, min_probes: int, seed: int
) -> pd.DataFrame:
    """The columns of `NO_RUNS` for each candidate. `e_value` is how many as strong chance would give."""
    groups, scale = contrast.test.groups, contrast.test.scale

    def betas_at(places: np.ndarray) -> np.ndarray:
        return groups.arranged(betas[:, track.columns[places]])

    real = _OrderedProbes(betas_at, contrast.loci.iloc[track.columns], track.stretches, min_probes, scale)
    firsts, lengths = real.candidates()
    if not len(firsts):
        return NO_RUNS
    # Whole pieces of the genome are shuffled together, so neighbours stay as correlated as they are.
    eligible = np.flatnonzero(np.bincount(track.stretches)[track.stretches] >= min_probes)
    piece = np.arange(len(eligible)) // _PIECE
    sampled = eligible[np.isin(piece, evenly(np.unique(piece), LocusTest.REFERENCE_SIZE // _PIECE))]
    shuffled, sources = shuffled_copies(groups, betas_at(sampled), seed)
    origins = sampled[sources]
    opens = (np.diff(origins, prepend=-2) != 1) | (np.diff(track.stretches[origins], prepend=-1) != 0)
    null_loci = contrast.test.repeated_on(shuffled)
    null = _OrderedProbes(partial(shuffled.take, axis=1), null_loci, opens.cumsum() - 1, min_probes, scale)

    # Candidates are picked for looking different, so variances are learned from runs that are picked blind.
    test = LocusTest(groups, np.hstack(list(real.means(*real.blind(lengths, _BLIND_RUNS)))))
    blind = np.hstack(list(null.means(*null.blind(lengths, _NULL_RUNS))))
    null_test = LocusTest(groups, evenly(blind, _BLIND_RUNS), like=test)
    blind_z = null_test.apply(blocks_of(blind))["z"]
    found = test.apply(real.means(firsts, lengths))
    p_values = calibrated_p_values(found["z"], blind_z)
    null_p_values = calibrated_p_values(null_test.apply(null.means(*null.candidates()))["z"], blind_z)
    rates = chance_rates(p_values, null_p_values, len(null.possible_starts()))
    places, starts = spans(firsts, lengths)
    deltas = real.loci["delta_beta"].iloc[places].groupby(np.repeat(starts, lengths)).mean()
    return found[["score"]].assign(
        first=firsts,
        n_probes=lengths,
        delta_beta=deltas.to_numpy(),
        e_value=rates * len(real.possible_starts()),
        contrast=contrast.name,
    )


def region_means(betas: np.ndarray, centres: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """The mean of each run of columns. A gap is taken to stray from its centre as the run's others do."""
    if not len(starts):
        return betas[:, :0]
    departures, seen = betas - centres, ~np.isnan(betas)
    departures[~seen] = 0
    counts = np.add.reduceat(seen, starts, axis=1, dtype=np.float32)
    shifts = np.add.reduceat(departures, starts, axis=1) / np.where(counts, counts, np.nan)
    return shifts + np.add.reduceat(centres, starts) / np.diff(starts, append=len(centres))


@dataclass(frozen=True)
class _OrderedProbes:
    """Probes in genome order, with their own tests. A run is given by its first place and its length."""

    betas_at: Callable[[np.ndarray], np.ndarray]
    loci: pd.DataFrame
    stretches: np.ndarray
    min_probes: int
    scale: Scale

    def remaining(self) -> np.ndarray:
        """For each probe, how many probes its stretch has from it onward."""
        return np.cumsum(np.bincount(self.stretches))[self.stretches] - np.arange(len(self.stretches))

    def possible_starts(self) -> np.ndarray:
        """The places at which a run could start."""
        return np.flatnonzero(self.remaining() >= self.min_probes)

    def candidates(self) -> tuple[np.ndarray, np.ndarray]:
        """The runs of seeds of one sign. A single weak probe does not end a run."""
        seeds = np.flatnonzero(self.loci["z"].to_numpy() > _SEED_Z)
        kinds = 2 * self.stretches[seeds] + (self.loci["score"].to_numpy()[seeds] > 0)
        opens = np.flatnonzero((np.diff(kinds, prepend=-1) != 0) | (np.diff(seeds, prepend=0) > 2))
        counts = np.diff(opens, append=len(seeds))
        opens, counts = opens[counts >= self.min_probes], counts[counts >= self.min_probes]
        return seeds[opens], seeds[opens + counts - 1] - seeds[opens] + 1

    def blind(self, like_lengths: np.ndarray, most: int) -> tuple[np.ndarray, np.ndarray]:
        """Evenly spread runs, of lengths like these up to a few times the least."""
        firsts = evenly(self.possible_starts(), most)
        typical = np.minimum(evenly(np.sort(like_lengths), 31), 4 * self.min_probes)
        return firsts, np.minimum(np.resize(typical, len(firsts)), self.remaining()[firsts])

    def means(self, firsts: np.ndarray, lengths: np.ndarray) -> Iterator[np.ndarray]:
        """Each sample's mean over each run, outliers aside, taken on the scale and given as betas."""
        limits = self.loci[["low", "high", "mean_beta"]].to_numpy(dtype=np.float32)
        for start in range(0, len(firsts), _RUNS_AT_ONCE):
            block = slice(start, start + _RUNS_AT_ONCE)
            places, starts = spans(firsts[block], lengths[block])
            low, high, centres = limits[places].T.copy()
            members = self.betas_at(places)
            members[(members < low) | (members > high) | np.isnan(centres)] = np.nan
            members, centres = map(self.scale.from_betas, (members, np.nan_to_num(centres)))
            yield self.scale.to_betas(region_means(members, centres, starts)).astype(np.float32)
