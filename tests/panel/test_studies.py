"""A panel in every kind of layer, and beside a study's other settings."""

import numpy as np
import pytest

import oncoflow
from oncoflow.assays import KINDS
from tests.panel.simulated import chances, counts, fitted, labels_of, markers_of, signal, table
from tests.scoring.training import every_layer_study

LABELS = labels_of()
pytestmark = pytest.mark.filterwarnings("ignore::oncoflow.notices.DataWarning")


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return every_layer_study(tmp_path_factory.mktemp("layers")) | {"evaluation": {"folds": 4, "repeats": 1}}


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_layer_gives_a_panel_that_scores_its_file(study, kind, tmp_path):
    layer = study["layers"][kind]
    result = oncoflow.fit_study(
        study | {"layers": {"x": layer}, "panel": {"size": 3}}, workers=1, progress=False
    )
    assert len(markers_of(result)) == 3
    assert result.corrected.value > (0.7 if kind != "nmr" else 0.4)
    result.model.save(tmp_path / "model")
    scores = oncoflow.load_model(tmp_path / "model").predict({"x": layer["path"]})
    assert (scores["status"] == "ok").mean() > 0.9
    if kind == "isomir":
        totals = oncoflow.read_layer(layer["path"], kind=kind)[result.panel["marker"][:-1]]
        assert chances(result.model.predict({"x": totals})) == pytest.approx(chances(scores))


def test_urine_metabolites_are_scored_from_their_references_at_any_dilution():
    values = counts(LABELS, prefix="metabolite ") / 1000
    result = fitted(LABELS, {"x": {"kind": "nmr", "biofluid": "urine", "data": values}}, {"size": 4})
    scores = result.model.predict({"x": values[result.panel["marker"][:-1]] / 20})
    assert chances(scores) == pytest.approx(chances(result.model.predict({"x": values})))
    assert np.isfinite(chances(scores)).all()


def test_samples_that_lack_a_layer_are_judged_in_every_fold_and_flagged_in_use(tmp_path):
    values = {"a": signal(LABELS, 20)[:70], "b": signal(LABELS, 20, seed=1)[15:]}
    layers = {name: {"kind": "table", "data": own} for name, own in values.items()}
    evaluation = {"folds": 4, "repeats": 2, "permutations": 1}
    result = fitted(LABELS, layers, {"size": 6}, evaluation=evaluation)
    assert set(result.predictions.query("model == 'panel'")["sample"].value_counts()[LABELS.index]) == {2}
    assert result.model.predict(values)["status"][0].startswith("scored without b")
    assert "could not be drawn" not in result.write_report(tmp_path).read_text()


def test_a_panel_across_layers_adapts_to_a_shifted_site():
    def layers(seed):
        return {"a": signal(LABELS, 20, seed=seed), "b": signal(LABELS, 20, seed=seed + 1)}

    model = fitted(LABELS, {name: table(own)["x"] for name, own in layers(0).items()}, {"size": 8}).model
    theirs = {name: own + 4 for name, own in layers(2).items()}
    calls = model.adapt(theirs, prevalence=0.5).predict(theirs)["predicted"]
    assert (calls == model.predict(layers(2))["predicted"]).mean() > 0.9
