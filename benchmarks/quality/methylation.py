"""Loci, regions and genes: `python -m benchmarks.quality.methylation [--seed N] [PART...]`."""

import argparse
import secrets
from collections.abc import Iterator
from contextlib import nullcontext
from unittest.mock import patch

import numpy as np
import pandas as pd
from scipy import stats
from scipy.special import logit

from benchmarks.harness import real_data
from benchmarks.limma import limma
from benchmarks.simulated_betas import Simulated, independent_probes, logit_normal_probes, neighbouring_probes
from oncoflow import differential_expression, differential_methylation, methylated_regions
from oncoflow.assays.methylation import locus_test, outliers
from oncoflow.assays.methylation.features import MethylationFeatures
from oncoflow.assays.methylation.means import BETAS, M_VALUES
from oncoflow.assays.univariate import q_values
from oncoflow.cohort import Design

LEVEL = 0.05
REPEATS = 5
SPLITS = 30
SHUFFLES = 30
SETTINGS = {
    "8 + 8": {"sizes": (8, 8)},
    "8 + 8, 10% outliers": {"sizes": (8, 8), "outliers": 0.1},
    "20 + 20": {"sizes": (20, 20)},
    "20 + 20, 10% outliers": {"sizes": (20, 20), "outliers": 0.1},
    "100 + 10 tight": {"sizes": (100, 10), "spreads": (1, 1 / 3)},
    "100 tight + 10": {"sizes": (100, 10), "spreads": (1 / 3, 1)},
    "100 wide and skewed + 10": {"sizes": (100, 10), "spreads": (3, 1)},
    "100 + 10 wide and skewed": {"sizes": (100, 10), "spreads": (1, 3)},
    "50 wide and skewed + 50, 10% outliers": {"sizes": (50, 50), "spreads": (3, 1), "outliers": 0.1},
    "100 wide and skewed + 10, 10% outliers": {"sizes": (100, 10), "spreads": (3, 1), "outliers": 0.1},
    "40 + 40, a third of cases affected, 5% outliers": {
        "sizes": (40, 40),
        "affected": 1 / 3,
        "outliers": 0.05,
    },
}
LOGIT_NORMAL_SETTINGS = {
    "100 + 10 wide": {"sizes": (100, 10), "spreads": (1, 3)},
    "100 + 10 very wide": {"sizes": (100, 10), "spreads": (2, 6)},
    "100 + 10 wide, unrelated spreads": {"sizes": (100, 10), "spreads": (1, 3), "alike": False},
    "100 wide + 10": {"sizes": (100, 10), "spreads": (3, 1)},
    "100 + 10 wide, any level": {"sizes": (100, 10), "spreads": (1, 3), "level_sd": 2},
    "60 wide + 60, any level": {"sizes": (60, 60), "spreads": (3, 1), "level_sd": 2},
    "15 + 15, any level": {"sizes": (15, 15), "level_sd": 2},
}
COHORTS = ["brca_27k_chr17", "lihc_450k_chr3", "lusc_htseq_450k", "brca_450k_chr19", "coad_450k_chr21"]
COHORTS += ["gbm_lgg_450k_chr9"]

Rows = Iterator[dict[str, object]]


def recall_and_fdr(q_tables: list[np.ndarray], cohorts: list[Simulated]) -> str:
    called = [(np.asarray(q) < LEVEL, cohort.shifted) for q, cohort in zip(q_tables, cohorts, strict=True)]
    recall = np.mean([calls[truth].mean() for calls, truth in called])
    fdr = np.mean([calls[~truth].sum() / max(calls.sum(), 1) for calls, truth in called])
    return f"{recall:.3f} ({fdr:.3f})"


def ours(cohorts: list[Simulated]) -> str:
    tables = [differential_methylation(cohort.betas, cohort.is_case) for cohort in cohorts]
    return recall_and_fdr([table["q_value"] for table in tables], cohorts)


def simulations(rng: np.random.Generator) -> Rows:
    """Simulated: recall at q < 0.05, and the false discovery rate in brackets."""
    settings = [
        ("Beta", independent_probes, SETTINGS),
        ("Logit-normal", logit_normal_probes, LOGIT_NORMAL_SETTINGS),
    ]
    for family, simulate, named in settings:
        for name, setting in named.items():
            cohorts = [simulate(rng, **setting) for _ in range(REPEATS)]
            yield {
                "Distribution": family,
                "Cases + controls": name,
                "oncoflow": ours(cohorts),
                **peers(cohorts),
            }


def peers(cohorts: list[Simulated]) -> dict[str, str]:
    groups = [(betas[is_case], betas[~is_case]) for betas, is_case, _ in cohorts]
    in_m = [[logit(side.clip(0.001, 0.999)) for side in pair] for pair in groups]
    q_tables = {
        "limma": [found.table["q_value"] for found in limma("betas", [cohort[:2] for cohort in cohorts])],
        "Welch, M-values": [q_values(stats.ttest_ind(*pair, equal_var=False).pvalue) for pair in in_m],
        "Welch, betas": [q_values(stats.ttest_ind(*pair, equal_var=False).pvalue) for pair in groups],
        "Wilcoxon": [q_values(stats.mannwhitneyu(*pair, method="asymptotic").pvalue) for pair in groups],
    }
    return {peer: recall_and_fdr(tables, cohorts) for peer, tables in q_tables.items()}


def terms(rng: np.random.Generator) -> Rows:
    """Simulated: recall (false discovery rate) with each term taken out."""

    def cosine(betas: np.ndarray) -> np.ndarray:
        return 1 - 2 * np.sqrt(1 - np.clip(betas, 0, 1))

    variants = {
        "Whole test": nullcontext(),
        "No sine": patch.multiple(
            outliers, direction=cosine, beta_at=lambda x: 1 - (1 - x.clip(-1, 1)) ** 2 / 4
        ),
        "No skewness in the window": patch.object(outliers, "_skew", lambda group: 0 * group.median),
        "No skewness in the statistic": patch.object(
            locus_test, "BETAS", BETAS._replace(variance_at=np.ones_like)
        ),
        "Always M-values": patch.object(locus_test, "BETAS", M_VALUES._replace(name="beta")),
    }
    for name, setting in SETTINGS.items():
        if "outliers" in name or "skewed" in name:
            cohorts = [independent_probes(rng, **setting) for _ in range(2)]
            row: dict[str, object] = {"Cases + controls": name}
            for variant, change in variants.items():
                with change:
                    row[variant] = ours(cohorts)
            yield row
    betas, is_case, _ = real_cohort("lusc_htseq_450k")
    row = {"Cases + controls": "lusc (real): correlation of score with delta beta"}
    for variant, change in [
        ("Whole test", nullcontext()),
        ("No sine", patch.object(locus_test, "direction", cosine)),
    ]:
        with change:
            row[variant] = f"{differential_methylation(betas, is_case).corr().loc['score', 'delta_beta']:.3f}"
    yield row


def regions(rng: np.random.Generator) -> Rows:
    """Simulated: planted regions found at q < 0.05, and the share of calls that overlap none."""
    for size, correlation in [(10, 0.0), (10, 0.5), (10, 0.9), (30, 0.5)]:
        figures = []
        for _ in range(REPEATS):
            cohort, annotation = neighbouring_probes(rng, (size, size), correlation=correlation)
            called = methylated_regions(cohort.betas, cohort.is_case, annotation).query("q_value < @LEVEL")
            planted = annotation.loc[cohort.shifted, "pos"].to_numpy()
            hits = (called[["start"]].to_numpy() <= planted) & (planted <= called[["end"]].to_numpy())
            found = hits.any(axis=0).reshape(-1, 6).any(axis=1).mean()
            figures.append((found, np.sum(~hits.any(axis=1)) / max(len(called), 1)))
        recall, fdr = np.mean(figures, axis=0).round(3)
        yield {"Per group": size, "Correlation of neighbours": correlation, "Recall": recall, "FDR": fdr}


def real_cohort(name: str, file: str = "betas") -> tuple[pd.DataFrame, np.ndarray, pd.DataFrame | None]:
    folder = real_data() / "methylation" / f"tcga_{name}"
    values = pd.read_csv(folder / f"{file}.tsv.gz", sep="\t", index_col=0).T
    labels = pd.read_csv(folder / "samples.tsv.gz", sep="\t", index_col=0)["label"][values.index]
    labels = labels[labels.isin(["tumor", "normal", "GBM", "LGG"])]
    probes = pd.read_csv(folder / "probes.tsv.gz", sep="\t", index_col=0) if file == "betas" else None
    return values.loc[labels.index], labels.isin(["tumor", "GBM"]).to_numpy(), probes


def draw(is_case: np.ndarray, size: int, rng: np.random.Generator) -> np.ndarray:
    """Which samples are among up to `size` of each group."""
    chosen = [rng.permutation(np.flatnonzero(side))[:size] for side in (is_case, ~is_case)]
    return np.isin(np.arange(len(is_case)), np.concatenate(chosen))


def replication(rng: np.random.Generator) -> Rows:
    """Real, 10 against 10: loci called, and the share with p < 0.05 and that sign in the other samples."""
    for name in COHORTS:
        frame, is_case, _ = real_cohort(name)
        betas = frame.dropna(axis=1).to_numpy()
        splits = [draw(is_case, 10, rng) for _ in range(SPLITS if len(is_case) > 20 else 1)]
        jobs = [(betas[split], is_case[split]) for split in splits]
        tables = {
            "oncoflow": [differential_methylation(*job).rename(columns={"score": "effect"}) for job in jobs],
            "limma": [found.table for found in limma("betas", jobs)],
        }
        calls = {
            method: np.array([np.sign(table["effect"]) * (table["q_value"] < LEVEL) for table in found])
            for method, found in tables.items()
        }
        counts = {method: np.count_nonzero(signs) for method, signs in calls.items()}
        row: dict[str, object] = {"Cohort": name}
        row["Loci, oncoflow / limma"] = " / ".join(f"{count / len(splits):.0f}" for count in counts.values())
        row["Ratio"] = f"{counts['oncoflow'] / counts['limma']:.2f}"
        if np.sum(~is_case) > 12:
            rests = [(betas[~split], is_case[~split]) for split in splits]
            by_welch = [stats.ttest_ind(rest[side], rest[~side], equal_var=False) for rest, side in rests]
            judges = {
                "limma": [(found.table["t"], found.table["p_value"]) for found in limma("betas", rests)],
                "Welch": [(test.statistic, test.pvalue) for test in by_welch],
            }
            for judge, tests in judges.items():
                confirmed = np.array([np.sign(t_values) * (p_values < LEVEL) for t_values, p_values in tests])
                shares = [np.sum(calls[method] * confirmed > 0) / counts[method] for method in calls]
                row[f"Replicated by {judge}"] = " / ".join(f"{share:.3f}" for share in shares)
        yield row


def shuffles(rng: np.random.Generator) -> Rows:
    """Real, with shuffled labels: the shuffles with any call at q < 0.05."""
    for name in COHORTS:
        betas, is_case, probes = real_cohort(name)
        any_call = []
        for _ in range(SHUFFLES):
            labels = pd.Series(rng.permutation(is_case), betas.index).astype(str).astype("category")
            design = Design(labels, betas.index.to_series(), betas[[]])
            search = MethylationFeatures().search(betas, design, probes)
            any_call.append([(table["q_value"] < LEVEL).any() for table in (search.loci, search.regions())])
        loci, found_regions = (f"{count} of {SHUFFLES}" for count in np.sum(any_call, axis=0))
        sizes = f"{is_case.sum()} + {np.sum(~is_case)}"
        yield {"Cohort": name, "Samples": sizes, "Any locus": loci, "Any region": found_regions}


def genes(rng: np.random.Generator) -> Rows:
    """Real: agreement with limma-voom on brca_star_counts."""
    counts, is_case, _ = real_cohort("brca_star_counts", "raw_counts")
    mine = differential_expression(counts, is_case).reset_index(drop=True)
    theirs = limma("counts", [(counts, is_case)])[0].table
    best = [set(table["p_value"].nsmallest(500).index) for table in (mine, theirs)]
    yield {
        "Genes tested, oncoflow / limma": f"{mine['t'].count()} / {theirs['t'].count()}",
        "Correlation of fold changes": f"{mine['log2_fold_change'].corr(theirs['effect']):.9f}",
        "Correlation of t": f"{mine['t'].corr(theirs['t']):.9f}",
        "Largest difference in t": f"{(mine['t'] - theirs['t']).abs().max():.1e}",
        "Shared of the top 500": len(best[0] & best[1]),
    }


def main() -> None:
    parts = {part.__name__: part for part in [simulations, terms, regions, replication, shuffles, genes]}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=", ".join(parts))
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6))
    arguments = parser.parse_args()
    print(f"Seed {arguments.seed}.")
    for name in arguments.parts or parts:
        table = pd.DataFrame(parts[name](np.random.default_rng(arguments.seed)), dtype=str).fillna("")
        print(f"\n{parts[name].__doc__}\n")
        for cells in [table.columns, ["---"] * table.shape[1], *table.to_numpy()]:
            print("| " + " | ".join(map(str, cells)) + " |", flush=True)


if __name__ == "__main__":
    main()
