import numpy as np
import pandas as pd
import pytest

from benchmarks.simulated_betas import neighbouring_probes
from oncoflow import InputError, methylated_regions


def called(*arguments, **options):
    return methylated_regions(*arguments, **options).query("q_value < 0.05")


@pytest.fixture
def two_runs():
    """Six probes that gain, then four that lose after a gap, then two that gain on another chromosome."""
    positions = [*range(100, 700, 100), *range(2000, 2400, 100), 2400, 2500]
    annotation = pd.DataFrame(
        {"chr": ["chr2"] * 10 + ["chr10"] * 2, "pos": positions, "gene": ["A;B", "A"] + [None] * 10}
    )
    is_case = np.arange(20) < 10
    shifts = np.repeat([0.2, -0.2, 0.2], [6, 4, 2])
    betas = 0.5 + np.outer(is_case, shifts) + np.random.default_rng(0).normal(0, 0.03, (20, 12))
    return pd.DataFrame(betas).add_prefix("cg"), is_case, annotation.add_prefix("cg", axis=0)


def test_bounds_genes_and_direction(two_runs):
    betas, is_case, annotation = two_runs
    betas.iloc[3, 1] = np.nan
    regions = called(betas.iloc[:, ::-1], is_case, annotation.sample(frac=1, random_state=0)).sort_values(
        "start"
    )
    assert regions[["chr", "start", "end", "n_probes", "genes"]].to_numpy().tolist() == [
        ["chr2", 100, 600, 6, "A;B"],
        ["chr2", 2000, 2300, 4, ""],
    ]
    assert regions["probes"].iloc[1] == "cg6;cg7;cg8;cg9"
    np.testing.assert_allclose(regions["delta_beta"], [0.2, -0.2], atol=0.02)
    assert (regions["score"] * regions["delta_beta"] > 0).all()


def test_one_weak_probe_does_not_split_a_run(two_runs):
    betas, is_case, annotation = two_runs
    betas["cg2"] = np.tile([0.49, 0.51], 10)
    assert sorted(called(betas, is_case, annotation)["n_probes"]) == [4, 6]


def test_no_run_is_an_empty_table(two_runs):
    regions = methylated_regions(*two_runs, max_gap=50)
    assert regions.empty
    assert list(regions) == list(methylated_regions(*two_runs))


@pytest.mark.parametrize("correlation", [0, 0.9])
def test_planted_regions_are_found_and_correlation_is_not(correlation):
    cohort, annotation = neighbouring_probes(np.random.default_rng(1), (15, 15), correlation=correlation)
    regions = called(cohort.betas, cohort.is_case, annotation)
    is_planted = (regions["start"] // 10_000 - 1) % 10 == 0
    assert is_planted.sum() >= 35
    assert is_planted.mean() > 0.88
    assert called(
        cohort.betas[:, ~cohort.shifted], cohort.is_case, annotation[~cohort.shifted].reset_index()
    ).empty


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda annotation: annotation.drop(columns="pos"), "columns 'chr' and 'pos'"),
        (lambda annotation: annotation.reset_index(), "no place for 12 of the 12"),
        (lambda annotation: pd.concat([annotation, annotation[:1]]), "'cg0' more than once"),
        (lambda annotation: annotation.assign(pos="1,000"), "must be a number"),
    ],
)
def test_a_wrong_annotation_is_explained(two_runs, change, message):
    with pytest.raises(InputError, match=message):
        methylated_regions(*two_runs[:2], change(two_runs[2]))
