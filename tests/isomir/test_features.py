import io

import numpy as np
import pandas as pd
import pytest

from oncoflow import storage
from oncoflow.assays.contract import LayerFindings
from oncoflow.assays.isomir.assay import ASSAY
from oncoflow.assays.isomir.features import IsomirFeatures
from oncoflow.assays.isomir.isoform_types import TEN_TYPES, isoform_table
from oncoflow.assays.isomir.options import Options
from oncoflow.cohort import Design, Layer

VIEWS = Options(kind="isomir", path="x").views()


@pytest.fixture(scope="module")
def cohort():
    """Ten types of 30 miRNAs. Cases have more of m03, and a greater share of m07's 3p_add."""
    rng, samples = np.random.default_rng(0), pd.Index([f"s{number:02}" for number in range(40)])
    means = rng.lognormal(6, 1, (1, 30, 10)) * rng.lognormal(0, 0.3, (40, 30, 1))
    means[20:, 3] *= 4
    means[20:, 7, TEN_TYPES.index("3p_add")] *= 2
    means[:, 29] = 0
    mirnas = pd.Index([f"m{number:02}" for number in range(30)])
    values = isoform_table(rng.poisson(means) * 1.0, samples=samples, mirnas=mirnas, types=TEN_TYPES)
    labels = pd.Series(pd.Categorical(np.repeat(["a", "b"], 20)), index=samples)
    return values, Design(labels, samples.to_series(), pd.DataFrame(index=samples))


def test_views_choose_rows_and_columns(cohort):
    fitted = IsomirFeatures(views=VIEWS, top=2).fit(*cohort)
    conformed = fitted.conform(cohort[0])
    tables = {view: fitted.transform(conformed, view) for view in VIEWS}
    widths = {"isoforms": 29 * 11, "totals": 29, "four_types": 29 * 5, "top_isoforms": 22, "top_totals": 2}
    assert {view: table.shape[1] for view, table in tables.items()} == widths
    assert {name[:3] for name in tables["top_isoforms"]} == {"m03", "m07"}
    for view, markers in fitted.markers_.groupby("view"):
        assert list(markers["marker"]) == list(tables[view])
    ten, four = (np.exp2(fitted.levels(conformed, view)) - 1 for view in ("isoforms", "four_types"))
    np.testing.assert_allclose(four["m01|3p"], ten.filter(like="m01|3p").sum(axis="columns"))


def test_a_change_of_level_is_not_called_an_isoform_switch(cohort):
    markers = IsomirFeatures().fit(*cohort).markers_.set_index("marker")
    assert markers.loc[["m03|total", "m07|3p_add"], "selected"].all()
    assert markers.loc["m03|total", "effect"] == pytest.approx(2, abs=0.4)
    assert markers.filter(like="m03|", axis="index")["selected"].sum() <= 2


def test_a_sample_is_the_same_alone_deeper_reordered_and_reloaded(cohort, tmp_path):
    values = cohort[0]
    fitted = IsomirFeatures().fit(*cohort)
    storage.save(fitted, tmp_path / "features.zip")
    loaded = storage.load(tmp_path / "features.zip")
    alone = loaded.transform(loaded.conform(values.iloc[[5], ::-1] * 3), "isoforms")
    pd.testing.assert_frame_equal(alone, fitted.transform(fitted.conform(values), "isoforms").iloc[[5]])


def test_a_mirna_that_an_aligner_does_not_list_has_no_reads(cohort):
    values, design = cohort
    unlisted = values.drop(columns=values.filter(like="m05|").columns)
    annotation = pd.DataFrame({"absent_is_zero": True}, index=values.columns)
    assert (IsomirFeatures().fit(values, design, annotation).conform(unlisted)["m05|total"] == 0).all()
    of_matrix = IsomirFeatures().fit(values, design)
    assert of_matrix.conform(unlisted)["m05|total"].isna().all()
    assert np.isfinite(of_matrix.transform(of_matrix.conform(unlisted), "isoforms")).all(axis=None)


@pytest.mark.parametrize(
    ("log", "change", "problem"),
    [
        (False, lambda counts: np.log2(counts + 1), "look like logs"),
        (False, lambda counts: counts - 500, "negative"),
        (False, lambda counts: counts // 100, "too few reads"),
        (False, lambda counts: counts * (np.arange(counts.shape[1]) < 150), "lacks many miRNAs"),
        (False, lambda counts: counts.filter(like="total"), "none of the model's isoform types"),
        (True, np.exp2, "too large for logs"),
        (True, lambda logs: logs * np.log10(2), "same units and log base"),
    ],
)
def test_problems_name_the_cause(cohort, log, change, problem):
    values = np.log2(cohort[0] + 1) if log else cohort[0]
    fitted = IsomirFeatures(log=log).fit(values, cohort[1])
    assert (fitted.problems(fitted.conform(values)) == "").all()
    assert fitted.problems(fitted.conform(change(values))).str.contains(problem).all()


@pytest.mark.parametrize(("columns", "panels"), [("", 2), ("total", 1)])
def test_isoforms_and_plain_totals_have_every_view_and_their_panels(cohort, columns, panels):
    values, design = cohort[0].filter(like=f"|{columns}"), cohort[1]
    if columns:
        values = values.rename(columns=lambda name: name[:3])
    options = Options(kind="isomir", path="x")
    fitted = ASSAY.featurizer(options, VIEWS, 0).fit(values, design)
    findings = LayerFindings("mirna", options, Layer(values), design, fitted, fitted.markers_, [])
    tables = ASSAY.tables(findings)
    assert tables["differential_mirnas.csv"]["name"][0] == "m03"
    shown = ASSAY.panels(findings, tables)
    assert len(shown) == len(tables) == panels
    shown[-1].content.savefig(io.BytesIO(), format="svg")
