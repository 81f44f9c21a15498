import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from oncoflow import InputError
from oncoflow.cohort import Design
from oncoflow.config.evaluation import Evaluation
from oncoflow.outcome import outcome_named
from oncoflow.statistics.folds import make_folds
from oncoflow.statistics.permutation import permuted


def design_of(labels, patients=None):
    ids = pd.Index([f"s{number:03}" for number in range(len(labels))])
    patients = ids if patients is None else [f"p{patient}" for patient in patients]
    return Design(
        pd.Series(list(labels), ids, dtype="category"), pd.Series(patients, ids), pd.DataFrame(index=ids)
    )


def folds_of(design, batches=None, seed=0, **settings):
    return make_folds(design, Evaluation(**settings), seed=seed, batches=batches, held_out=pd.Index([]))


@given(st.integers(0, 1000), st.integers(2, 8))
def test_no_fold_splits_a_patient_at_either_level(seed, count):
    rng = np.random.default_rng(seed)
    design = design_of(rng.permutation(list("aab" * 40)), rng.integers(0, 70, 120))
    *outer, final = folds_of(design, seed=seed, folds=count)
    assert sorted(sample for fold in outer for sample in fold.test) == list(design.samples)
    for fold in [*outer, final]:
        assert sorted(sample for part in fold.inner for sample in part) == list(fold.train)
        for train, test in [(fold.train, fold.test), *fold.inner_splits()]:
            assert set(design.patients[train]).isdisjoint(design.patients[test])


def test_folds_are_stratified_and_repeats_differ():
    design = design_of("a" * 100 + "b" * 10)
    *outer, _ = folds_of(design, repeats=2)
    assert [(design.labels[fold.test] == "b").sum() for fold in outer] == [2] * 10
    assert len({tuple(fold.test) for fold in outer}) == 10


def test_batches_that_share_a_patient_are_left_out_together():
    design = design_of("ab" * 20, [*range(39), 0])
    batches = pd.Series(np.repeat(list("wxyz"), 10), design.samples)
    *outer, _ = folds_of(design, batches, group_by="leave_one_batch_out")
    assert sorted("".join(batches[fold.test].unique()) for fold in outer) == ["wz", "x", "y"]


def test_a_batch_that_is_the_label_cannot_be_left_out():
    design = design_of("a" * 10 + "b" * 10)
    with pytest.raises(InputError, match="batch and label coincide"):
        folds_of(design, design.labels.astype(str), group_by="leave_one_batch_out")


@pytest.mark.parametrize(
    ("rare", "message"),
    [
        (["b"] * 4, r"'b' has 4 training patients, too few for 5 folds\. Set evaluation\.folds to 4"),
        (["b"] * 2, "'b' has 2 training patients; nested cross-validation needs at least 4"),
        (["tumuor"], "If 'tumuor' is 'tumour' misspelt"),
    ],
)
def test_a_small_class_is_named(rare, message):
    with pytest.raises(InputError, match=message):
        outcome_named("classes").require_trainable(design_of(["tumour"] * 20 + rare), Evaluation())


def test_permutation_keeps_replicates_alike():
    design = design_of("aaabb" * 10, np.repeat(range(20), [3, 2] * 10))
    shuffled = permuted(design, np.random.default_rng(0)).labels
    assert set(shuffled.groupby(design.patients).nunique()) == {1}
    assert shuffled.groupby(design.patients).first().value_counts().tolist() == [10, 10]
    assert not shuffled.equals(design.labels)


def test_permutation_frees_the_labels_of_a_cohort_whose_normals_are_all_paired():
    design, rng = design_of("n" * 20 + "t" * 200, [*range(20), *range(200)]), np.random.default_rng(0)
    still_normal = [(permuted(design, rng).labels[:20] == "n").mean() for _ in range(50)]
    assert np.mean(still_normal) == pytest.approx(20 / 220, abs=0.03)
