import json
from base64 import b64decode
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from html.parser import HTMLParser
from itertools import product
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

from oncoflow.assays import assay_of
from oncoflow.audit.findings import Finding
from oncoflow.config.study import Study
from oncoflow.engine.evaluation import EvaluatedStudy
from oncoflow.engine.markers import FoldMarkers
from oncoflow.engine.training import Training
from oncoflow.outcomes.classes.decision import ClassDecision
from oncoflow.outcomes.classes.report.curves import net_benefit
from oncoflow.outcomes.classes.report.roc import class_curves
from oncoflow.outcomes.classes.report.theses import thesis_tables
from oncoflow.panels import Panel, new_figure
from oncoflow.report import rendered, sections
from oncoflow.report.drawing import drawing, figure_svg, short_names
from oncoflow.report.page import Section, render
from oncoflow.report.subject import Subject
from oncoflow.report.verdict import verdict
from oncoflow.scoring.pipeline import FittedLayer, FittedPipeline, FittedView
from oncoflow.statistics.held_out import Candidate
from tests.made_up import cohort_of, predictions_of

AWKWARD = ("$x$ and $\\bad{$", "<script>alert(1)</script>", "=1+1", "_肝癌")


def results_of(cohort, strengths, **changes):
    study = Study.model_validate(
        {
            "samples": {"path": "samples.tsv", "id": "id", "label": "label"},
            "layers": {"assay": {"kind": "table", "path": "assay.tsv"}},
            "models": [model for model, _ in strengths],
            "feature_sets": {name: "assay" for _, name in strengths},
        }
    )
    featurizer = assay_of("table").featurizer(study.layers["assay"], ["features"], 0)
    featurizer.fit(cohort.layers["assay"].values, cohort.design)
    decision = ClassDecision(cohort.design.classes, ("assay",))
    decision.threshold_ = 0.4321
    pipeline = FittedPipeline(
        {"assay": FittedLayer(featurizer)}, [FittedView("assay", "features", None)], decision
    )
    trials = [
        {
            "model": "logistic",
            "view": "assay.features",
            "repeat": 0,
            "fold": fold,
            "trial": trial,
            "state": state,
        }
        | {"loss": loss, "parameters": json.dumps({"C": 10.0**-trial})}
        for fold in ("0", "final")
        for trial, (state, loss) in enumerate([("complete", 0.6), ("complete", 0.5), ("pruned", 0.4)])
    ]
    training = Training(
        predictions_of(cohort, strengths, repeats=2), pd.DataFrame(trials), {}, {}, [], pd.DataFrame()
    )
    return EvaluatedStudy(
        name="made-up",
        study=study,
        seed=0,
        cohort=cohort,
        fold_markers={"assay": [FoldMarkers.of(featurizer)._replace(fallback=["features"])] * 2},
        training=replace(training, **changes),
        pipelines={Candidate(*key): pipeline for key in product(study.models, study.feature_sets)},
        provenance={"seed": "0"},
    )


def retrained(results, **changes):
    return replace(results, training=replace(results.training, **changes))


def write(results, folder, findings=None):
    if findings is not None:
        vars(results)["findings"] = findings
    page, figures = rendered(results)
    (folder / "figures").mkdir(parents=True, exist_ok=True)
    for name, text in {
        "report.html": page,
        **{f"figures/{stem}.svg": svg for stem, svg in figures.items()},
    }.items():
        (folder / name).write_bytes(text.encode())
    return Page(page)


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.text += data

    def values(self, attribute):
        return [attributes[attribute] for _, attributes in self.tags if attribute in attributes]


def texts_in(svg):
    return [text.text for text in ElementTree.fromstring(svg).findall(".//{*}text")]


@pytest.fixture(scope="module")
def usual(tmp_path_factory):
    cohort = cohort_of()
    cohort = replace(cohort, held_out=cohort.design.samples[:20])
    strengths = {("logistic", "a"): 0.5, ("svm", "a"): 3, ("logistic", "b"): 0, ("svm", "b"): 0}
    results, folder = (
        results_of(cohort, strengths, permuted_scores=[0.55] * 19),
        tmp_path_factory.mktemp("usual"),
    )
    return results, folder, write(results, folder, [Finding("batch", "warning", "Plates differ.")])


def test_the_report_has_every_part_in_order(usual):
    *_, page = usual
    parts = [
        *(
            "not for clinical decisions",
            "The best model is svm on a",
            "permutation p = 0.050",
            "Plates differ.",
        ),
        *("Out-of-fold, best AUC first", "ROC curves by model", "ROC curves on the test split"),
        *(
            "Precision and recall",
            "Calibration",
            "Calibration on the test split",
            "Decision curves",
            "Confusion matrix",
            "Performance by batch",
        ),
        *(
            "Principal components",
            "Tuning history",
            "C = 0.1",
            "Leading markers",
            "In 2 of 10 folds",
            "0.432.",
        ),
        *("What produced this report", "TRIPOD+AI", "DOME"),
    ]
    rest = page.text
    for part in parts:
        assert part in rest
        rest = rest.partition(part)[2]
    assert "could not be drawn" not in page.text


def test_the_page_is_small_needs_nothing_else_and_its_figures_are_saved(usual):
    _, folder, page = usual
    assert (folder / "report.html").stat().st_size < 1e6
    assert {link.removeprefix("#") for link in page.values("href")} == set(page.values("id"))
    embedded = {b64decode(source.removeprefix("data:image/svg+xml;base64,")) for source in page.values("src")}
    assert embedded == {path.read_bytes() for path in (folder / "figures").iterdir()}


def test_reports_written_from_threads_have_the_same_bytes(usual, tmp_path):
    results, folder, _ = usual
    findings = [Finding("batch", "warning", "Plates differ.")]
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda name: write(results, tmp_path / name, findings), ["one", "two"]))

    def files(root):
        return {path.relative_to(root): path.read_bytes() for path in root.rglob("*.*")}

    assert files(tmp_path / "one") == files(tmp_path / "two") == files(folder)


def test_users_text_stays_text(tmp_path):
    cohort = cohort_of((20,) * 4, classes=AWKWARD)
    cohort = replace(
        cohort, batches=cohort.batches + "<img src=x>\x01", left_out=dict.fromkeys(AWKWARD, "<b>why")
    )
    cohort.layers["assay"].values.columns = "<script>$" + cohort.layers["assay"].values.columns + "$"
    page = write(results_of(cohort, {("logistic", "a"): 1}), tmp_path)
    assert "script" not in dict(page.tags)
    assert "x" not in page.values("src")
    assert "could not be drawn" not in page.text
    assert all(name in page.text for name in AWKWARD)
    figures = {path.stem: texts_in(path.read_bytes()) for path in (tmp_path / "figures").iterdir()}
    assert all(any(text.startswith(name) for text in figures["curves_roc_classes"]) for name in AWKWARD)


def test_a_test_split_of_one_class_and_an_untuned_study_are_reported(tmp_path):
    cohort = cohort_of((12, 8))
    design = replace(cohort.design, covariates=cohort.design.covariates[[]])
    cohort = replace(
        cohort, design=design, batches=None, held_out=design.samples[design.labels == "healthy"][:2]
    )
    results = results_of(cohort, {("logistic", "a"): 9, ("svm", "a"): 0})
    page = write(retrained(results, trials=results.training.trials[:0]), tmp_path)
    assert "No parameter was tuned." in page.text
    assert " nan" not in page.text


@pytest.mark.parametrize(
    ("logistic", "svm", "words"),
    [
        (0.5, 3, "the logistic baseline is beaten by svm"),
        (3, 0.5, "No model beats the logistic baseline, which itself ranks first"),
        (1.5, 1.8, "No model beats the logistic baseline by more than chance"),
        (0, 0, "does not show that the classes can be told apart"),
    ],
)
def test_the_verdict_says_in_words_what_was_found(logistic, svm, words):
    results = results_of(cohort_of(), {("logistic", "a"): logistic, ("svm", "a"): svm})
    assert words in " ".join(verdict(Subject(results)))


def test_the_theses_tables_appear_with_their_rows_and_the_right_signs():
    models = {"logistic": 1, "cnn": 2, "cnn_tree": 0.3, "ct": 0, "bag_ct": 2, "psobag_ct": 0.5, "ensemble": 1}
    strengths = {
        (model, name): value + gain for name, gain in (("z", 0), ("a", 1)) for model, value in models.items()
    }
    task = {"task": "b against a", "model": "cnn", "feature_set": "a", "samples": 9}
    tasks = pd.DataFrame([task | {"auc": 0.9, "accuracy": 0.8, "balanced_accuracy": 0.7}])
    subject = Subject(results_of(cohort_of(), strengths, subtasks=tasks))
    tables = {panel.name: panel.content for panel in thesis_tables(subject)}
    summed = subject.board["auc"].drop("ensemble", level="model").groupby("feature_set").sum()
    assert tables["summed_auc"].loc["a", "Gain over z"] == f"{summed['a'] / summed['z'] - 1:+.1%}"
    assert tables["summed_auc"].loc["a", "Adjusted p"] == "< 0.001"
    assert set(tables["flat_tree"]["Tree less flat"].str[0]) == {"-"}
    assert list(tables["bagging"]["AUC over the row above"].dropna().str[0]) == ["+", "-", "+", "-"]
    assert tables["binary_accuracy"].iloc[0, 0] == "0.800"
    assert not list(thesis_tables(Subject(results_of(cohort_of(), {("logistic", "a"): 1}))))


def test_an_assay_that_fails_to_draw_is_named_and_the_report_goes_on(usual, monkeypatch, caplog):
    broken = replace(assay_of("table"), panels=lambda *_: [][0])
    monkeypatch.setattr(sections, "assay_of", lambda _: broken)
    with drawing():
        made = {section.anchor: section for section in sections.all_sections(Subject(usual[0]))}
    assert "IndexError" in made["layer-assay"].paragraphs[0]
    assert "IndexError" in caplog.text
    assert made["methods"].paragraphs


def test_panel_names_become_distinct_plain_file_names():
    panels = [Panel(name, "", "", new_figure()) for name in ("../../up", "UP")]
    _, figures = render(
        [Section("x", "", panels)], study="", outline="", headlines=[], verdict=[], findings=[]
    )
    assert list(figures) == ["x_up", "x_up_1"]


def test_the_roc_figure_shows_the_out_of_fold_auc(usual):
    results = usual[0]
    figure, expected = (
        class_curves(results.leaderboard.own["logistic", "a"]),
        Subject(results).board["auc"]["logistic", "a"],
    )
    rates, heights = figure.axes[0].lines[-1].get_data()
    assert np.trapezoid(heights, rates) == pytest.approx(expected, abs=0.005)
    assert f"cancer: {expected:.3f}" in texts_in(figure_svg(figure))


def test_a_logarithmic_axis_has_plain_labels():
    with drawing():
        figure = new_figure()
        figure.subplots().semilogy([1, 1000])
    assert "100" in texts_in(figure_svg(figure))


def test_net_benefit_weighs_false_positives_by_the_odds():
    benefit = net_benefit(np.array([True, True, False, False]), np.array([[0.9, 0.1, 0.3, 0.1]]))
    assert benefit[[19, 49, 94]] == pytest.approx([(1 - 0.2 / 0.8) / 4, 1 / 4, 0])


@pytest.mark.parametrize(
    ("first", "words"), [("s0050", "On all 100 of its own"), ("s0098", "too few samples")]
)
def test_a_report_with_missing_layers_says_which_samples_its_figures_rest_on(first, words, tmp_path):
    results = results_of(cohort_of(), {("logistic", "wide"): 3, ("logistic", "narrow"): -1})
    rows = results.training.predictions.query("feature_set == 'wide' or sample >= @first")
    assert words in write(retrained(results, predictions=rows), tmp_path).text


def test_shortened_names_stay_distinct():
    kidney = ["Kidney renal clear cell carcinoma", "Kidney renal papillary cell carcinoma"]
    assert short_names(kidney, 20) == ["Kidney renal c…ell carcinoma", "Kidney renal p…ell carcinoma"]
    assert len(set(short_names([f"{'x' * 40}{digit}{'x' * 40}" for digit in "12"], 20))) == 2
