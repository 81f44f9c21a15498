"""A simulated methylation atlas: unequal classes in families, as in the references of brain tumours.

A family shifts many probes, and a class a few more, mostly ones that other classes shift too. Impurity
dilutes both. A tumour also leans some way toward a sister class, so the errors lie within families.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from oncoflow.assays.methylation.simulate import beta_cells, plan_blocks, plan_probes, write_matrix

_SMALLEST_CLASS = 8
_VARIABLE_SHARE = 0.3
# Of the variable probes, the share that each family and each class shifts.
_FAMILY_SHARE, _CLASS_SHARE = 0.08, 0.01
_HIDDEN_FACTORS = 12
_NEW_SAMPLES = 50


def atlas_study(folder: Path, *, regions: bool = False) -> dict[str, Any]:
    layer = {"kind": "methylation", "path": str(folder / "betas.tsv")}
    return {
        "samples": {
            "path": str(folder / "samples.tsv"),
            "id": "sample",
            "label": "class",
            "batch": "material",
        },
        "layers": {"dna": layer | ({"annotation": str(folder / "probes.tsv")} if regions else {})},
    }


def write_atlas(folder: Path, seed: int, *, samples: int, probes: int, classes: int) -> None:
    """betas.tsv, samples.tsv and probes.tsv; and further patients in new_betas.tsv and new_samples.tsv."""
    folder.mkdir(parents=True, exist_ok=True)
    rng = np.random.default_rng(seed)
    families = np.sort(np.unique(rng.integers(max(classes // 3, 2), size=classes), return_inverse=True)[1])
    shares = rng.lognormal(0, 1.1, classes)
    sizes = _SMALLEST_CLASS + rng.multinomial(samples - _SMALLEST_CLASS * classes, shares / shares.sum())
    plan = plan_probes(probes, pd.Index([f"GENE{code:05d}" for code in range(20_000)]), rng)
    plan[["chr", "pos", "gene", "promoter"]].to_csv(folder / "probes.tsv", sep="\t")
    cohorts = {
        "new_": rng.integers(classes, size=_NEW_SAMPLES),
        "": rng.permutation(np.repeat(np.arange(classes), sizes)),
    }
    for prefix, codes in cohorts.items():
        names = pd.Index([f"{prefix}S{number:04d}" for number in range(len(codes))], name="sample")
        is_fixed = rng.random(len(codes)) < 0.65
        causes = _causes(codes, families, is_fixed, rng)
        write_matrix(folder / f"{prefix}betas.tsv", names, plan, _betas(plan, causes, families, seed, rng))
        columns = {
            "class": [f"family {families[code] + 1:02d}, type {code + 1:02d}" for code in codes],
            "material": np.where(is_fixed, "FFPE", "frozen"),
        }
        pd.DataFrame(columns, names).to_csv(folder / f"{prefix}samples.tsv", sep="\t")


def _causes(
    codes: np.ndarray, families: np.ndarray, is_fixed: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """A column for each sample: how far it has each family's shifts, each class's, and each factor's."""
    sisters = [rng.choice(np.flatnonzero(families == families[code])) for code in codes]
    leaning, own = rng.beta(1, 5, len(codes)), np.eye(len(families))
    tumour = [
        np.eye(families.max() + 1)[:, families[codes]],
        own[:, codes] * (1 - leaning) + own[:, sisters] * leaning,
    ]
    factors = np.vstack([is_fixed, rng.normal(size=(_HIDDEN_FACTORS, len(codes)))])
    return np.vstack([np.vstack(tumour) * rng.uniform(0.45, 1, len(codes)), factors]).astype(np.float32)


def _betas(
    plan: pd.DataFrame, causes: np.ndarray, families: np.ndarray, seed: int, rng: np.random.Generator
) -> Iterator[np.ndarray]:
    # The shifts have a generator of their own, so that every cohort gets the same.
    biology = np.random.default_rng([seed, 1])
    rates = np.repeat([_FAMILY_SHARE, _CLASS_SHARE], [families.max() + 1, len(families)])
    for block in plan_blocks(plan):
        cluster = block["cluster"].to_numpy() - block["cluster"].iloc[0]
        count, level = cluster[-1] + 1, block[["level"]].to_numpy(np.float32)
        is_variable = biology.random((count, 1)) < _VARIABLE_SHARE
        shifts = biology.uniform(0.5, 2.5, (count, len(rates))) * (
            biology.random((count, len(rates))) < rates
        )
        factors = biology.normal(0, 0.08, (count, len(causes) - len(rates))) * (1 + is_variable)
        loadings = np.hstack([shifts * is_variable, factors])[cluster] * np.where(level > 0, -1, 1)
        logits = rng.standard_normal((len(block), causes.shape[1]), dtype=np.float32)
        logits *= (block[["spread"]].to_numpy() * (1 + 0.3 * is_variable[cluster])).astype(np.float32)
        logits += level + loadings.astype(np.float32) @ causes
        yield beta_cells(logits, rng)
