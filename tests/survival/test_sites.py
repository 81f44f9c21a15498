"""A model of survival in other laboratories: validating, adapting, and several cohorts in one study."""

import numpy as np
import pandas as pd
import pytest

from oncoflow import InputError
from oncoflow.config.samples import Samples
from oncoflow.notices import collect_notices
from oncoflow.outcomes.survival.simulate import simulated_cohort
from oncoflow.report.validation import validation_page, validation_verdict
from oncoflow.scoring.labelled import read_labelled
from oncoflow.scoring.sites import adapt
from oncoflow.scoring.validation import validate
from tests.survival.cohorts import fitted, table

pytestmark = pytest.mark.filterwarnings("ignore::oncoflow.DataWarning")
SHEET, VALUES = simulated_cohort(0, patients=1000, genes=80)
HOME, AWAY = SHEET.index[:300], SHEET.index[300:]
SHIFT = np.random.default_rng(1).normal(0.7, 0.7, VALUES.shape[1])


@pytest.fixture(scope="module")
def model():
    return fitted(SHEET.loc[HOME], table(VALUES.loc[HOME])).model


@pytest.fixture
def read(model, tmp_path):
    def design_and_layers(sheet, values=VALUES, **more):
        sheet.to_csv(path := tmp_path / "site.csv")
        study = {"path": "home.csv", "id": "sample", "time": "months", "event": "vital_status"} | more
        return read_labelled(
            model, Samples.checked(study, where="test"), path, {"x": values.loc[sheet.index]}
        )

    return design_and_layers


@pytest.fixture
def judge(model, read):
    def judged(sheet, values=VALUES, model=model, **more):
        design, layers = read(sheet, values, **more)
        return validate(model, layers, design)

    return judged


def ended_at(sheet, months):
    alive = sheet["vital_status"].mask(sheet["months"] > months, "Alive")
    return sheet.assign(months=sheet["months"].clip(upper=months), vital_status=alive)


def risks(model, values):
    return model.predict({"x": values})["risk"].to_numpy()


def page_of(validation):
    return validation_page(validation, {"c_index": 0.68}, title="t", outline="o", notices=[])


def test_validation_gives_the_share_of_concordant_pairs_and_the_models_horizons(judge):
    found = judge(SHEET.loc[AWAY])
    time, event, risk = found.predictions[["time", "event", "risk"]].to_numpy().T
    later = (time[:, None] < time) | ((time[:, None] == time) & (event == 0))
    assert found.metrics["c_index"] == pytest.approx(
        (risk[:, None] > risk)[later & (event[:, None] == 1)].mean()
    )
    assert found.metrics["c_index_low"] > 0.6
    assert all(abs(found.metrics[f"calibration[{months}]"]) < 0.06 for months in (12, 36, 60))
    assert {"curves_kaplan_meier", "curves_calibration"} <= page_of(found)[1].keys()


def test_the_studys_coding_of_events_holds_for_the_other_sheet(judge):
    sheet = SHEET.loc[AWAY]
    coded = sheet.assign(vital_status=sheet["vital_status"].map({"Alive": 1, "Dead": 2}))
    assert judge(coded, positive="2").metrics["c_index"] == judge(sheet).metrics["c_index"]


@pytest.mark.parametrize("factor", [30.4, 1 / 12])
def test_times_in_another_unit_are_refused(judge, factor):
    with pytest.raises(InputError, match="another unit"):
        judge(SHEET.loc[AWAY].assign(months=lambda sheet: sheet["months"] * factor))


def test_weeks_for_months_are_doubted(judge):
    with collect_notices() as notices:
        judge(SHEET.loc[AWAY].assign(months=lambda sheet: sheet["months"] * 4.35))
    assert "another unit" in " ".join(notices)


@pytest.mark.parametrize(("months", "judged"), [(30, [12]), (8, [])])
def test_a_short_study_has_no_figures_beyond_its_follow_up(judge, months, judged):
    found = judge(ended_at(SHEET.loc[AWAY], months))
    given = {name for name, value in found.metrics.items() if np.isfinite(value)}
    for metric in ("brier", "time_auc", "calibration"):
        assert [horizon for horizon in (12, 36, 60) if f"{metric}[{horizon}]" in given] == judged
    assert given & {"c_index", "uno_c", "brier", "time_auc"} == {"c_index"}
    assert "36 and 60" in page_of(found)[0]


@pytest.mark.parametrize("step", [1, 2])
def test_samples_without_a_call_earn_no_credit(judge, step):
    values = VALUES.copy()
    values.iloc[::step] *= 1000
    found = judge(SHEET.loc[AWAY], values)
    assert found.metrics["not_called"] == len(AWAY) / step
    assert 0.5 <= found.metrics["c_index"] < judge(SHEET.loc[AWAY]).metrics["c_index"] - 0.03
    assert np.isnan(found.metrics["brier"]) == (step == 1)
    assert "average risk" in page_of(found)[0]


def test_a_cohort_in_one_risk_group_is_reported(judge, model):
    found = judge(SHEET.loc[AWAY[risks(model, VALUES.loc[AWAY]) > 0.3]])
    assert "cannot be compared" in page_of(found)[0]


def test_adapting_undoes_a_laboratorys_shift(model):
    true, theirs = risks(model, VALUES.loc[AWAY]), VALUES.loc[AWAY] + SHIFT
    assert np.nanmean(np.abs(risks(model, theirs) - true)) > 0.25
    assert np.abs(risks(model.adapt({"x": theirs}), theirs) - true).mean() < 0.12


def test_adapting_changes_nothing_where_nothing_shifted(model):
    values = VALUES.loc[AWAY[:60]]
    np.testing.assert_array_equal(risks(model.adapt({"x": values}), values), risks(model, values))


def test_one_wild_value_is_no_shift_of_the_laboratory(model):
    values = VALUES.loc[AWAY[:60]].copy()
    values.iloc[0, -1] += 150 * VALUES.iloc[:, -1].std()
    np.testing.assert_array_equal(risks(model.adapt({"x": values}), values)[1:], risks(model, values)[1:])


@pytest.mark.parametrize("shift", [0, 0.3])
def test_sicker_patients_stay_sicker(model, shift):
    values = VALUES.loc[AWAY][VALUES.loc[AWAY].iloc[:, :30].mean(axis=1).rank(pct=True) > 0.4]
    theirs = values + shift * (SHIFT - SHIFT.mean())
    true = risks(model, values).mean()
    assert true > 0.25
    assert risks(model.adapt({"x": theirs}), theirs).mean() > 0.6 * true


def test_follow_up_fits_the_baseline_and_is_never_judged_again(model, read, judge):
    treated = SHEET.loc[AWAY].assign(months=lambda sheet: sheet["months"] * 1.9)
    design, layers = read(treated[:250])
    local = adapt(model, layers, labels=design.labels.astype(object), targets=design.targets)
    before, after = judge(treated[250:]), judge(treated, model=local)
    assert after.metrics["samples"] == before.metrics["samples"]
    assert before.metrics["calibration[60]"] < -0.12
    assert "is off" in " ".join(validation_verdict(before, {}))
    assert abs(after.metrics["calibration[60]"]) < 0.05


def test_what_cannot_fit_a_baseline_is_refused(model, read):
    design, _ = read(SHEET.loc[AWAY[:12]])
    for known, message in [
        ({"prevalence": 0.3}, "no prevalence"),
        ({"labels": pd.Series(1, AWAY)}, "predicts no label"),
        ({"labels": design.labels.astype(object), "targets": design.targets}, "needs 10 events"),
    ]:
        with pytest.raises(InputError, match=message):
            adapt(model, {"x": VALUES.loc[AWAY]}, **known)


def cohort(role, sheet, shift=0):
    return {
        "role": role,
        "samples": {"data": sheet},
        "layers": {"x": {"data": VALUES.loc[sheet.index] + shift}},
    }


def test_cohorts_train_together_and_validate(tmp_path):
    cohorts = {
        "duke": cohort("training", ended_at(SHEET[300:450], 20), SHIFT),
        "kyoto": cohort("training", SHEET[450:600], -SHIFT),
        "oslo": cohort("validation", ended_at(SHEET[600:], 40), SHIFT),
    }
    result = fitted(SHEET[:150], table(VALUES[:150]), cohorts=cohorts)
    rows = result.tables["tables/cohorts.csv"].set_index(["cohort", "model"])
    assert len(rows) == 5
    assert rows["c_index"].min() > 0.6
    errors = rows.loc["oslo", "calibration[36]"].abs()
    assert errors["adapted"] < errors["frozen"]
    assert rows.loc["oslo", "calibration[60]"].isna().all()
    result.write_report(tmp_path / "report.html")
    assert "Cohort by cohort" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize("role", ["training", "validation"])
def test_a_cohort_in_days_is_refused(role):
    days = cohort(role, SHEET[300:450].assign(months=lambda sheet: sheet["months"] * 30.4))
    with pytest.raises(InputError, match=r"cohorts\.duke: .*another unit"):
        fitted(SHEET[:150], table(VALUES[:150]), cohorts={"duke": days})
