"""What a reader sees: nothing clipped or tiny, every class and model, and each effect with its meaning."""

import re
import shutil
import subprocess
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_hex

from oncoflow.outcomes.classes.report import curves
from oncoflow.outcomes.classes.report.confusion import confusion_plots
from oncoflow.panels import Panel, new_figure
from oncoflow.report import training
from oncoflow.report.drawing import drawing, figure_svg
from oncoflow.report.markers import marker_panels
from oncoflow.report.page import Section, render
from oncoflow.report.ranking_plots import interval_plot
from oncoflow.report.subject import Subject
from tests.made_up import cohort_of
from tests.report.test_report import Page, results_of, retrained, texts_in, write

LONG = [
    f"{organ} carcinoma, {tissue}"
    for organ in (
        "Kidney renal clear cell",
        "Kidney renal papillary cell",
        "Kidney_chromophobe_(KICH)_renal_cell",
    )
    for tissue in ("primary tumour", "adjacent normal tissue")
]
_WIDE_SET = "promoter_methylation_and_isoforms"
needs_browser = pytest.mark.skipif(
    not (shutil.which("chromium") and shutil.which("pdftohtml")), reason="needs chromium and poppler-utils"
)


def study_of(classes, **strengths):
    cohort = cohort_of((30,) * len(classes), classes=classes)
    cohort = replace(cohort, held_out=cohort.design.samples[: 10 * len(classes)])
    return results_of(cohort, {(model, _WIDE_SET): value for model, value in strengths.items()})


@pytest.fixture(scope="module")
def binary():
    return Subject(study_of(LONG[4:], logistic=1, svm=3, psobag_plsda=2))


@pytest.fixture(scope="module", params=[LONG[4:], LONG], ids=["two classes", "six classes"])
def report(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    write(study_of(request.param, logistic=1, psobag_plsda=2), folder)
    return folder / "report.html"


def chromium(page, *options):
    quiet = ["--headless", "--no-sandbox", "--disable-background-networking", "--disable-component-update"]
    command = ["chromium", *quiet, f"--user-data-dir={page.parent / 'profile'}", *options, page.as_uri()]
    return subprocess.run(command, capture_output=True, text=True, check=True, timeout=300).stdout


_MEASURE = """<script>
const boxes = frame => frame.contentDocument.querySelectorAll(frame.width > 700 ? "html, .scroll" : "html");
const clipped = frame => [...boxes(frame)].filter(box => box.scrollWidth > box.clientWidth).length;
onload = () => document.body.textContent =
  [...document.querySelectorAll("iframe")].map(frame => `${frame.width}:${clipped(frame)}`).join(" ");
</script>"""


@pytest.mark.slow
@needs_browser
def test_nothing_is_clipped_on_a_screen_and_only_a_phone_scrolls_a_table(report):
    widths, frames = (1280, 1024, 768, 390), report.with_name("frames.html")
    frames.write_text(
        "".join(f'<iframe src="report.html" width="{width}"></iframe>' for width in widths) + _MEASURE
    )
    shown = chromium(frames, "--allow-file-access-from-files", "--dump-dom")
    assert re.findall(r"\d+:\d+", shown) == [f"{width}:0" for width in widths]


@pytest.mark.slow
@needs_browser
def test_an_a4_print_has_no_text_below_seven_points(report):
    chromium(report, "--no-pdf-header-footer", f"--print-to-pdf={report.with_suffix('.pdf')}")
    command = ["pdftohtml", "-xml", "-i", "-stdout", "-zoom", "3", report.with_suffix(".pdf")]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert round(int(re.search(r'<page [^>]*width="(\d+)"', printed)[1]) / 3) == 595
    assert min(map(int, re.findall(r'<fontspec [^>]*size="(\d+)"', printed))) / 3 >= 7
    assert "Brier" in printed


def test_a_table_wider_than_a_page_goes_on_below_with_its_row_names():
    table = pd.DataFrame([range(30)], index=["Samples"]).add_prefix("Carcinoma_")
    section = Section("x", "", [Panel("wide", "", "", table)])
    page = Page(render([section], study="", outline="", headlines=[], verdict=[], findings=[])[0])
    assert page.text.count("Samples") == [tag for tag, _ in page.tags].count("table") > 2
    assert re.findall(r"Carcinoma_(\d+)", page.text) == [str(number) for number in range(30)]


def test_a_model_has_one_colour(binary):
    with drawing():
        plots = [*curves.discrimination_plots(binary), *curves.calibration_plots(binary)]
        lines = [
            line for plot in [*plots, curves.decision_plot(binary)] for line in plot.content.axes[0].lines
        ]
        dots = interval_plot(binary).content.axes[0].collections[1].get_facecolors()
        search = next(training.tuning_panels(binary)).content.axes[0].lines[-1]
    colours = {model: to_hex(dot) for (model, _), dot in zip(binary.board.index, dots, strict=True)}
    drawn = {(line.get_label().partition(":")[0], to_hex(line.get_color())) for line in lines}
    assert {pair for pair in drawn if pair[0] in colours} == set(colours.items())
    assert len(set(colours.values())) == 3
    assert to_hex(search.get_color()) == colours["logistic"]


def test_every_model_has_its_own_confusion_matrix(binary):
    with drawing():
        plots = {plot.title: plot.content.axes[0] for plot in confusion_plots(binary)}
    assert "Confusion matrix: svm, test split" in plots
    for model, rows in binary.training.predictions.query("fold != 'test'").groupby("model"):
        counts = pd.crosstab(rows["label"], rows["predicted"]).loc[binary.classes, binary.classes] / 2
        shown = {
            text.get_position(): float(text.get_text()) for text in plots[f"Confusion matrix: {model}"].texts
        }
        assert shown == {(called, true): count for (true, called), count in np.ndenumerate(counts)}


def test_the_test_split_has_its_own_calibration(binary):
    rows = binary.training.predictions
    wrong = rows.copy()
    wrong.loc[rows["fold"] == "test", [f"p_{name}" for name in binary.classes]] = [0.01, 0.99]
    subject = Subject(retrained(binary.evaluated, predictions=wrong))
    with drawing():
        usual, validated, tested = next(curves.calibration_plots(binary)), *curves.calibration_plots(subject)
    error = 0.99 - (rows.query("fold == 'test'")["label"] == binary.classes[1]).mean()
    assert f"svm: {error:.3f}" in texts_in(figure_svg(tested.content))
    assert figure_svg(validated.content) == figure_svg(usual.content)


def test_leading_markers_cover_every_class_and_say_which_way_they_go():
    cohort = cohort_of((30,) * 3, classes=("KIRC", "KIRP", "KICH"))
    values, labels = cohort.layers["assay"].values, cohort.design.labels
    values.loc[labels == "KIRC", "f10":"f49"] += 9
    values.loc[labels == "KICH", "f55"] -= 3
    with drawing():
        table = next(marker_panels(Subject(results_of(cohort, {("logistic", "a"): 1})))).content
    assert {direction.split()[-1] for direction in table["Direction"]} == {"KIRC", "KIRP", "KICH"}
    marker = table.set_index("Marker").loc["f55"]
    difference = values["f55"][labels == "KICH"].mean() - values["f55"][labels != "KICH"].mean()
    assert marker["Direction"] == "lower in KICH"
    assert marker["Effect (difference in the table's units)"] == f"{difference:+.3g}"


def test_a_class_that_cannot_be_evaluated_leaves_the_others_their_colours(tmp_path):
    results = results_of(cohort_of((30,) * 3, classes=("a", "b", "c")), {("logistic", "a"): 1})
    rows = results.training.predictions.assign(fold=lambda rows: rows["fold"].mask(rows["label"] == "a", "0"))
    results = retrained(results, predictions=rows.assign(batch=rows["fold"]))
    assert " nan" not in write(results, tmp_path).text
    subject = Subject(results)
    precision = (tmp_path / "figures/curves_precision_recall.svg").read_text()
    areas = [float(text[3:]) for text in texts_in(precision) if text[1:2] == ":"]
    assert len(areas) == 2
    assert np.mean(areas) == pytest.approx(subject.board["average_precision"].iloc[0], abs=1e-3)
    assert "#0072b2" not in precision


def test_a_figure_is_saved_compactly_with_its_text_untouched():
    label = ' x="1.23456" d="7.891011" <g id="text_1">'
    with drawing():
        figure = new_figure()
        figure.add_subplot(xlabel=label).plot([0, 1 / 3, 1])
    svg = figure_svg(figure)
    assert label in texts_in(svg)
    paths = [path.get("d") for path in ElementTree.fromstring(svg).findall(".//{*}path")]
    assert paths
    assert not re.search(r"\.\d{3}|\n", "".join(paths))
