import numpy as np
import pandas as pd
import pytest

from oncoflow.outcomes.classes.report.benefit import benefit_at
from oncoflow.outcomes.classes.report.curves import net_benefit
from oncoflow.report import rendered
from oncoflow.report.added_value import added_value_sentences, comparison
from oncoflow.report.subject import Subject
from oncoflow.tracking.packaged import layers_of
from tests.clinical.cohorts import fit, simulated_sheet

pytestmark = pytest.mark.filterwarnings("ignore::oncoflow.notices.DataWarning")
SHEET = simulated_sheet()


def omics(effect, seed=1, **keys):
    values = np.random.default_rng(seed).normal(size=(len(SHEET), 60))
    values[:, :6] += effect * (SHEET[["diagnosis"]] == "cancer").to_numpy()
    table = pd.DataFrame(values, SHEET["sample"], [f"GENE{number}" for number in range(60)])
    return {"serum": {"kind": "table", "data": table} | keys}


def said(result):
    return " ".join(added_value_sentences(Subject(result._evaluated)))


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    path = tmp_path_factory.mktemp("sets") / "sets.gmt"
    sets = {"<b>planted": range(7), "other": range(20, 30), "unmeasured": range(100, 130)}
    lines = ["\t".join([name, "", *(f"Gene{number}" for number in own)]) for name, own in sets.items()]
    path.write_text("\n".join(lines))
    return fit(SHEET, omics(1.2, sets=path), evaluation={"learning_curve": True})


def test_real_signal_adds_value_and_net_benefit(result):
    assert "Adding serum improves on the clinical model" in said(result)
    assert "net benefit changes by +0." in said(result)
    after = Subject(result._evaluated).validated["logistic", "all"]
    curve = net_benefit(after.labels == 1, after.probabilities[..., 1])
    assert benefit_at(after, 1, 0.2).value == pytest.approx(curve[19])


def test_noise_adds_nothing_and_costs_nothing():
    results = [fit(SHEET, omics(0, seed)) for seed in range(4)]
    assert all("is not shown to improve" in said(result) for result in results)
    gains = [comparison(Subject(result._evaluated)).gain("auc").difference for result in results]
    assert abs(np.mean(gains)) < 0.02


def test_a_study_without_the_clinical_model_alone_says_so():
    assert "was not tested" in said(fit(SHEET, omics(0), feature_sets={"both": ["clinic", "serum"]}))


def test_a_table_is_not_taken_for_a_clinical_model():
    table = {
        "kind": "table",
        "data": SHEET.set_index("sample")[["age"]].assign(psa=SHEET["folder"].to_numpy() % 7.3),
    }
    assert "Claim no gain over a clinical model" in said(fit(SHEET, omics(1) | {"clinic": table}))


def test_the_planted_set_is_found(result):
    table = result._evaluated.tables()["tables/serum_enrichment.csv"].set_index("set")
    assert (table["q_value"] < 0.05).to_dict() == {"<b>planted": True, "other": False}


def test_the_learning_curve_scores_the_same_samples_from_fewer_patients(result):
    curve = result._evaluated.training.learning_curve.groupby("patients")["sample"]
    assert list(curve.groups) == pytest.approx([29, 43, 67, 96], abs=1)
    assert all(set(samples) == set(SHEET["sample"]) for _, samples in curve)


def test_the_report_has_what_a_paper_needs(result):
    page, figures = rendered(result._evaluated)
    for text in (
        "Adding serum",
        "Twice the patients, 240",
        "to validate",
        "&lt;b&gt;planted",
        "Dunnett",
    ):
        assert text in page
    assert "could not be drawn" not in page
    assert len(figures["markers_by_class_serum_features"]) < 15_000


def test_a_request_may_spell_its_levels_or_leave_a_gap(result):
    model, rows = result.models["logistic", "clinic"], SHEET.head(3).assign(age=[50, None, "61"])
    request = rows.set_index("sample").add_prefix("clinic:")
    served, direct = model.predict(layers_of(request, model)), model.predict({"clinic": rows})
    pd.testing.assert_frame_equal(served, direct)
    assert served["p_cancer"].notna().all()
    assert (served["status"] == "ok").tolist() == [True, False, True]
