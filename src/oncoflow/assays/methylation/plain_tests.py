"""Loci and regions from a test of each feature alone: an outcome's own, or that of many classes."""

import numpy as np
import pandas as pd

from oncoflow.assays.methylation.cosine import direction
from oncoflow.assays.methylation.genome import Track, spans
from oncoflow.assays.methylation.locus_test import COLUMNS, blocks_of
from oncoflow.assays.methylation.runs import REGION_COLUMNS, region_means

# A longer stretch is cut into equal pieces, so that a short region is not lost in its mean.
_LONGEST = 10
_SAMPLES_AT_ONCE = 8


def as_loci(tests: pd.DataFrame, values: pd.DataFrame) -> pd.DataFrame:
    """The table of loci. No beta counts as an outlier."""
    blocks = [(np.nansum(b, axis=0), (~np.isnan(b)).sum(axis=0)) for b in blocks_of(values.to_numpy())]
    sums, counts = np.hstack(blocks)
    means = sums / counts.clip(1)
    loci = tests.assign(mean_beta=means, low=0.0, high=1.0, observed=counts / len(values))
    loci = _scored(loci, means)[[*COLUMNS, "p_value", "q_value"]]
    loci.attrs["scales"] = {"": "beta"}
    return loci


def stretch_means(values: pd.DataFrame, loci: pd.DataFrame, track: Track, min_probes: int) -> pd.DataFrame:
    """Samples x stretches, by `first` and `n_probes`. The outcome has no part in their bounds."""
    sizes = np.bincount(track.stretches)
    counts = np.maximum(np.minimum(-(-sizes // _LONGEST), sizes // min_probes), 1)
    within = np.arange(len(track.stretches)) - (sizes.cumsum() - sizes)[track.stretches]
    pieces = (counts.cumsum() - counts)[track.stretches] + within * counts[track.stretches] // sizes[
        track.stretches
    ]
    _, firsts, lengths = np.unique(pieces, return_index=True, return_counts=True)
    firsts, lengths = firsts[lengths >= min_probes], lengths[lengths >= min_probes]
    places, starts = spans(firsts, lengths)
    probes = track.columns[places]
    centres = loci["mean_beta"].to_numpy(np.float32)[probes]
    betas = values.to_numpy()
    means = np.empty((len(betas), len(starts)), np.result_type(betas, centres))
    for start in range(0, len(betas), _SAMPLES_AT_ONCE):
        rows = slice(start, start + _SAMPLES_AT_ONCE)
        means[rows] = region_means(betas[rows].take(probes, axis=1), centres, starts)
    bounds = pd.MultiIndex.from_arrays([firsts, lengths], names=["first", "n_probes"])
    return pd.DataFrame(means, values.index, bounds, copy=False)


def as_regions(tests: pd.DataFrame, loci: pd.DataFrame, track: Track) -> pd.DataFrame:
    """The table of regions, best first, from the tests of `stretch_means`, by their positions there."""
    regions = tests.reset_index().dropna(subset="p_value").sort_values("p_value", kind="stable")
    first, lengths = regions["first"].to_numpy(int), regions["n_probes"].to_numpy(int)
    if "score" not in regions:
        sums = np.append(0, loci["mean_beta"].to_numpy()[track.columns].cumsum())
        regions = _scored(regions, (sums[first + lengths] - sums[first]) / lengths)
    return regions.assign(
        chr=track.chromosomes[first], start=track.positions[first], end=track.positions[first + lengths - 1]
    ).filter([*REGION_COLUMNS, "first", "contrast"])


def _scored(tests: pd.DataFrame, means: np.ndarray) -> pd.DataFrame:
    moved = (means + tests["effect"].to_numpy()).clip(0, 1)
    return tests.assign(delta_beta=tests["effect"], score=(direction(moved) - direction(means)) / 2)
