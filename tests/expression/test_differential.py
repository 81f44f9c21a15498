import shutil

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import rankdata

from benchmarks.limma import limma
from oncoflow import InputError, differential_expression
from oncoflow.assays.expression.normalisation import _central

COMPARED = ["log2_fold_change", "t", "p_value"]


def assert_matches(table, expected):
    pd.testing.assert_frame_equal(table[COMPARED].dropna(), expected, check_names=False, rtol=5e-4, atol=1e-4)


def test_voom_matches_limma(counts, sheet, limma_results):
    table = differential_expression(counts, sheet["is_case"])
    assert table.index.equals(counts.columns)
    assert table["t"].isna().any()
    assert_matches(table, limma_results.loc["plain"])


def test_covariates_match_limma(counts, sheet, limma_results):
    table = differential_expression(counts, sheet["is_case"], covariates=sheet[["age", "plate"]])
    assert_matches(table, limma_results.loc["covariates"])


def test_pairs_match_limma(counts, sheet, limma_results):
    # A patient's own traits are absorbed by the pairing.
    traits = sheet[["subtype"]]
    table = differential_expression(counts, sheet["is_case"], patients=sheet["patient"], covariates=traits)
    assert_matches(table, limma_results.loc["paired"])


def test_log_values_with_gaps_match_limma_trend(counts, sheet, limma_results):
    logs = np.log2(counts.loc[:, counts.mean() > 2] + 1)
    logs = logs.mask(np.arange(logs.size).reshape(logs.shape) % 41 == 4)
    assert_matches(differential_expression(logs, sheet["is_case"], scale="log"), limma_results.loc["trend"])


def test_three_classes_give_each_genes_strongest_contrast(counts, sheet, limma_results):
    table = differential_expression(counts, sheet["subtype"]).dropna()
    expected = limma_results.loc[list(zip(table["contrast"], table.index, strict=True))].droplevel(0)
    smallest = limma_results.loc[["a", "b", "c"], "p_value"].groupby("gene").min()
    assert_matches(table, expected.assign(p_value=np.minimum(3 * smallest, 1)))


@given(st.lists(st.integers(0, 5), min_size=1, max_size=30))
def test_tied_values_are_trimmed_by_their_mean_rank(values):
    ranks, cut = rankdata(values), int(0.3 * len(values))
    expected = (ranks >= cut + 1) & (ranks <= len(values) - cut)
    np.testing.assert_array_equal(_central(np.array(values, dtype=float), 0.3), expected)


def test_replicates_count_once(counts, sheet):
    twice = pd.concat([counts, counts.add_suffix("b", axis=0)])
    table = differential_expression(twice, np.tile(sheet["is_case"], 2), patients=np.tile(counts.index, 2))
    pd.testing.assert_frame_equal(table, differential_expression(counts, sheet["is_case"]))


def test_order_changes_nothing_and_labels_join_by_id(counts, sheet):
    before = counts.copy()
    shuffled = counts.sample(frac=1, random_state=0).sample(frac=1, axis=1, random_state=1)
    table = differential_expression(shuffled, sheet["is_case"])
    pd.testing.assert_frame_equal(table.sort_index(), differential_expression(counts, sheet["is_case"]))
    pd.testing.assert_frame_equal(counts, before)


@pytest.mark.parametrize("genes", [1, 2, 5])
def test_a_handful_of_genes_is_tested(counts, sheet, genes):
    few = counts.loc[:, counts.min() > 50].iloc[:, :genes]
    for values, scale in [(few, "counts"), (np.log2(few), "log")]:
        assert differential_expression(values, sheet["is_case"], scale=scale)["p_value"].between(0, 1).all()


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda counts: np.log2(counts + 1), {}, "need scale 'log'"),
        (lambda counts: counts - 1, {}, "negative"),
        (lambda counts: counts, {"scale": "log"}, "need scale 'counts'"),
        (lambda counts: counts.mul(counts.index != "s03", axis=0), {}, "'s03': it has no reads"),
        (lambda counts: counts.T, {}, "lacks the samples"),
        (lambda counts: counts.T.to_numpy(), {}, "transpose"),
        (lambda counts: counts.assign(name="text"), {}, "numbers only"),
        (lambda counts: counts, {"covariates": ["x", "y"] * 9}, "cannot be told apart"),
    ],
)
def test_bad_input_is_explained(counts, sheet, change, options, message):
    with pytest.raises(InputError, match=message):
        differential_expression(change(counts), sheet["is_case"], **options)


@pytest.mark.parametrize(
    ("labels", "message"),
    [(["x", "y"] * 9, "who the cases are"), ([True] * 18, "two or more"), ([True, None] * 9, "is missing")],
)
def test_bad_labels_are_explained(counts, labels, message):
    with pytest.raises(InputError, match=message):
        differential_expression(counts, labels)


def test_reordered_row_numbers_are_not_guessed_at(counts, sheet):
    labels = sheet["is_case"].reset_index(drop=True).sample(frac=1, random_state=0)
    with pytest.raises(InputError, match="by number or by position"):
        differential_expression(counts.to_numpy(), labels)


@pytest.mark.skipif(not shutil.which("Rscript"), reason="needs R with limma and edgeR")
def test_real_counts_match_limma_voom(real_data):
    path = real_data / "methylation/tcga_brca_star_counts/raw_counts.tsv.gz"
    counts = pd.read_csv(path, sep="\t", index_col=0).T
    is_case = counts.index.str[13:15] == "01"
    table, expected = differential_expression(counts, is_case), limma("counts", [(counts, is_case)])[0].table
    np.testing.assert_allclose(table[["log2_fold_change", "t"]], expected[["effect", "t"]], atol=2e-3)
