"""A study that is rerun on an earlier run's leading markers."""

import numpy as np
import pandas as pd
import pytest

from oncoflow.config.study import Study
from oncoflow.ingest.join import read_cohort
from oncoflow.pipeline.preselection import note_markers, preselection
from oncoflow.pipeline.workspace import Workspace
from tests.cohorts import write_study
from tests.panel.simulated import fitted, labels_of, signal, table
from tests.workspaces import Site

LABELS = labels_of()
VALUES = signal(LABELS, 400)


@pytest.fixture(scope="module")
def first():
    return fitted(LABELS, table(VALUES), None)._evaluated


def _warnings(workspace, values, labels=LABELS, panel=None):
    sheet = {
        "data": labels.rename("label").rename_axis("sample").reset_index(),
        "id": "sample",
        "label": "label",
    }
    given = {"samples": sheet | {"positive": "tumour"}, "layers": table(values), "panel": panel}
    study = Study.checked(given, where="test")
    return preselection(workspace, study, read_cohort(study.samples, study.layers))


def test_the_leading_markers_are_recognised_on_the_same_samples_only(first, tmp_path):
    workspace, top = Workspace(tmp_path), list(first.markers["marker"][:10])
    note_markers(workspace, first)
    assert "Of the 10 features of layer 'x', 10 were leading" in _warnings(workspace, VALUES[top])[0].message
    assert _warnings(workspace, VALUES[top].add_prefix("new_", axis=0), LABELS.add_prefix("new_"))
    assert _warnings(workspace, np.exp(VALUES[top][:50]).round(2), LABELS[:50])
    assert _warnings(workspace, VALUES, panel={"size": 5, "require": top[:5]})

    assert not _warnings(workspace, VALUES)
    assert not _warnings(workspace, VALUES.iloc[:, 200:210])
    assert not _warnings(workspace, signal(LABELS, 400, seed=1)[top])
    assert not _warnings(workspace, VALUES[top], LABELS.sample(frac=1, random_state=0).set_axis(LABELS.index))


def test_features_that_were_studied_first_are_not_blamed_on_a_later_run(first, tmp_path):
    workspace, few = Workspace(tmp_path), VALUES[first.markers["marker"][:10]]
    note_markers(workspace, fitted(LABELS, table(few), None)._evaluated)
    note_markers(workspace, first)
    assert not _warnings(workspace, few)


@pytest.mark.slow
def test_a_run_registers_the_panel_and_a_rerun_on_its_markers_is_warned(tmp_path):
    site = Site(tmp_path)
    study = write_study(tmp_path / "data", features=300, panel={"size": 5})
    site.configure({"wide": study})
    assert "panel on a is version 1, the challenger" in " ".join(site.call("run", "wide").split())
    assert (tmp_path / "results" / "wide" / "panel.xlsx").exists()
    values = pd.read_csv(tmp_path / "data" / "a.csv", index_col=0)
    values[site.result("wide", "panel.csv")["marker"][:5]].to_csv(few := tmp_path / "data" / "few.csv")

    site.configure(
        {"wide": study, "few": study | {"layers": {"a": {"kind": "table", "path": str(few)}}, "panel": None}}
    )
    assert "preselected.a" in site.call("run", "few")
    page = (tmp_path / "results" / "few" / "report.html").read_text()
    assert "Their choice was not cross-validated" in page
    assert "by nested" not in page
    assert "fitted anew" not in page
