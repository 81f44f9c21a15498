"""Names for buckets, the ranking of metabolites, the panels and the demo."""

import io

import numpy as np
import pandas as pd
import pytest

from benchmarks.quality.nmr import design_of, featurizer_for, findings_of
from oncoflow import InputError
from oncoflow.assays.nmr.assay import ASSAY
from oncoflow.assays.nmr.shifts import shift_table
from oncoflow.assays.nmr.simulate import PLANTED, write_demo
from oncoflow.config.study import Study
from oncoflow.ingest.join import read_cohort


def ranking(*given):
    return ASSAY.tables(findings_of(*given))["metabolites.csv"].set_index("metabolite")


def test_buckets_name_their_candidates(fitted):
    names = fitted.markers_.set_index("marker")["name"]
    assert names["1.475"] == "Alanine"
    assert set(names["1.325"].split(" / ")) == {"Lactate", "Threonine"}
    assert names["8.905"] == "unassigned"


def test_names_follow_an_unreferenced_axis(serum):
    spectra = serum[0].set_axis([f"{float(label) + 0.06:.3f}" for label in serum[0]], axis="columns")[:1]
    spectra = pd.concat([spectra * scale for scale in (1, 2, 3, 4)]).set_axis(serum[1].index[:4])
    featurizer = featurizer_for(reference="none").fit(spectra, design_of(serum[1][:4]))
    tallest = featurizer.levels(featurizer.conform(spectra)).iloc[0].filter(regex=r"^8\.").idxmax()
    assert featurizer.markers_.set_index("marker").loc[tallest, "name"] == "Formate"


def test_planted_metabolites_lead_with_their_directions(serum, fitted):
    table = ranking(fitted, *serum)
    found = table.index[:15].intersection(list(PLANTED))
    assert len(found) >= 10
    assert all((table.loc[name, "direction"] == "up") == (PLANTED[name] > 0) for name in found)
    assert ((table["fold_change"] > 1) == (table["direction"] == "up"))[found].all()


def test_a_shared_signal_is_ambiguous_and_its_bystander_falls_behind(serum):
    ppm = serum[0].columns.astype(float).to_numpy()
    labels = pd.Series(np.repeat(["cancer", "healthy"], 80), index=serum[1].index)
    gain = 1 + np.outer(labels == "cancer", (abs(ppm - 3.055) < 0.05) | (abs(ppm - 8.47) < 0.06))
    spectra = serum[0] * gain
    table = ranking(featurizer_for().fit(spectra, design_of(labels)), spectra, labels)
    assert table.loc["Formate", "assignment"] == "one signal"
    rivals = table.loc[["Creatine", "Creatinine"]]
    assert set(rivals["assignment"]) <= {"ambiguous", "not significant"}
    assert "Creatinine" in table.loc["Creatine", "overlaps"]
    assert (rivals["rank"] > table.loc["Formate", "rank"]).all()


def test_shuffled_labels_support_nothing(serum):
    labels = pd.Series(np.random.default_rng(0).permutation(serum[1]), index=serum[1].index)
    table = ranking(featurizer_for().fit(serum[0], design_of(labels)), serum[0], labels)
    assert set(table["assignment"]) == {"not significant"}


def test_a_models_importance_moves_a_metabolite(serum, fitted):
    is_alanine = fitted.markers_["name"].str.contains("Alanine")
    ranks = [
        ranking(fitted, *serum, weights).loc["Alanine", "rank"]
        for weights in (is_alanine * 1.0, ~is_alanine * 1.0)
    ]
    assert ranks[0] + 5 < ranks[1]


def test_a_users_table_adds_and_replaces(tmp_path):
    (path := tmp_path / "own.csv").write_text("Metabolite,ppm,tolerance\nDrug,8.9,\nlactate,1.35,0.01\n")
    table = shift_table("serum", path).set_index("metabolite")
    assert table.loc["Drug"].tolist() == [8.9, 0.015]
    assert "Lactate" not in table.index
    assert "Hippurate" not in table.index
    path.write_text("metabolite,ppm\nDrug,8.9\nOther,890\n")
    with pytest.raises(InputError, match="signal 2"):
        shift_table("serum", path)


@pytest.mark.parametrize("classes", [2, 3])
def test_panels_are_drawn_and_list_a_faulty_sample(serum, classes):
    spectra = serum[0][:30].mul([-1] + [1] * 29, axis="index")
    labels = pd.Series(np.resize(["a", "_b", "c"][:classes], 30), index=spectra.index)
    findings = findings_of(featurizer_for().fit(spectra, design_of(labels)), spectra, labels)
    figure, table, faults = (panel.content for panel in ASSAY.panels(findings, ASSAY.tables(findings)))
    figure.savefig(io.BytesIO(), dpi=30)
    assert len(figure.axes[0].get_legend().get_texts()) == classes
    assert len(figure.axes[1].texts) == len(table) == 15
    assert list(faults["sample"]) == ["S0001"]


def test_a_region_without_known_signals_gives_an_empty_table(serum):
    featurizer = featurizer_for(ppm_range=[8.6, 9]).fit(serum[0], design_of(serum[1]))
    findings = findings_of(featurizer, *serum)
    tables = ASSAY.tables(findings)
    assert tables["metabolites.csv"].empty
    assert ASSAY.panels(findings, tables)[0].name == "spectra"


def test_the_demo_is_a_study(tmp_path):
    study = Study.checked(write_demo(tmp_path, 0), where="demo")
    assert len(read_cohort(study.samples, study.layers).layers["nmr"].values) == 160
    assert "glucose doublet" in ASSAY.methods(study.layers["nmr"])
