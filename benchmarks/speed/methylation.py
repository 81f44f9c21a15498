"""Differential loci and genes, beside limma in the same run. Neither side's time includes reading."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import expit

from benchmarks.harness import Cost, Ratio, measure
from benchmarks.limma import limma
from oncoflow import differential_expression, differential_methylation


def run(large: bool, seed: int) -> Iterator[Ratio]:
    rng = np.random.default_rng(seed)
    samples, probes, genes = (200, 485_577, 20_000) if large else (100, 50_000, 5000)
    is_case = np.arange(samples) % 2 == 0

    betas = rng.standard_normal((samples, probes), dtype=np.float32)
    betas *= rng.uniform(0.2, 0.6, probes).astype(np.float32)
    betas += rng.normal(0, 2, probes).astype(np.float32)
    betas[::2, ::10] += 0.4
    expit(betas, out=betas)
    names = pd.Index([f"cg{number:08d}" for number in range(probes)])
    for job, missing, target in [("Differential loci", 0, 2), ("Differential loci, 0.5% missing", 0.005, 10)]:
        betas.flat[rng.integers(betas.size, size=int(missing * betas.size))] = np.nan
        frame = pd.DataFrame(betas, columns=names, copy=False)
        ours = measure(partial(differential_methylation, frame, is_case), repeats=2)
        theirs = Cost(limma("betas", [(betas, is_case)])[0].seconds)
        yield Ratio(job, f"{probes:,} x {samples}", "limma", ours, theirs, target)

    means = rng.lognormal(5, 1.8, genes) * rng.lognormal(0, 0.3, (samples, 1))
    means[::2, ::10] *= 2
    counts = pd.DataFrame(rng.negative_binomial(5, 5 / (5 + means)))
    ours = measure(partial(differential_expression, counts, is_case), repeats=2)
    theirs = Cost(limma("counts", [(counts, is_case)])[0].seconds)
    yield Ratio("Differential genes", f"{genes:,} x {samples}", "limma-voom", ours, theirs, 10)
