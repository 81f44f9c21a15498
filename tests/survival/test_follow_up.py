import numpy as np
import pandas as pd
import pytest

from oncoflow.errors import InputError
from oncoflow.ingest.headings import heads_follow_up
from oncoflow.outcomes.survival.simulate import simulated_cohort
from tests.survival.cohorts import cohort_of, fitted, table

SHEET, VALUES = simulated_cohort(0, patients=60, genes=30)
DIED = SHEET["vital_status"] == "Dead"


def coded(event, censored):
    return SHEET.assign(vital_status=np.where(DIED, event, censored))


def assert_read_rightly(cohort):
    assert cohort.design.targets["event"].tolist() == DIED.tolist()
    assert cohort.design.targets["time"].tolist() == SHEET["months"].tolist()


@pytest.mark.parametrize(
    "words",
    [
        (1, 0),
        (1.0, 0.0),
        (True, False),
        ("DEAD", "alive"),
        ("1:DECEASED", "0:LIVING"),
        ("1:DEAD WITH TUMOR", "0:ALIVE OR DEAD TUMOR FREE"),
        ("Recurred/Progressed", "DiseaseFree"),
    ],
)
def test_usual_codings(words):
    assert_read_rightly(cohort_of(coded(*words), VALUES))


@pytest.mark.parametrize(
    ("heading", "event", "censored"),
    [("status", 2, 1), ("status", 1, 2), ("censored", 0, 1), ("alive", 0, 1)],
)
def test_a_coding_that_could_mean_either_is_asked_about(heading, event, censored):
    sheet = coded(event, censored).rename(columns={"vital_status": heading})
    with pytest.raises(InputError, match=r"Set samples\.positive"):
        cohort_of(sheet, VALUES, event=heading)
    assert_read_rightly(cohort_of(sheet, VALUES, event=heading, positive=str(event)))


def test_a_third_status_must_be_mapped():
    sheet = coded("Dead", np.where(np.arange(60) % 2, "Alive", "Dead of other causes"))
    with pytest.raises(InputError, match=r"samples\.relabel"):
        cohort_of(sheet, VALUES)
    assert_read_rightly(cohort_of(sheet, VALUES, relabel={"Dead of other causes": "censored"}))


GDC = SHEET.assign(
    days_to_death=SHEET["months"].where(DIED, "'--"),
    days_to_last_follow_up=SHEET["months"].mask(DIED, SHEET["months"] / 2),
)


@pytest.mark.parametrize("event", ["vital_status", None])
@pytest.mark.parametrize("step", [1, -1])
def test_the_two_columns_of_the_gdc(event, step):
    assert_read_rightly(
        cohort_of(GDC, VALUES, time=["days_to_death", "days_to_last_follow_up"][::step], event=event)
    )


def test_days_to_death_alone_would_lose_the_living():
    with pytest.raises(InputError, match="without an event have no time"):
        cohort_of(GDC, VALUES, time="days_to_death")


@pytest.mark.parametrize("cell", [-3, "2020-01-05", "inf"])
def test_a_wrong_time_names_its_sample(cell):
    with pytest.raises(InputError, match="'P0007' has"):
        cohort_of(
            SHEET.assign(months=SHEET["months"].astype(object).mask(SHEET.index == "P0007", cell)), VALUES
        )


def test_unknown_follow_up_leaves_a_sample_out():
    sheet = SHEET.copy()
    sheet.loc["P0001", "months"], sheet.loc["P0002", "vital_status"] = np.nan, "Not Reported"
    assert list(cohort_of(sheet, VALUES).left_out) == ["P0001", "P0002"]


@pytest.mark.parametrize(
    ("sheet", "samples", "message"),
    [
        (coded("Alive", "Alive"), {}, "no sample has an event"),
        (SHEET.assign(vital_status=[1] * 6 + [0] * 54), {}, "6 training patients had an event"),
        (SHEET, {"horizons": [1825]}, "The horizon 1825"),
        (SHEET.assign(patient=np.arange(60) // 2), {"patient": "patient"}, "differ in time or event"),
        (SHEET, {"label": "stage"}, "not both"),
        (SHEET, {"event": None}, "needs both time and event"),
    ],
)
def test_what_cannot_be_studied(sheet, samples, message):
    with pytest.raises(InputError, match=message):
        fitted(sheet, table(VALUES), samples)


def test_follow_up_never_becomes_a_feature():
    noise = np.random.default_rng(0).normal(size=(60, 5))
    leaks = pd.DataFrame(noise, SHEET.index, ["OS.time", "PFI", "DFS_MONTHS", "days_to_death", "OS9"])
    values = VALUES.join(leaks).assign(months=SHEET["months"], v1=SHEET["months"] * 30, v2=DIED * 1)
    assert set(cohort_of(SHEET, values).layers["x"].values) == {*VALUES, "OS9"}


@pytest.mark.parametrize("heading", ["DSS1", "cell death score", "age", "time", "ER status", "FOS", "5-FU"])
def test_measurements_are_no_follow_up(heading):
    assert not heads_follow_up(heading)


def test_a_gene_that_is_named_like_an_endpoint_stays():
    assert "EFS" in cohort_of(SHEET, VALUES.rename(columns={"GENE000": "EFS"})).layers["x"].values
