"""How the time and memory of each kind of layer grow with ten times the samples, or the features."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from benchmarks.harness import Cost, Ratio, growth, tenfold
from oncoflow.assays import KINDS, assay_of, options_of
from oncoflow.assays.isomir.isoform_types import FOUR_TYPES
from oncoflow.assays.nmr.simulate import simulate_serum
from oncoflow.cohort import Design, Layer


def run(large: bool, seed: int) -> Iterator[Ratio]:
    samples, features = (500, 4000) if large else (50, 1000)
    for kind in sorted(set(KINDS) - {"clinical"}):  # which has a handful of columns
        yield from tenfold(f"`{kind}` layer", partial(_cost, kind, seed=seed), samples, features)


def _cost(kind: str, samples: int, features: int, seed: int) -> Cost:
    ids = pd.Index([f"s{number:05}" for number in range(samples)])
    labels = pd.Series(np.array(["a", "b"])[np.arange(samples) % 2], ids, dtype="category")
    design, layer = (
        Design(labels, ids.to_series(), pd.DataFrame(index=ids)),
        _layer(kind, ids, features, seed),
    )
    extra = {"annotation": "given"} if layer.annotation is not None else {}
    options = options_of(kind)(kind=kind, path="given", **extra)

    def job() -> None:
        views = options.default_views()
        featurizer = (
            assay_of(kind).featurizer(options, views, seed).fit(layer.values, design, layer.annotation)
        )
        for view in views:
            featurizer.transform(featurizer.conform(layer.values), view)

    return growth(job, layer.values.to_numpy().nbytes)


def _layer(kind: str, ids: pd.Index, features: int, seed: int) -> Layer:
    rng, shape = np.random.default_rng(seed), (len(ids), features)
    names = pd.Index([f"f{number:06}" for number in range(features)])
    effect = 1 + 0.3 * np.outer(np.arange(len(ids)) % 2, np.arange(features) % 100 < 10)
    if kind == "methylation":
        places = pd.DataFrame(
            {"chr": "chr1", "pos": rng.choice([100, 300, 5000], features).cumsum(), "gene": "G"}, names
        )
        return Layer(pd.DataFrame(rng.beta(10 * effect, 20).astype(np.float32), ids, names), places)
    if kind == "nmr":
        spectra = simulate_serum(50, seed)[0]
        axis = spectra.columns.astype(float)
        grid = np.linspace(axis.min(), axis.max(), features)
        drawn = np.array([np.interp(grid, axis, row) for row in spectra.to_numpy()])[
            rng.integers(0, 50, len(ids))
        ]
        return Layer(pd.DataFrame(drawn * rng.normal(1, 0.02, shape), ids, [f"{ppm:.6f}" for ppm in grid]))
    if kind == "isomir":
        types = [*FOUR_TYPES, "total"]
        names = pd.Index([f"mir-{number // 5}|{types[number % 5]}" for number in range(features)])
    counts = rng.poisson(rng.lognormal(5, 1, features) * effect * rng.gamma(10, 0.1, shape))
    return Layer(pd.DataFrame(counts.astype(float), ids, names))
