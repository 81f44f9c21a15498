from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from oncoflow.service.judging import judge
from tests.pipeline.updates import MISTAKES, flipped, patients, play, renumbered, scaled, trained, year


@pytest.fixture(scope="module")
def fit(tmp_path_factory):
    return partial(trained, tmp_path_factory.mktemp("updates"))


@pytest.fixture(scope="module")
def champion(fit):
    return fit(patients(200))


@pytest.mark.slow
def test_a_year_of_weekly_updates(tmp_path):
    tables, mistakes = year()
    weeks = list(zip(mistakes, play(tmp_path, tables), strict=True))
    assert [mistake for mistake, failed in weeks if mistake and not failed] == []
    refused = [failed for mistake, failed in weeks if failed and not mistake]
    assert len(refused) <= 0.1 * mistakes.count(None), refused


@pytest.mark.parametrize("mistake", [None, *MISTAKES])
def test_growth_passes_and_each_mistake_fails(fit, champion, mistake):
    update = fit(MISTAKES[mistake](patients(210)) if mistake else patients(210))
    assert bool(update.against(champion)) == bool(mistake)


@pytest.mark.parametrize(
    ("mistake", "finding"),
    [
        ("labels swapped", "200 of 200 known samples changed their label"),
        ("file cut short", "only 24 training samples against the champion's 200"),
        ("features renamed", "the champion cannot score 200 samples"),
        ("ids renumbered, labels swapped", "the champion miscalls"),
    ],
)
def test_a_champion_without_digests_is_defended(fit, champion, mistake, finding):
    assert finding in fit(MISTAKES[mistake](patients(210))).against(champion.without_digests())


def test_renamed_samples_are_known_by_their_values(fit):
    # A forest all but remembers its training samples, and would win if they passed for new.
    champion, renamed = (fit(table, model="forest") for table in (patients(120), renumbered(patients(130))))
    gates = judge(renamed.contender, champion.contender, renamed.cohort).gates
    assert "Passed: none of the 120 known samples has changed its label." in map(str, gates)
    assert [gate for gate in gates if not gate.passed] == []


def test_corrected_labels_pass(fit, champion):
    table = patients(200)
    assert fit(flipped(table, table.index[:3])).against(champion) == ""
    assert champion.against(fit(flipped(table, table.index[::6]))) == ""


def test_a_batch_of_one_class_passes(fit, champion):
    table = patients(300)
    assert fit(table[(np.arange(300) < 200) | (table["label"] == "tumour")]).against(champion) == ""


def test_a_worse_recipe_fails_without_new_patients(fit, champion):
    stunted = fit(patients(200), model="forest", model_options={"forest": {"n_estimators": 1}})
    assert "on 200 training samples" in stunted.against(champion)
    assert stunted.against(champion, tolerance=0.3) == ""
    assert champion.against(stunted) == ""


def test_gained_columns_must_not_shut_out_the_champions_files(fit, champion):
    table = patients(210)
    extra = patients(210, seed=1).filter(regex="^f").add_prefix("g")
    assert "the challenger cannot score" in fit(table.join(extra)).against(champion)
    assert fit(table.join(extra.iloc[:, :1])).against(champion) == ""


def test_a_layer_that_the_champion_does_not_read_is_checked_too(fit):
    table = patients(120).join(patients(120, seed=1).filter(regex="^f").add_prefix("b"))
    champion, stand_in = fit(table), fit(table, feature_set="all")
    challenger = fit(scaled(table, 1000, columns="^b"), feature_set="all")
    assert "times the training values" in challenger.against(champion, stand_in=stand_in.contender)


def test_swapped_labels_in_the_gate_set_alone_fail(fit):
    table = patients(200).assign(set=["gate"] * 60 + ["train"] * 140)
    assert "worse than chance" in fit(flipped(table, table.index[:60])).against(fit(table[:-10]))


@pytest.mark.parametrize(
    "creep",
    [
        lambda table, step: flipped(table, table.index[: 6 * step]),
        lambda table, step: table[: int(200 * 0.92**step)],
        lambda table, step: scaled(table, 1.03**step),
    ],
    ids=["labels", "numbers", "scale"],
)
def test_small_steps_add_up(tmp_path, creep):
    failures = play(tmp_path, [creep(patients(200), step) for step in range(5)])
    assert failures[0] == ""
    assert "small changes have added up" in next(filter(None, failures))


def test_an_older_version_is_judged_on_todays_cohort(fit, champion):
    def on_todays(table):
        return replace(fit(table), cohort=champion.cohort).against(champion)

    assert on_todays(patients(190)) == ""
    assert "the challenger cannot score" in on_todays(scaled(patients(190), 1000))


def test_mended_data_pass_against_the_champion_that_was_overruled(fit, champion):
    bad, mended = fit(scaled(patients(200), 1000), version=2), fit(patients(210), version=3)
    assert mended.against(bad) != ""
    assert mended.against(bad, overruled=[champion.contender]) == ""
    assert fit(MISTAKES["labels swapped"](patients(210))).against(bad, overruled=[champion.contender]) != ""
