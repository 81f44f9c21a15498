from dataclasses import replace

import pytest

from oncoflow import BaggedPLSDA, fit_study
from oncoflow.config.study import Study
from oncoflow.models.catalogue import model_named
from oncoflow.models.parameters import grid
from tests.cohorts import write_study


@pytest.fixture
def searched(tmp_path, monkeypatch):
    """The final fold's trials and parameters, where every model of a study is this catalogue entry."""

    def search(entry):
        monkeypatch.setattr(Study, "model", lambda study, name: entry)
        study = write_study(tmp_path, samples=100, tuning={"trials": 4})
        result = fit_study(study, workers=1, progress=False)
        trials = result.tables["tables/trials.csv"]
        return trials[trials["fold"] == "final"], result.model.views[0].estimator.get_params()

    return search


def test_a_lucky_seed_displaces_the_defaults_only_where_there_is_no_margin(searched):
    entry = replace(
        model_named("bag_plsda"),
        build=lambda seed: BaggedPLSDA(20, random_state=50),
        search=grid(random_state=range(1, 50)),
        tuned_as=None,
    )
    assert searched(entry)[1]["random_state"] != 50
    trials, chosen = searched(replace(entry, margin=3))
    assert chosen["random_state"] == 50
    assert list(trials["state"] == "tied") == list(trials["loss"] < trials["loss"].iloc[0])


def test_a_clear_gain_displaces_the_defaults(searched):
    entry = replace(
        model_named("bag_plsda"),
        build=lambda seed: BaggedPLSDA(1, max_features=2, random_state=0),
        search=grid(max_features=[1.0]),
        tuned_as=None,
        margin=2,
    )
    assert searched(entry)[1]["max_features"] == 1.0


def test_all_features_are_not_taken_for_one(searched):
    entry = replace(
        model_named("bag_plsda"),
        build=lambda seed: BaggedPLSDA(1, max_features=1, random_state=0),
        search=grid(max_features=[1.0]),
        tuned_as=None,
    )
    trials, chosen = searched(entry)
    assert trials["loss"].nunique() == 2
    assert isinstance(chosen["max_features"], float)
