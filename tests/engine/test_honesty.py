"""No layer kind and no grouping of folds learns from held-out samples, or finds signal in noise."""

import numpy as np
import pandas as pd
import pytest

from oncoflow import evaluate_study
from oncoflow.assays import KINDS
from tests.cohorts import edit
from tests.scoring.training import every_layer_study

# These cohorts are confounded on purpose.
pytestmark = pytest.mark.filterwarnings("ignore::oncoflow.DataWarning")

GROUPINGS = ["patient", "batch", "leave_one_batch_out"]


def noise_study(folder, group_by):
    """Every kind of layer, with labels that owe nothing to it, in four batches of 20% to 80% cases."""
    study, rng = every_layer_study(folder, samples=160), np.random.default_rng(1)
    cases = np.concatenate([rng.permutation(40) < count for count in (8, 16, 24, 32)])
    edit(
        folder / "samples.csv",
        lambda sheet: sheet.assign(
            label=np.where(cases, "tumour", "normal"), run=np.repeat(list("wxyz"), 40)
        ),
    )
    study["samples"]["batch"] = "run"
    return study | {"feature_sets": {kind: [kind] for kind in KINDS}, "evaluation": {"group_by": group_by}}


@pytest.fixture(scope="module", params=GROUPINGS)
def noise(request, tmp_path_factory):
    study = noise_study(tmp_path_factory.mktemp("noise"), request.param)
    if request.param == "batch":
        study["evaluation"]["folds"] = 2
    return study, *evaluate_study(study)


def test_noise_is_at_chance(noise):
    _, leaderboard, _ = noise
    assert set(leaderboard["feature_set"]) == set(KINDS)
    assert leaderboard["auc"].between(0.33, 0.67).all()
    assert leaderboard["auc"].mean() == pytest.approx(0.5, abs=0.08)
    # One 95% interval in twenty misses.
    assert ((leaderboard["auc_low"] > 0.5) | (leaderboard["auc_high"] < 0.5)).sum() <= 1


def test_held_out_samples_do_not_move_the_predictions_of_their_fold(noise):
    study, _, before = noise
    changed = before.loc[before["fold"] == "0", "sample"].unique()[:10]

    def scramble(table):
        numbers = table.select_dtypes("number").columns
        # A clinical table has one column of numbers, which rolling would leave as it is.
        factor = 1 if len(numbers) > 1 else 2
        table.loc[changed, numbers] = factor * np.roll(table.loc[changed, numbers].to_numpy(), 3, axis=1)

    for layer in study["layers"].values():
        edit(layer["path"], scramble)
    _, after = evaluate_study(study)
    same_fold = (before["fold"] == "0") & ~before["sample"].isin(changed)
    pd.testing.assert_frame_equal(before[same_fold], after[same_fold], rtol=0, atol=1e-9)
    moved = (before["p_tumour"] - after["p_tumour"]).abs()[before["fold"] != "0"]
    assert (moved.groupby(before["feature_set"]).max() > 1e-6).all()
