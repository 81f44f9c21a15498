"""A simulated cohort with methylation and expression, of any size, written as text.

Each sample has a hidden activity for its loci, another for its regions and a third for its genes.
Each is higher in tumours but overlaps with normal tissue, so no layer alone tells them apart fully.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

_BLOCK = 4096
_BETA_STEPS = 10_000
_CHROMOSOMES = np.array([f"chr{name}" for name in [*range(1, 23), "X"]])
_ACTIVITY_GAP = 1.5
_OUTLIER_RATE = 0.01
_MISSING_RATE = 0.002


def write_demo(folder: Path, seed: int) -> dict[str, Any]:
    """Write the demo cohort, and return its study."""
    return write_cohort(folder, seed, samples=140, probes=6000, genes=3000)


def write_cohort(folder: Path, seed: int, *, samples: int, probes: int, genes: int) -> dict[str, Any]:
    """Write a cohort of this size a block at a time, and return its study."""
    folder.mkdir(parents=True, exist_ok=True)
    rng = np.random.default_rng(seed)
    sheet = _sample_sheet(samples, rng)
    is_tumour = (sheet["diagnosis"] == "tumour").to_numpy()
    activity = _ACTIVITY_GAP * (is_tumour - 0.5) + rng.normal(size=(3, samples))
    gene_plan = _plan_genes(genes, rng)
    probe_plan = plan_probes(probes, gene_plan.index, rng)
    # A hypermethylated promoter silences its gene.
    silenced = probe_plan.loc[probe_plan["promoter"] & (probe_plan["region_effect"] > 0), "gene"]
    gene_plan["silencing"] = 0.3 * gene_plan.index.isin(silenced)

    is_female = (sheet["sex"] == "female").to_numpy()
    write_matrix(folder / "betas.tsv", sheet.index, probe_plan, _betas(probe_plan, activity, is_female, rng))
    write_matrix(folder / "counts.tsv", sheet.index, gene_plan, _counts(gene_plan, activity, rng))
    sheet.to_csv(folder / "samples.tsv", sep="\t")
    probe_plan[["chr", "pos", "gene", "promoter"]].to_csv(folder / "probes.tsv", sep="\t")
    _planted(probe_plan, gene_plan).to_csv(folder / "planted.tsv", sep="\t", index=False)
    return {
        "samples": {
            "path": str(folder / "samples.tsv"),
            "id": "sample",
            "label": "diagnosis",
            "positive": "tumour",
            "patient": "patient",
            "batch": "plate",
        },
        "layers": {
            "rna": {"kind": "expression", "path": str(folder / "counts.tsv")},
            "dna": {
                "kind": "methylation",
                "path": str(folder / "betas.tsv"),
                "annotation": str(folder / "probes.tsv"),
            },
        },
        "feature_sets": {
            "genes": ["rna"],
            "loci": ["dna.loci"],
            "regions": ["dna.regions"],
            "integrated": ["rna", "dna"],
        },
        "models": ["logistic", "svm", "forest", "boosting"],
    }


def _sample_sheet(count: int, rng: np.random.Generator) -> pd.DataFrame:
    number, normals = np.arange(count), int(0.45 * count)
    # A third of the normal samples come from a patient who also gave a tumour.
    patient = np.where(number < normals // 3, number + normals, number)
    columns = {
        "diagnosis": np.where(number < normals, "normal", "tumour"),
        "patient": [f"P{code:04d}" for code in patient],
        "plate": rng.choice(["plate1", "plate2", "plate3"], count),
        "age": rng.integers(40, 85, count)[patient],
        "sex": rng.choice(["female", "male"], count)[patient],
    }
    names = pd.Index([f"S{code:04d}" for code in rng.permutation(count)], name="sample")
    return pd.DataFrame(columns, index=names).sort_index()


def _effects(count: int, share: float, rng: np.random.Generator) -> np.ndarray:
    effects = np.zeros(count)
    chosen = rng.choice(count, max(1, round(share * count)), replace=False)
    effects[chosen] = rng.uniform(0.15, 0.5, len(chosen)) * rng.choice([-1, 1], len(chosen))
    return effects


def _plan_genes(count: int, rng: np.random.Generator) -> pd.DataFrame:
    columns = {
        "level": rng.normal(4, 2, count),
        "spread": rng.uniform(0.3, 0.6, count),
        "effect": _effects(count, 0.02, rng),
    }
    return pd.DataFrame(columns, index=pd.Index([f"GENE{code:05d}" for code in range(count)], name="gene"))


def plan_probes(count: int, genes: pd.Index, rng: np.random.Generator) -> pd.DataFrame:
    sizes = np.where(rng.random(count) < 0.25, rng.integers(4, 12, count), 1)
    cluster = np.repeat(np.arange(count), sizes)[:count]
    clusters = cluster[-1] + 1
    is_island = sizes[cluster] > 1
    chromosome = _CHROMOSOMES[cluster * len(_CHROMOSOMES) // clusters]
    opens_cluster = np.diff(cluster, prepend=-1) > 0
    steps = np.where(opens_cluster, rng.integers(5000, 20_000, count), rng.integers(20, 250, count))
    modes = np.where(sizes[:clusters] > 1, -2.0, rng.choice([0.0, 1.8], clusters))
    autosomal = chromosome != "chrX"
    columns = {
        "chr": chromosome,
        "pos": pd.Series(steps).groupby(chromosome).cumsum().to_numpy(),
        "gene": genes[cluster % len(genes)],
        "promoter": is_island,
        "cluster": cluster,
        "level": modes[cluster] + rng.normal(0, 0.3, count),
        "spread": rng.uniform(0.3, 0.6, count),
        "locus_effect": 1.3 * _effects(count, 0.03, rng) * (~is_island & autosomal),
        "region_effect": 0.8 * np.abs(_effects(clusters, 0.025, rng))[cluster] * (is_island & autosomal),
    }
    names = pd.Index([f"cg{code:08d}" for code in rng.permutation(count)], name="probe")
    return pd.DataFrame(columns, index=names)


def plan_blocks(plan: pd.DataFrame) -> Iterator[pd.DataFrame]:
    return (plan.iloc[start : start + _BLOCK] for start in range(0, len(plan), _BLOCK))


def _betas(
    plan: pd.DataFrame, activity: np.ndarray, is_female: np.ndarray, rng: np.random.Generator
) -> Iterator[np.ndarray]:
    causes = np.vstack([np.ones(len(is_female)), activity[:2], is_female]).astype(np.float32)
    for block in plan_blocks(plan):
        loadings = block[["level", "locus_effect", "region_effect"]].assign(female=block["chr"] == "chrX")
        cluster = block["cluster"].to_numpy() - block["cluster"].iloc[0]
        logits = rng.standard_normal((len(block), len(is_female)), dtype=np.float32)
        logits *= block[["spread"]].to_numpy(np.float32)
        logits += 0.25 * rng.standard_normal((cluster[-1] + 1, len(is_female)), dtype=np.float32)[cluster]
        logits += loadings.to_numpy(np.float32) @ causes
        yield beta_cells(logits, rng)


def beta_cells(logits: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The text of each beta, with some outliers and gaps among them."""
    cells = np.array([f"\t{step / _BETA_STEPS:.4f}" for step in range(_BETA_STEPS + 1)] + ["\tNA"], "S8")
    steps = (expit(logits) * _BETA_STEPS).astype(np.int32)
    outliers = rng.integers(steps.size, size=round(_OUTLIER_RATE * steps.size))
    steps.flat[outliers] = rng.integers(_BETA_STEPS, size=len(outliers))
    steps.flat[rng.integers(steps.size, size=round(_MISSING_RATE * steps.size))] = -1
    return cells[steps]


def _counts(plan: pd.DataFrame, activity: np.ndarray, rng: np.random.Generator) -> Iterator[np.ndarray]:
    depth = rng.normal(0, 0.3, size=activity[0].shape)
    causes = np.vstack([np.ones_like(depth), activity[2], -activity[1]])
    for block in plan_blocks(plan):
        noise = block[["spread"]].to_numpy() * rng.normal(size=(len(block), activity.shape[1]))
        signal = block[["level", "effect", "silencing"]].to_numpy() @ causes
        counts = rng.poisson(np.exp(signal + depth + noise))
        codes, distinct = pd.factorize(counts.ravel())
        yield np.array([f"\t{count}" for count in distinct], "S")[codes.reshape(counts.shape)]


def write_matrix(path: Path, samples: pd.Index, plan: pd.DataFrame, cells: Iterator[np.ndarray]) -> None:
    """Cells arrive as zero-padded bytes, which is many times faster than formatting each number."""
    with path.open("wb") as file:
        file.write("\t".join([plan.index.name, *samples]).encode() + b"\n")
        for block, rows in zip(plan_blocks(plan), cells, strict=True):
            for name, row in zip(block.index, rows, strict=True):
                file.write(name.encode() + row.tobytes().translate(None, b"\0") + b"\n")


def _planted(probes: pd.DataFrame, genes: pd.DataFrame) -> pd.DataFrame:
    kinds = [
        ("dna", "locus", probes["locus_effect"]),
        ("dna", "region", probes["region_effect"]),
        ("rna", "gene", genes["effect"] - genes["silencing"]),
    ]
    planted = pd.concat(
        pd.DataFrame({"layer": layer, "marker": effects.index, "kind": kind, "effect": effects.to_numpy()})
        for layer, kind, effects in kinds
    )
    return planted[planted["effect"] != 0].round(3)
