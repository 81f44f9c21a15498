"""Which markers a panel picks, and whether its figure is honest."""

import numpy as np
import pandas as pd
import pytest

from oncoflow.errors import InputError
from tests.panel.simulated import chances, fitted, labels_of, markers_of, signal, table

LABELS = labels_of()


def test_on_noise_a_panel_is_at_chance():
    results = [
        fitted(LABELS, table(signal(LABELS, 1000, effect=0, seed=seed)), {"size": 10}) for seed in range(6)
    ]
    # One such study's AUC has a standard deviation of 0.06.
    assert np.mean([result.corrected.value for result in results]) < 0.58
    assert np.mean([result.tables["tables/panel_sizes.csv"]["auc"] for result in results]) < 0.58


def test_the_panel_wins_with_its_own_figure_although_the_full_model_is_better():
    result = fitted(LABELS, table(signal(LABELS, 12)), {"size": 1})
    board, curve = result.leaderboard.set_index("model"), result.tables["tables/panel_sizes.csv"]
    assert list(board.index) == ["panel", "logistic"]
    assert board["auc"]["panel"] < board["auc"]["logistic"] - 0.05
    assert result.corrected.value == pytest.approx(board["auc"]["panel"]) == curve["auc"][0]
    assert list(curve["size"]) == list(range(1, 31))
    assert f"AUC of {result.corrected.value:.3f}" in result.verdict
    assert list(result.model.layers["x"].featurizer.inputs_) == markers_of(result)


def test_held_out_labels_change_nothing_of_the_panel():
    values, results = signal(LABELS), []
    split = np.where(np.arange(len(LABELS)) < 70, "train", "test")
    for labels in (LABELS, LABELS.where(split == "train", LABELS.shift())):
        sheet = pd.DataFrame({"label": labels, "split": split}).reset_index()
        samples = {"data": sheet, "id": "sample", "label": "label", "positive": "tumour", "split": "split"}
        results.append(fitted(labels, table(values), {"size": 5}, samples=samples))
    pd.testing.assert_frame_equal(results[0].panel, results[1].panel)
    tested = results[0].predictions.query("model == 'panel' and fold == 'test'")
    assert chances(results[0].model.predict({"x": values[70:]})) == pytest.approx(chances(tested))


def test_a_near_copy_is_a_substitute_and_no_second_marker():
    values = signal(LABELS)
    values["f000"] += 2 * (LABELS == "tumour")
    values["copy"] = values["f000"] + 0.1 * values["f100"]
    result = fitted(LABELS, table(values), {"size": 4})
    first = result.panel.iloc[0]
    assert {first["marker"], first["substitutes"].split()[0]} == {"f000", "copy"}
    assert sorted(markers_of(result)[1:]) == ["f001", "f002", "f003"]
    assert result.panel["stability"][1:4].min() >= 0.5


def test_every_class_gets_a_marker_although_one_is_far_easier():
    labels = labels_of(120, classes=4)
    values = signal(labels, 60, effect=1.6)
    values.iloc[:, :4] += 4 * (labels == "tumour").to_numpy()[:, None]
    result = fitted(labels, table(values), {"size": 4})
    assert {int(marker[1:]) // 4 for marker in markers_of(result)} >= {0, 1, 2}


def test_cpgs_that_differ_too_little_to_measure_are_passed_over():
    betas = 0.5 + 0.09 * signal(LABELS, prefix="cg")
    for number in range(3):
        noise = np.random.default_rng(number).normal(0, 0.002, len(LABELS))
        betas[f"faint{number}"] = 0.03 + 0.012 * (LABELS == "tumour") + noise
    result = fitted(LABELS, {"x": {"kind": "methylation", "data": betas.clip(0, 1)}}, {"size": 4})
    assert sorted(markers_of(result)) == ["cg000", "cg001", "cg002", "cg003"]


def test_required_markers_come_first_and_forbidden_ones_never():
    result = fitted(LABELS, table(signal(LABELS)), {"size": 4, "require": "x.f099", "forbid": ["f000"]})
    assert markers_of(result)[0] == "f099"
    assert sorted(markers_of(result)[1:]) == ["f001", "f002", "f003"]


@pytest.mark.parametrize(
    ("panel", "message"),
    [
        ({"size": 3, "forbid": ["F000"]}, "panel.forbid: no layer offers 'F000'. Did you mean 'f000'"),
        ({"size": 3, "require": ["f000"], "forbid": ["x.f000"]}, "both required and forbidden"),
        ({"size": 1, "require": ["f000", "f001"]}, "more markers than the size"),
        ({"size": 3, "feature_set": "y"}, "no feature set 'y'"),
        ({"size": 0}, "panel.size"),
    ],
)
def test_a_panel_that_cannot_be_made_is_refused(panel, message):
    with pytest.raises(InputError, match=message):
        fitted(LABELS, table(signal(LABELS, 12)), panel)
