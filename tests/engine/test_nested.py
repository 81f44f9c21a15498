import shutil

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from oncoflow import InputError, evaluate_study, storage
from oncoflow.config.study import Study
from oncoflow.engine.fits import Fitter
from oncoflow.engine.nested import cross_validate
from oncoflow.engine.store import FolderStore
from oncoflow.engine.training import permuted_scores, study_folds, subtasks
from oncoflow.engine.workers import in_this_process, worker_processes
from oncoflow.ingest.join import read_cohort
from oncoflow.ingest.stored import save_cohort
from oncoflow.models.catalogue import MODELS
from oncoflow.statistics.permutation import p_value
from tests.cohorts import edit, write_study


def opened(settings, folder):
    study = Study.checked(settings, where="test")
    cohort = read_cohort(study.samples, study.layers)
    save_cohort(cohort, folder / "cohort")
    fitter = Fitter(FolderStore(folder / "cohort", folder / "fits"), cohort.design, study, 0)
    return fitter, cohort, study_folds(study, cohort, 0)


def validated(settings, folder, workers=in_this_process):
    fitter, _, folds = opened(settings, folder)
    return cross_validate(fitter, folds, workers), fitter, folds


def as_bytes(value, folder):
    storage.save(value, folder / "value.zip")
    return (folder / "value.zip").read_bytes()


def test_a_held_out_sample_changes_nothing_fitted_in_its_fold(tmp_path):
    settings = write_study(tmp_path, layers=("a", "b"), models=["svm", "psobag_plsda"], tuning={"trials": 3})
    before, fitter, folds = validated(settings, tmp_path / "before")
    changed = folds[0].test[0]
    for layer in "ab":
        edit(
            tmp_path / f"{layer}.csv", lambda table: table.mul(np.where(table.index == changed, 3, 1), axis=0)
        )
    after, refitter, _ = validated(settings, tmp_path / "after")

    def fitted(validation, fitter, fold):
        fits = [
            (fit.parameters, fit.inner_scores, fit.importance) for fit in validation.folds[fold].fits.values()
        ]
        featurizers = [fitter.featurizer(layer, folds[fold].train) for layer in "ab"]
        return as_bytes([fits, featurizers, validation.folds[fold].decisions], tmp_path)

    assert fitted(before, fitter, 0) == fitted(after, refitter, 0)
    assert fitted(before, fitter, 1) != fitted(after, refitter, 1)
    others = (before.predictions["fold"] == "0") & (before.predictions["sample"] != changed)
    pd.testing.assert_frame_equal(before.predictions[others], after.predictions[others])


def test_the_test_split_changes_nothing_that_is_registered(tmp_path):
    settings = write_study(tmp_path, tuning={"trials": 3})
    settings["samples"]["split"] = "set"
    edit(tmp_path / "samples.csv", lambda sheet: sheet.assign(set=["test"] * 16 + ["train"] * 44))
    before, *_ = validated(settings, tmp_path / "before")
    edit(
        tmp_path / "samples.csv",
        lambda sheet: sheet.assign(
            label=np.roll(sheet["label"][:16], 1).tolist() + list(sheet["label"][16:])
        ),
    )
    after, *_ = validated(settings, tmp_path / "after")
    assert (before.predictions["fold"] == "test").sum() == 16
    assert not before.predictions["label"].equals(after.predictions["label"])
    pd.testing.assert_frame_equal(
        before.predictions.drop(columns="label"), after.predictions.drop(columns="label")
    )


def test_every_model_is_at_chance_without_signal(tmp_path):
    settings = write_study(tmp_path, samples=200, features=60, effect=0, models=list(MODELS))
    leaderboard, _ = evaluate_study(settings)
    assert set(leaderboard["model"]) == set(MODELS)
    # Three standard errors of an AUC on 100 against 100.
    assert (leaderboard["auc"] - 0.5).abs().max() < 0.125


def test_order_in_the_files_and_worker_count_change_nothing(tmp_path):
    settings = write_study(tmp_path, layers=("a", "b"), models=["forest"])
    _, plain = evaluate_study(settings, workers=1)
    edit(tmp_path / "samples.csv", lambda sheet: sheet.iloc[::-1])
    edit(tmp_path / "a.csv", lambda table: table.sample(frac=1, random_state=1).iloc[:, ::-1])
    edit(tmp_path / "b.csv", lambda table: table.T)
    settings["layers"] = dict(reversed(settings["layers"].items()))
    with worker_processes(2) as workers:
        shuffled = validated(settings, tmp_path / "workers", workers)[0].predictions
    pd.testing.assert_frame_equal(plain, shuffled, check_exact=True)


def test_an_interrupted_search_resumes_to_the_same_result(tmp_path):
    settings = write_study(tmp_path, models=["svm"], tuning={"trials": 6})
    whole, fitter, _ = validated(settings, tmp_path / "whole")
    shutil.copytree(fitter.store.folder, tmp_path / "resumed" / "fits")
    for lost in sorted((tmp_path / "resumed" / "fits").iterdir())[::2]:
        lost.unlink()
    resumed, *_ = validated(settings, tmp_path / "resumed")
    assert whole.trials["parameters"].nunique() > 5
    pd.testing.assert_frame_equal(whole.trials, resumed.trials)
    pd.testing.assert_frame_equal(whole.predictions, resumed.predictions, check_exact=True)


def test_five_folds_share_sixteen_fits(tmp_path):
    _, fitter, _ = validated(write_study(tmp_path), tmp_path)
    assert (
        len({path.stem for kind in ("scores", "estimator") for path in fitter.store.folder.glob(f"*.{kind}")})
        == 16
    )


def test_a_bag_takes_the_pool_tuned_for_its_swarm(tmp_path):
    settings = write_study(tmp_path, models=["bag_plsda", "psobag_plsda"], tuning={"trials": 4})
    validation, fitter, _ = validated(settings, tmp_path)
    final = {model: fit for (model, _), fit in validation.folds[-1].fits.items()}
    pipelines = validation.folds[-1].pipelines(fitter)
    bag, swarm = (pipelines[model, "a"].views[0].estimator.get_params() for model in settings["models"])
    assert len(final["psobag_plsda"].trials) == 4
    assert bag.items() <= swarm.items()


def test_lacking_a_layer_is_not_a_predictor(tmp_path):
    settings = write_study(tmp_path, samples=300, layers=("a", "b"), effect=0)
    # Nearly every normal lacks layer b.
    edit(tmp_path / "b.csv", lambda table: table[(np.arange(300) % 2 == 1) | (np.arange(300) < 40)])
    _, predictions = evaluate_study(settings)
    integrated = predictions[predictions["feature_set"] == "all"]
    assert len(integrated) == 300
    assert roc_auc_score(integrated["label"] == "tumour", integrated["p_tumour"]) == pytest.approx(
        0.5, abs=0.1
    )


def test_stacking_gains_from_a_second_layer_and_loses_nothing_to_noise(tmp_path):
    settings = write_study(tmp_path, samples=300, layers=("a", "b", "noise"), effect=0.7)
    edit(tmp_path / "noise.csv", lambda table: table.apply(np.random.default_rng(0).permutation))
    settings["feature_sets"] = {"a": ["a"], "both": ["a", "b"], "noisy": ["a", "noise"]}
    auc = evaluate_study(settings)[0].set_index("feature_set")["auc"]
    assert auc["both"] > auc["a"] + 0.03
    assert auc["noisy"] > auc["a"] - 0.01


def test_probabilities_and_threshold_cope_with_imbalance(tmp_path):
    settings = write_study(tmp_path, samples=800, effect=1.0)
    edit(tmp_path / "samples.csv", lambda sheet: sheet[(sheet["label"] == "normal") | (np.arange(800) < 80)])
    leaderboard, predictions = evaluate_study(settings)
    assert predictions["p_tumour"].mean() == pytest.approx(1 / 11, abs=0.015)
    assert leaderboard.loc[0, "sensitivity"] > 0.6
    assert leaderboard.loc[0, "specificity"] > 0.6


@pytest.mark.parametrize("wanted", ["sensitivity", "specificity"])
def test_a_wanted_rate_holds_on_new_samples(tmp_path, wanted):
    settings = write_study(tmp_path, samples=400, effect=0.7, evaluation={"threshold": {wanted: 0.95}})
    assert evaluate_study(settings)[0].loc[0, wanted] == pytest.approx(0.95, abs=0.03)


def test_permutations_refit_and_find_real_signal(tmp_path):
    fitter, cohort, _ = opened(write_study(tmp_path, evaluation={"permutations": 9}), tmp_path)
    permuted = permuted_scores(fitter, cohort, in_this_process)
    assert len(permuted) == 9
    # Two AUCs of 60 samples may tie by chance.
    assert len(set(permuted)) >= 7
    assert np.mean(permuted) == pytest.approx(0.5, abs=0.1)
    assert p_value(0.9, permuted) == 0.1


def test_three_classes_give_three_binary_tasks(tmp_path):
    fitter, cohort, _ = opened(write_study(tmp_path, classes=3, evaluation={"binary_tasks": True}), tmp_path)
    tasks = subtasks(fitter, cohort, in_this_process)
    assert list(tasks["samples"]) == [40, 40, 40]
    assert tasks["auc"].min() > 0.75


def test_a_wrong_model_option_is_named(tmp_path):
    with pytest.raises(InputError, match=r"model_options\.forest.*Did you mean 'n_estimators'"):
        evaluate_study(write_study(tmp_path, model_options={"forest": {"n_estimator": 5}}))
