import numpy as np
import pandas as pd
import pytest

import oncoflow
from oncoflow.errors import InputError
from oncoflow.tracking.packaged import PackagedPipeline
from tests.clinical.cohorts import CLINIC, fit, simulated_sheet

pytestmark = pytest.mark.filterwarnings("ignore::oncoflow.notices.DataWarning")
SHEET = simulated_sheet()


@pytest.fixture(scope="module")
def result():
    return fit(SHEET)


def scores(result, table):
    return result.model.predict({"clinic": table}).set_index("sample")


def test_numbers_ranks_and_levels_are_features(result):
    levels = {f"smoking={level}" for level in ("never", "former", "current")}
    assert set(result.markers["marker"]) == {"age", "grade", *levels}
    assert result.markers.set_index("marker").loc[["age", "grade"], "effect"].gt(0).all()
    assert result.leaderboard["auc"][0] > 0.7


def test_every_form_of_the_sheet_scores_alike(result, tmp_path):
    SHEET.to_csv(tmp_path / "a.csv", index=False)
    shouted = SHEET.assign(smoking=SHEET["smoking"].str.upper()).rename(columns={"age": "Age"})
    shouted.to_csv(tmp_path / "b.csv", index=False, sep=";", decimal=",")
    SHEET.to_excel(tmp_path / "c.xlsx", index=False)
    values = oncoflow.read_layer(SHEET, **CLINIC)
    expected = scores(result, SHEET)["p_cancer"]
    assert list(expected.index) == list(SHEET["sample"])
    for form in [*tmp_path.iterdir(), SHEET.set_index("sample"), values]:
        pd.testing.assert_series_equal(scores(result, form)["p_cancer"], expected)
    result.model.save(tmp_path / "model.zip")
    served = PackagedPipeline(tmp_path / "model.zip").predict(values.add_prefix("clinic:"))
    np.testing.assert_allclose(served["p_cancer"].astype(float), expected)


def test_a_sample_alone_lacks_no_level(result):
    alone = scores(result, SHEET.iloc[[3]]).iloc[0]
    assert alone["p_cancer"] == pytest.approx(scores(result, SHEET).loc["s003", "p_cancer"])
    assert alone["status"] == "ok"


@pytest.mark.parametrize("change", [{"smoking": "pipe"}, {"grade": "4"}, {"age": "sixty"}])
def test_an_unseen_word_is_a_gap_and_never_ok(result, change):
    new, blank = (SHEET.iloc[[3]].assign(**cells) for cells in (change, dict.fromkeys(change)))
    found, expected = scores(result, new), scores(result, blank)
    np.testing.assert_array_equal(found["p_cancer"], expected["p_cancer"])
    assert "only 67%" in found["status"].item() or "has 67%" in found["status"].item()


def test_an_age_in_days_is_refused(result):
    assert "age is 21900" in scores(result, SHEET.iloc[[3]].assign(age=21900))["status"].item()


def test_a_level_that_looks_like_a_number_keeps_its_meaning():
    sheet = SHEET.assign(smoking=SHEET["smoking"].map({"never": "1", "former": "2", "current": "2b"}))
    result, numbers = fit(sheet), sheet[sheet["smoking"] != "2b"].astype({"smoking": float})
    found = scores(result, numbers)["p_cancer"]
    pd.testing.assert_series_equal(found, scores(result, sheet)["p_cancer"][found.index])


def test_codes_and_limits():
    sheet = SHEET.assign(smoking=np.arange(120) % 3, age=SHEET["age"].mask(SHEET["age"] > 75, ">75"))
    markers = fit(sheet, clinic={"categorical": "smoking"}).markers["marker"]
    assert set(markers) == {"age", "grade", "smoking=0", "smoking=1", "smoking=2"}


@pytest.mark.parametrize(
    ("cells", "clinic", "message"),
    [
        ({}, {"columns": ["grade", "smokng"]}, "no column 'smokng'.*smoking"),
        ({}, {"columns": ["grade", "Diagnosis"]}, "'Diagnosis' cannot be a clinical predictor"),
        ({}, {"columns": ["grade", "sample"]}, "'sample' cannot be a clinical predictor"),
        ({}, {"ordered": {"grade": ["low", "high"]}}, "'mid', which `ordered` does not list"),
        ({}, {"ordered": {"stage": ["I"]}}, "'stage' is not under `columns`"),
        ({"age": ["6o", *range(119)]}, {}, "'s000' has '6o' among numbers"),
        ({"smoking": pd.date_range("2020", periods=120)}, {}, "ids, dates or free text"),
        ({"smoking": None}, {}, "'smoking' is blank"),
    ],
)
def test_a_column_that_cannot_be_meant_is_refused(cells, clinic, message):
    with pytest.raises(InputError, match=message):
        fit(SHEET.assign(**cells), clinic=clinic)


def test_a_copy_of_the_label_is_left_out():
    sheet = SHEET.assign(smoking=SHEET["diagnosis"].map({"cancer": "sick", "control": "well"}))
    assert set(fit(sheet).markers["marker"]) == {"age", "grade"}
