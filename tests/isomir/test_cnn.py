import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.linear_model import Ridge
from sklearn.metrics import roc_auc_score
from sklearn.utils.class_weight import compute_sample_weight
from torch.nn.functional import conv1d

from oncoflow import InputError, IsomirCNN, evaluate_study, storage
from oncoflow.assays.isomir.features import IsomirFeatures
from oncoflow.assays.isomir.simulate import write_cohort
from oncoflow.config.study import Study
from oncoflow.ingest.join import read_cohort
from oncoflow.models.classifier import graded_softmax
from oncoflow.models.cnn.classifier import _stopping_samples
from oncoflow.models.cnn.heads import pair_heads
from oncoflow.models.cnn.network import Network
from oncoflow.models.cnn.preparation import prepare_table, table_cells, with_contrasts
from oncoflow.models.linear.logistic import Logistic
from oncoflow.notices import collect_notices


def frame(cells):
    names = [f"m{row:02}|t{column}" for row in range(cells.shape[1]) for column in range(cells.shape[2])]
    return pd.DataFrame(cells.reshape(len(cells), -1), columns=names)


@pytest.fixture(scope="module")
def three_classes():
    labels = np.repeat([0, 1, 2], [60, 30, 15])
    cells = np.random.default_rng(0).normal(size=(len(labels), 12, 3))
    cells[np.arange(len(labels)), labels, 1] += 3
    return frame(cells), labels


def test_names_give_the_tables_shape():
    assert table_cells(np.array(["b|y", "a|x", "b|x", "a|y"]), 4).tolist() == [[1, 3], [2, 0]]
    assert table_cells(np.array(["TP53|7157", "EGFR|1956"]), 2).tolist() == [[1], [0]]
    assert table_cells(None, 2).tolist() == [[0], [1]]


@pytest.fixture(params=[(2, 1), (3, 1), (3, 2)], ids=["two classes", "three", "more cells than samples"])
def trained(request, three_classes, monkeypatch):
    """A fitted model, the network that it came from, and its training set."""
    n_classes, step = request.param
    features, labels = three_classes[0][::step], three_classes[1][::step].clip(max=n_classes - 1)
    networks, finish = [], Network.trained
    monkeypatch.setattr(Network, "trained", lambda network: networks.append(network) or finish(network))
    model = IsomirCNN(conv_share=0.5, pairwise=0, random_state=0).fit(features, labels)
    return model, networks[0], features, labels


def convolved(strip, kernels, bias):
    """By torch's layers: maps x samples, from rows x columns x samples."""
    return conv1d(strip.permute(2, 1, 0), kernels, bias).relu().flatten(1).T


def test_prediction_without_torch_equals_the_trained_network(trained):
    model, network, features, _ = trained
    with torch.inference_mode():
        expected = graded_softmax(network.scores().numpy().T)
    expected = (expected + 0.005) / (1 + 0.005 * expected.shape[1])
    np.testing.assert_allclose(model.predict_proba(features), expected, atol=1e-3)


def test_scores_and_gradients_equal_those_of_autograd(trained):
    network = trained[1]
    prepared = network.prepared
    filters, heads = (
        torch.tensor(np.asarray(part), requires_grad=True) for part in (network.filters, network.heads)
    )
    strip = network.tensor(prepared.standard[prepared.rows] * prepared.row_scales[..., None])
    maps = convolved(strip, filters[:, :-1].view(len(filters), -1, network.height), filters[:, -1])
    uncentred = heads[:, :-1] @ torch.cat([network.tensor(network._skip.inputs), maps])
    scores = uncentred - (uncentred * network.averaging.clone()).sum(dim=1, keepdim=True) + heads[:, -1:]
    gradient = network.tensor(np.random.default_rng(0).normal(size=scores.shape))
    of_filters, of_heads = torch.autograd.grad(scores, [filters, heads], gradient)
    with torch.inference_mode():
        network._priors[:], network._pooled_prior = 1, 0
        centred, of_bias = network.uncentre(gradient)
        torch.testing.assert_close(network.scores(), scores, atol=1e-4, rtol=0)
        torch.testing.assert_close(network.filter_gradient(centred), of_filters, atol=1e-4, rtol=0)
        torch.testing.assert_close(network.head_gradient(centred, of_bias), of_heads, atol=1e-4, rtol=0)


def test_attributions_are_input_times_gradient(three_classes):
    features, labels = three_classes
    model = IsomirCNN(conv_share=0.5, random_state=0).fit(features, labels)
    weights = {name: torch.tensor(array) for name, array in model.weights_.items()}
    table = with_contrasts(features.to_numpy().T[model.cells_], model.contrasts_)
    table = (torch.tensor(table) - weights["centre"][..., None]).requires_grad_()
    strip = table[weights["rows"]] * weights["row_scale"][..., None]
    maps = convolved(strip, weights["kernels"], weights["kernel_bias"])
    scores = weights["skip"] @ table.flatten(end_dim=1) + weights["readout"] @ maps
    (gradient,) = torch.autograd.grad(scores, table, torch.tensor(model._margins()[:, labels]))
    by_sample = (table * gradient).detach().numpy().reshape(2, -1, len(labels)).sum(axis=0)
    np.testing.assert_allclose(
        model.attributions_, pd.DataFrame(by_sample.T).groupby(labels).mean(), atol=1e-5
    )


@pytest.mark.parametrize("step", [1, 3], ids=["more samples than cells", "fewer"])
def test_a_pairs_head_is_ridge_regression_on_its_two_classes(three_classes, step):
    table, labels = three_classes[0].to_numpy()[::step].T.reshape(12, 3, -1), three_classes[1][::step]
    prepared = prepare_table(table, labels, np.ones(len(labels), dtype=bool), max_rows=4)
    maps = np.random.default_rng(0).random((2, 4, len(labels)), dtype=np.float32)
    slopes, offsets = pair_heads(prepared, maps, labels, conv_share=0.2, penalty=0.1)
    cells, flat, pooled = prepared.standard.reshape(36, -1), maps.reshape(8, -1), maps.sum(axis=1)
    scaled = [part * (0.1 / part.var(axis=1).sum()) ** 0.5 for part in (flat, pooled)]
    design, own = np.vstack([cells * prepared.pair_scales[1, :, None] * 0.8**0.5, *scaled]).T, labels != 1
    ridge = Ridge(0.4).fit(design[own], 1 - labels[own], compute_sample_weight("balanced", labels[own]))
    np.testing.assert_allclose(
        slopes[1] @ np.vstack([cells, flat]) + offsets[1], ridge.predict(design), atol=1e-4
    )


def test_many_classes_do_not_unsettle_two_that_lie_close_together_and_far_from_the_rest():
    rng, labels = np.random.default_rng(0), np.arange(1200) % 20
    features = rng.normal(size=(1200, 60)) + 5 * np.eye(60)[labels]
    features[:, 20:] += 10 * (labels < 2)[:, None]
    model = IsomirCNN(pairwise=0, random_state=0).fit(features[:800], labels[:800])
    assert (model.predict(features) == labels)[800:][labels[800:] < 2].mean() > 0.9


@pytest.mark.parametrize("max_epochs", [30, 41, 45, 46, 80])
def test_giving_up_the_watch_never_changes_the_stopping_epoch(max_epochs, monkeypatch):
    features, labels = np.random.default_rng(0).normal(size=(90, 30)), np.arange(90) % 3
    model = IsomirCNN(max_epochs=max_epochs, patience=30, random_state=0)
    quick = model.fit(features, labels).n_epochs_
    monkeypatch.setattr(IsomirCNN, "_can_stop_after", lambda *_: True)
    assert model.fit(features, labels).n_epochs_ == quick


def test_the_seed_alone_fixes_the_result(three_classes, tmp_path):
    features, labels = three_classes
    state = torch.get_rng_state()
    model = IsomirCNN(random_state=1).fit(features, labels)
    assert torch.equal(state, torch.get_rng_state())
    storage.save(IsomirCNN(random_state=1).fit(features.iloc[:, ::-1], labels), tmp_path / "cnn.zip")
    np.testing.assert_array_equal(
        storage.load(tmp_path / "cnn.zip").predict_proba(features), model.predict_proba(features)
    )
    other = IsomirCNN(random_state=2).fit(features, labels)
    assert not np.allclose(other.predict_proba(features), model.predict_proba(features))


def test_attributions_name_each_classs_cell(three_classes):
    model = IsomirCNN(random_state=0).fit(three_classes[0].iloc[:, ::-1], three_classes[1])
    assert list(model.feature_names_in_[model.attributions_.argmax(axis=1)]) == ["m00|t1", "m01|t1", "m02|t1"]


def test_the_convolution_finds_a_pattern_in_whichever_row_it_lies():
    rng, labels = np.random.default_rng(0), np.arange(500) % 2
    cells = rng.normal(size=(500, 40, 3))
    cells[np.arange(500)[:, None], rng.integers(40, size=(500, 4)), 1] += labels[:, None] * [6, -6, 6, -6]
    features = frame(cells)
    aucs = [
        roc_auc_score(
            labels[200:], model.fit(features[:200], labels[:200]).predict_proba(features[200:])[:, 1]
        )
        for model in (Logistic(), IsomirCNN(conv_share=0.5, channels=8, random_state=0))
    ]
    assert aucs[0] < 0.6
    assert aucs[1] > 0.9


def test_a_rare_class_is_found_as_often_as_a_common_one():
    rng, labels = np.random.default_rng(0), np.arange(3000) % 10 == 0
    features = rng.normal(size=(3000, 4)) + 0.7 * labels[:, None]
    right = IsomirCNN(random_state=0).fit(features[:1000], labels[:1000]).predict(features) == labels
    assert right[labels].mean() == pytest.approx(right[~labels].mean(), abs=0.1)


def test_training_stops_early_on_noise_and_holds_out_whole_patients():
    rng, labels, patients = np.random.default_rng(0), np.arange(120) % 3, np.arange(120) // 2
    model = IsomirCNN(max_epochs=500, patience=30, random_state=0).fit(
        rng.normal(size=(120, 50)), labels, patients
    )
    assert model.n_epochs_ < 150
    held_out = _stopping_samples(rng, labels, patients)
    assert held_out.sum() == 24
    assert not set(patients[held_out]) & set(patients[~held_out])


@pytest.mark.parametrize(
    "options", [{"conv_share": 1.0, "penalty": 1e-6}, {"kernel_rows": 99, "max_rows": 1}]
)
def test_extreme_settings_and_constant_cells_stay_finite(three_classes, options):
    features, labels = three_classes
    for table in (features.assign(**{"m05|t0": 1e9}), features * 0):
        assert np.isfinite(
            IsomirCNN(**options, random_state=0).fit(table, labels).predict_proba(features)
        ).all()


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without a GPU")
def test_asking_for_a_missing_gpu_is_an_error(three_classes):
    with pytest.raises(InputError, match="finds no GPU"):
        IsomirCNN(device="cuda").fit(*three_classes)


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without a GPU")
def test_a_gpu_that_is_found_but_fails_leaves_the_work_to_the_cpu(three_classes, monkeypatch):
    features, labels = three_classes
    expected = IsomirCNN(device="cpu", random_state=0).fit(features, labels).predict_proba(features)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    with collect_notices() as notices:
        model = IsomirCNN(random_state=0).fit(features, labels)
    np.testing.assert_array_equal(model.predict_proba(features), expected)
    assert "trained on the CPU" in notices[0]


WITHOUT_TORCH = """
import sys
from importlib.machinery import PathFinder

find = PathFinder.find_spec
PathFinder.find_spec = lambda name, *where: None if name == "torch" else find(name, *where)

from oncoflow import InputError, evaluate_study
from oncoflow.assays.isomir.simulate import write_cohort
from pathlib import Path

study = write_cohort(Path(sys.argv[1]), 1, samples=40, mirnas=20, level_effect=1, share_effect=0)
study["samples"] |= {"label": "tissue", "positive": "tumour"}
study |= {"feature_sets": {"all": "mirna"}, "tuning": {"trials": 2}, "evaluation": {"folds": 2}}
print(*evaluate_study(study | {"models": "logistic"}, workers=1)[0]["model"])
try:
    evaluate_study(study | {"models": "cnn"}, workers=1)
except InputError as error:
    print(error)
"""


def test_without_torch_only_the_network_is_refused(tmp_path):
    command = [sys.executable, "-c", WITHOUT_TORCH, tmp_path]
    trained, refusal = subprocess.check_output(command, text=True).splitlines()
    assert trained == "logistic"
    assert "pip install torch" in refusal


def test_classes_that_differ_only_in_isoform_proportions(tmp_path):
    study = write_cohort(tmp_path, 1, samples=120, mirnas=60, level_effect=0, share_effect=0.6)
    study["samples"] |= {"label": "tissue", "positive": "tumour"}
    study |= {"feature_sets": {"totals": "mirna.totals", "isoforms": "mirna"}, "models": "cnn"}
    leaderboard, _ = evaluate_study(study | {"tuning": {"trials": 0}, "evaluation": {"folds": 3}})
    auc = leaderboard.set_index(["model", "feature_set"])["auc"]["cnn"]
    assert auc["isoforms"] > 0.95
    assert 0.35 < auc["totals"] < 0.65

    settings = Study.checked(study, where="test")
    cohort = read_cohort(settings.samples, settings.layers)
    featurizer = IsomirFeatures().fit(cohort.layers["mirna"].values, cohort.design)
    features = featurizer.transform(featurizer.conform(cohort.layers["mirna"].values), "isoforms")
    importances = IsomirCNN(random_state=0).fit(features, cohort.design.labels).feature_importances_
    planted = pd.read_csv(tmp_path / "planted.tsv", sep="\t")
    assert set(features.columns[np.argsort(-importances)[:4]]) <= set(planted["marker"])
