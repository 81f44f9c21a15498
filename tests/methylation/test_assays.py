import io
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from oncoflow.assays import assay_of
from oncoflow.assays.contract import MARKER_COLUMNS, LayerFindings
from oncoflow.assays.methylation.features import MethylationFeatures
from oncoflow.assays.methylation.simulate import write_cohort
from oncoflow.cohort import Design
from oncoflow.config.study import Study
from oncoflow.ingest.join import read_cohort
from oncoflow.storage import load, save

VIEWS = ("loci", "regions")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("cohort")


@pytest.fixture(scope="module")
def findings(folder):
    study = Study.checked(write_cohort(folder, 0, samples=100, probes=2500, genes=1200), where="test")
    cohort = read_cohort(study.samples, study.layers)
    found = {}
    for name, options in study.layers.items():
        layer = cohort.layers[name]
        featurizer = assay_of(options.kind).featurizer(options, options.views(), 0)
        featurizer.fit(layer.values, cohort.design, layer.annotation)
        others = [(study.layers[other], cohort.layers[other]) for other in study.layers if other != name]
        found[name] = LayerFindings(
            name, options, layer, cohort.design, featurizer, featurizer.markers_, others
        )
    return found


@pytest.fixture
def dna(findings):
    return findings["dna"]


def features(fitted, values, view):
    return fitted.transform(fitted.conform(values), view)


def test_markers_are_planted_and_inputs_are_only_theirs(dna, folder):
    planted = set(pd.read_csv(folder / "planted.tsv", sep="\t")["marker"])
    markers = dna.featurizer.markers_
    assert set(MARKER_COLUMNS) <= set(markers)
    probes = markers["probes"].fillna(markers["marker"]).str.split(";")
    assert set(dna.featurizer.inputs_) == set(probes.explode())
    for view in VIEWS:
        assert probes[markers["selected"] & (markers["view"] == view)].explode().isin(planted).mean() > 0.8


@pytest.mark.parametrize("view", VIEWS)
def test_a_sample_scores_alike_alone_reloaded_and_reordered(dna, view, tmp_path):
    save(dna.featurizer, tmp_path / "features")
    together = features(dna.featurizer, dna.layer.values, view)
    alone = features(load(tmp_path / "features"), dna.layer.values.iloc[[7], ::-1], view)
    pd.testing.assert_frame_equal(alone, together.iloc[[7]], atol=1e-12)
    assert list(together) == dna.markers.loc[dna.markers["view"] == view, "marker"].tolist()
    assert (features(dna.featurizer, dna.layer.values * np.nan, view) == 0).all().all()


def test_samples_on_another_scale_are_named(dna):
    new = dna.featurizer.conform(dna.layer.values.iloc[:3]).copy()
    new.iloc[1], new.iloc[2] = new.iloc[1] * 100, new.iloc[2] * 8 - 4
    assert [text.split(" ")[-1] for text in dna.featurizer.problems(new)] == ["", "percentages", "M-values"]


def test_sex_linked_masked_and_gappy_probes_are_left_out(dna):
    values, annotation = dna.layer.values.copy(), dna.layer.annotation.copy()
    sex_linked, masked, gappy = dna.markers["marker"][:3]
    annotation.loc[sex_linked, "chr"] = "chrX"
    annotation["masked"] = annotation.index == masked
    values.loc[values.index[::4], gappy] = np.nan
    for keep, expected in [(False, set()), (True, {sex_linked})]:
        fitted = MethylationFeatures(keep_sex_chromosomes=keep).fit(values, dna.design, annotation)
        assert set(fitted.inputs_) & {sex_linked, masked, gappy} == expected


def test_no_signal_falls_back_and_no_run_gives_no_column(dna, tmp_path):
    labels = dna.design.labels.sample(frac=1, random_state=0).set_axis(dna.design.samples)
    design = Design(labels, dna.design.patients, dna.design.covariates)
    fitted = MethylationFeatures(VIEWS, max_gap=1).fit(dna.layer.values, design, dna.layer.annotation)
    save(fitted, tmp_path / "features")
    assert fitted.fallback_ == list(VIEWS)
    assert [features(fitted, dna.layer.values, view).shape[1] for view in VIEWS] == [20, 0]


@pytest.mark.parametrize("places", [{"pos": lambda probes: 10_000 * np.arange(len(probes))}, {"pos": np.nan}])
@pytest.mark.parametrize("views", [VIEWS, ("regions",)])
def test_an_annotation_without_regions_still_transforms_and_draws(dna, places, views, tmp_path):
    layer = replace(dna.layer, annotation=dna.layer.annotation.assign(**places))
    save(MethylationFeatures(views).fit(layer.values, dna.design, layer.annotation), tmp_path / "features")
    fitted, assay = load(tmp_path / "features"), assay_of("methylation")
    assert features(fitted, layer.values, "regions").shape == (len(layer.values), 0)
    assert fitted.problems(fitted.conform(layer.values)).eq("").all()
    found = replace(dna, layer=layer, featurizer=fitted, markers=fitted.markers_)
    tables = assay.tables(found)
    assert tables["regions.csv"].empty
    assert tables["regions.bed"].empty
    drawn = [panel.name for panel in assay.panels(found, tables)]
    assert "volcano" in drawn
    assert not any("regions" in name for name in drawn)


@pytest.mark.parametrize("sizes", [(2, 2, 0), (2, 1, 5), (5, 0, 0)])
def test_a_fold_may_have_tiny_or_absent_classes(dna, sizes):
    values = dna.layer.values.iloc[: sum(sizes), :600]
    labels = pd.Series(pd.Categorical.from_codes(np.repeat([0, 1, 2], sizes), list("abc")), values.index)
    fitted = MethylationFeatures(VIEWS).fit(
        values, Design(labels, values.index.to_series(), values[[]]), dna.layer.annotation
    )
    assert (features(fitted, values, "loci").shape[1] > 0) == (sizes[1] > 0)
    assert np.isfinite(features(fitted, values, "regions").to_numpy()).all()


def test_tables_agree_with_markers_and_bed_counts_from_zero(dna):
    tables = assay_of("methylation").tables(dna)
    loci, markers = tables["differential_loci.csv"].set_index("probe"), dna.markers.query("view == 'loci'")
    np.testing.assert_allclose(loci.loc[markers["marker"], "q_value"], markers["q_value"])
    assert loci.query("chr == 'chrX'")["left_out"].eq("sex chromosome").all()
    assert set(loci["tested_on"]) in ({"m"}, {"beta"})
    regions = tables["regions.csv"].query("q_value < 0.05").sort_values(["chr", "start"])
    assert len(regions)
    np.testing.assert_array_equal(tables["regions.bed"][["start", "end"]], regions[["start", "end"]] - [1, 0])


@pytest.mark.parametrize(
    ("layer", "names"),
    [
        ("rna", ["volcano", "heat_map_genes"]),
        ("dna", ["volcano", "heat_map_loci", "heat_map_regions", "manhattan", "regions", "promoters"]),
    ],
)
def test_every_panel_draws(findings, layer, names):
    found = findings[layer]
    assay = assay_of(found.options.kind)
    panels = assay.panels(found, assay.tables(found))
    assert [panel.name for panel in panels] == names
    for panel in panels:
        panel.content.savefig(io.BytesIO(), format="png", dpi=30)
