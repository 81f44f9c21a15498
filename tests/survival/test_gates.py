"""Damaged follow-up is refused, and a cohort that grew or was followed for longer passes."""

import pytest

from oncoflow.outcomes.survival.gates import SurvivalGates
from tests.pipeline import updates as of_classes
from tests.survival.updates import MISTAKES, patients, reversed_events, trained

FINDINGS = {
    "censored times in days": "Are the censored times in another unit?",
    "file cut short": "only 40 training samples against the champion's 200",
    "units x1000": "the champion cannot score",
    "features renamed": "the champion cannot score",
    "new rows reversed": "the 60 new patients",
    "new rows in days": "the unit of their times",
    "new rows in years": "the unit of their times",
    "new rows shuffled": "Do their times and events belong to their values?",
}


@pytest.fixture(scope="module")
def champion():
    return trained(patients(200))


@pytest.mark.parametrize("mistake", MISTAKES)
def test_each_mistake_fails(champion, mistake):
    update = trained(MISTAKES[mistake](patients(260)))
    assert FINDINGS.get(mistake, "Check the coding of events, the unit of time") in update.against(champion)


def only_deaths_are_reported():
    later = patients(200, later=12)
    return later.where(later["vital_status"] == "Dead", patients(200))


def only_visits_are_reported():
    rows = patients(200)
    return rows.assign(months=rows["months"] + 12 * (rows["vital_status"] == "Alive"))


HONEST = {
    "two more patients": lambda: patients(202),
    "twice the patients": lambda: patients(400),
    "a month later": lambda: patients(200, later=1),
    "grown, and two years later": lambda: patients(260, later=24),
    "followed until nearly all have died": lambda: patients(200, later=3000),
    "only deaths are reported": only_deaths_are_reported,
    "only visits are reported": only_visits_are_reported,
    "times rounded to months": lambda: patients(200).round({"months": 0}),
    "three corrections": lambda: reversed_events(patients(200), slice(3)),
    "ids renumbered": lambda: of_classes.renumbered(patients(210, later=3)),
}


@pytest.mark.parametrize("update", HONEST)
def test_honest_updates_pass(champion, update):
    assert trained(HONEST[update]()).against(champion) == ""


def test_last_years_file_fails(champion):
    assert "changed their time or event otherwise" in champion.against(trained(patients(200, later=12)))


def test_lost_events_fail(champion):
    rows = patients(260)
    assert "had an event, against" in trained(
        rows[(rows["vital_status"] == "Alive") | (rows["f11"] > 10)]
    ).against(champion)


def test_default_horizons_may_move_as_follow_up_grows():
    unnamed = [patients(200, later=later).rename(columns={"months": "time"}) for later in (0, 240)]
    early, late = (trained(rows, samples={"time": "time", "horizons": []}) for rows in unnamed)
    assert set(early.contender.pipeline.decision.horizons) - set(late.contender.pipeline.decision.horizons)
    assert late.against(early) == ""


def test_models_are_compared_at_the_champions_horizons(champion):
    other = trained(patients(200), samples={"horizons": [6, 24]})
    theirs, ours = (one.contender.predictions.drop(columns="model") for one in (champion, other))
    recast = SurvivalGates().recast(ours, ours, columns := theirs.filter(like="survival_").columns)
    assert (recast - theirs[columns]).abs().mean().max() < 0.015
    assert other.against(champion) == ""
    assert "samples.horizons: [12, 36]" in SurvivalGates().known(theirs, ours, 1)[1].finding


def test_a_worse_recipe_fails(champion):
    stunted = trained(patients(200), model="forest", model_options={"forest": {"n_estimators": 1}})
    assert "C-index" in stunted.against(champion)
    assert stunted.against(champion, tolerance=0.3) == ""
    assert champion.against(stunted) == ""


def test_a_gate_set_needs_events_and_the_right_order():
    rows = patients(260).assign(set=["gate"] * 60 + ["train"] * 200)
    champion, gate = trained(rows[:-10]), rows.index[:60]
    assert trained(rows).against(champion) == ""
    backwards = rows.copy()
    backwards.loc[gate, "months"] = rows["f00"][gate] + rows["f01"][gate]
    assert "worse than chance" in trained(backwards).against(champion)
    few = rows.assign(set=["gate"] * 8 + ["test"] * 52 + ["train"] * 200)
    assert "lack 10 patients with an event" in trained(few).against(champion)


def test_a_champion_of_classes_is_no_rival(champion, tmp_path):
    other = of_classes.trained(tmp_path, of_classes.patients(60))
    assert champion.against(other) == "version 1 predicts classes, and today's study is of survival."


def test_reversed_new_rows_have_too_few_early_events():
    # Half have died, so the number of events is as it should be, and the model can rank nobody.
    rows = patients(260, later=10, effect=0)
    rows["months"] = rows["months"].rank().round()
    rows["vital_status"] = (rows["months"] <= 130).map({True: "Dead", False: "Alive"})
    rows.loc[rows.index[::10], "vital_status"] = "Dead"
    champion, update = trained(rows[:200]), trained(reversed_events(rows, slice(200, None)))
    assert "Check the coding of their events" in update.against(champion)
