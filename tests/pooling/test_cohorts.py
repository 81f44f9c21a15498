import numpy as np
import pandas as pd
import pytest

import oncoflow
from oncoflow.config.study import Study
from oncoflow.pooling.reading import read_study

pytestmark = pytest.mark.filterwarnings("ignore::oncoflow.DataWarning")
GENES = [f"gene{number}" for number in range(150)]
LEVELS = np.random.default_rng(0).uniform(6, 12, len(GENES))


def laboratory(name, seed, *, size=60, cases=0.5, effect=1.2, counts=False):
    """A sheet and its values, with the laboratory's own shift and stretch of every gene."""
    rng = np.random.default_rng(seed)
    is_case = np.arange(size) < cases * size
    logs = rng.normal(size=(size, len(GENES))) + effect * np.outer(is_case, np.arange(len(GENES)) < 10)
    logs = logs * rng.uniform(0.4, 1, len(GENES)) + rng.normal(size=len(GENES))
    values = rng.poisson(2 ** (logs + LEVELS + rng.normal(0, 0.5, (size, 1)))) if counts else logs
    ids = [f"{name}{number}" for number in range(size)]
    sheet = pd.DataFrame({"sample": ids, "label": np.where(is_case, "cancer", "control")})
    return sheet, pd.DataFrame(values, ids, GENES)


def cohort(role, found, **options):
    return {"role": role, "samples": {"data": found[0]}, "layers": {"rna": {"data": found[1], **options}}}


def study(own, **cohorts):
    return {
        "samples": {"data": own[0], "id": "sample", "label": "label", "positive": "cancer"},
        "layers": {"rna": {"kind": "expression", "data": own[1]}},
        "cohorts": cohorts,
        "models": ["logistic"],
        "tuning": {"trials": 0},
    }


def fit(settings):
    return oncoflow.fit_study(settings, workers=1, progress=False)


def warnings_of(result):
    return list(result.audit["message"][result.audit["level"] == "warning"])


@pytest.fixture(scope="module")
def pooled():
    sheet, values = laboratory("b", 2, cases=0.25)
    flipped, array = laboratory("e", 5)
    return fit(
        study(
            laboratory("a", 1, counts=True),
            duke=cohort("training", (sheet, values.iloc[:, :-20]), scale="log"),
            kyoto=cohort("training", laboratory("c", 3, cases=0.75, counts=True)),
            oslo=cohort("validation", laboratory("d", 4), scale="log"),
            bern=cohort("validation", (flipped.assign(label=flipped["label"][::-1].to_numpy()), array)),
        )
    )


def test_counts_and_arrays_train_together_and_each_cohort_is_held_out_whole(pooled):
    folds = pooled.predictions.groupby("fold")["sample"].agg(lambda ids: {id_[0] for id_ in ids})
    assert sorted(map(sorted, folds)) == [["a"], ["b"], ["c"]]
    table = pooled.tables["tables/cohorts.csv"]
    assert table[table["role"] == "training"]["auc"].min() > 0.93


def test_the_model_reads_the_studys_own_scale_and_only_shared_features(pooled):
    sheet, values = laboratory("a", 1, counts=True)
    scores = pooled.model.predict({"rna": values.iloc[:, :-20]})
    assert (scores["predicted"] == scores["sample"].map(sheet.set_index("sample")["label"])).mean() > 0.9
    assert (scores["status"] == "ok").mean() > 0.9


def test_a_validation_cohort_is_judged_frozen_and_adapted_and_a_failure_is_a_warning(pooled, tmp_path):
    table = pooled.tables["tables/cohorts.csv"].set_index(["cohort", "model"])
    assert table.loc[("oslo", "frozen"), "sensitivity"] < 0.8 < table.loc[("oslo", "adapted"), "sensitivity"]
    (warning,) = warnings_of(pooled)
    assert "fails on cohort bern" in warning
    assert "On the validation cohort oslo" in pooled.verdict
    assert "Cohort by cohort" in pooled.write_report(tmp_path).read_text("utf-8")


def test_cohorts_that_differ_in_prevalence_make_neither_an_auc_nor_markers_of_noise():
    results = [
        fit(
            study(
                laboratory("a", seed, cases=0.15, effect=0, counts=True),
                duke=cohort("training", laboratory("b", seed + 1, cases=0.85, effect=0), scale="log"),
            )
        )
        for seed in range(0, 40, 10)
    ]
    assert abs(np.mean([result.leaderboard["auc"].iloc[0] for result in results]) - 0.5) < 0.1
    assert np.mean([(result.markers["q_value"] < 0.05).sum() for result in results]) < 1


def test_a_held_out_cohorts_labels_do_not_reach_its_scores():
    own, (sheet, values) = laboratory("a", 1, counts=True), laboratory("b", 2)
    third, scores = cohort("training", laboratory("c", 3, cases=0.3)), []
    for labels in (sheet["label"], np.where(np.arange(60) % 4, "control", "cancer")):
        result = fit(study(own, duke=cohort("training", (sheet.assign(label=labels), values)), kyoto=third))
        scores.append(result.predictions.set_index("sample").loc[values.index, "p_cancer"])
    pd.testing.assert_series_equal(*scores)


def test_ids_that_two_laboratories_use_are_told_apart_and_a_copied_sample_counts_once():
    own, (sheet, values) = laboratory("s", 1, counts=True), laboratory("s", 2, counts=True)
    renamed = {"s0": "copy"}
    values.loc["s0"] = own[1].loc["s7"]
    other = sheet.replace(renamed), values.rename(index=renamed)
    joined = read_study(Study.checked(study(own, duke=cohort("training", other)), where="study"))
    assert joined.design.cohorts.value_counts().to_dict() == {"own": 60, "duke": 59}
    assert "duke:s1" in joined.design.samples
    assert "in cohort own too" in joined.left_out["duke:copy"]


def test_a_cohort_of_controls_alone_can_validate():
    controls = cohort("validation", laboratory("b", 2, cases=0, counts=True))
    table = fit(study(laboratory("a", 1, counts=True), oslo=controls)).tables["tables/cohorts.csv"]
    assert table["auc"].isna().all()
    assert table["specificity"].notna().all()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            lambda sheet, values: (sheet, values.add_prefix("x")),
            "cohorts.duke: .* shares no feature",
        ),
        (lambda sheet, values: (sheet.replace("cancer", "tumour"), values), "cohorts.duke: .*'tumour'"),
        (lambda sheet, values: (sheet[::12], values), "Cohort 'duke' has 5 training samples"),
    ],
)
def test_a_cohort_that_cannot_be_joined_is_refused_by_name(change, message):
    settings = study(laboratory("a", 1, counts=True), duke=cohort("training", change(*laboratory("b", 2))))
    with pytest.raises(oncoflow.InputError, match=message):
        fit(settings)


def test_folds_cannot_be_made_to_divide_a_cohort():
    settings = study(laboratory("a", 1, counts=True), duke=cohort("training", laboratory("b", 2)))
    with pytest.raises(oncoflow.InputError, match="held out in turn"):
        fit(settings | {"evaluation": {"group_by": "patient"}})


def test_the_studys_filter_holds_where_a_cohort_has_its_values():
    def of(tissues, name, seed):
        sheet, values = laboratory(name, seed, counts=True)
        return sheet.assign(tissue=np.resize(tissues, len(sheet))), values

    settings = study(
        of(["serum", "urine"], "a", 1),
        duke=cohort("training", of(["serum", "bile"], "b", 2)),
        oslo=cohort("training", of(["plasma"], "c", 3)),
    )
    settings["samples"]["where"] = {"tissue": ["serum", "urine"]}
    joined = read_study(Study.checked(settings, where="study"))
    assert joined.design.cohorts.value_counts().to_dict() == {"own": 60, "duke": 30, "oslo": 60}
    assert any(notice.startswith("Cohort oslo: No sample's tissue") for notice in joined.notices)
