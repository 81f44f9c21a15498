import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.metrics import roc_auc_score

from oncoflow import InputError, IsomirCNN, evaluate_study, storage
from oncoflow.assays.isomir.features import IsomirFeatures
from oncoflow.assays.isomir.simulate import write_cohort
from oncoflow.ingest.join import read_cohort
from oncoflow.models import cnn_network
from oncoflow.models.cnn import _stopping_samples
from oncoflow.models.cnn_layout import table_cells
from oncoflow.models.logistic import Logistic
from oncoflow.study import Study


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


def test_prediction_without_torch_equals_the_trained_network(three_classes, monkeypatch):
    trained, plain_weights = [], cnn_network.plain_weights
    monkeypatch.setattr(cnn_network, "plain_weights", lambda net: trained.append(net) or plain_weights(net))
    model = IsomirCNN(conv_share=0.5, random_state=0).fit(*three_classes)
    by_conv1d = trained[0].convolution(trained[0].strip).relu().flatten(1).T
    torch.testing.assert_close(trained[0].feature_maps(), by_conv1d)
    expected = model._combined(trained[0]().detach().numpy().T.astype(float))
    np.testing.assert_allclose(model.predict_proba(three_classes[0]), expected, atol=1e-5)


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
    model = IsomirCNN(max_epochs=500, random_state=0).fit(rng.normal(size=(120, 50)), labels, patients)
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
