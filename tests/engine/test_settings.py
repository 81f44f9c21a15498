import pytest

from oncoflow import InputError
from oncoflow.config.study import Params, View

STUDY = {
    "samples": {"path": "s.tsv", "id": "id", "label": "y"},
    "layers": {
        "rna": {"kind": "expression", "path": "r.tsv"},
        "dna": {"kind": "methylation", "path": "d.tsv", "annotation": "a.tsv"},
    },
}


def study_with(**changes):
    return Params.checked({"studies": {"liver": STUDY | changes}}, where="params.yaml").studies["liver"]


def test_defaults_give_each_layer_and_all():
    sets = study_with().views_by_feature_set()
    assert list(sets) == ["rna", "dna", "all"]
    assert sets["all"] == [View("dna", "loci"), View("dna", "regions"), View("rna", "genes")]
    assert "ensemble" in study_with().models


def test_the_baseline_is_always_there():
    assert study_with(models=["svm"]).models == ("logistic", "svm")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"model": ["svm"]}, r"studies\.liver: unknown key 'model'\. Did you mean 'models'"),
        ({"models": ["forrest"]}, "Did you mean 'forest'"),
        ({"evaluation": {"folds": 1}}, r"studies\.liver\.evaluation\.folds: .* greater than or equal to 2"),
        ({"layers": {"rna": {"kind": "expresion", "path": "r"}}}, "Did you mean 'expression'"),
        ({"layers": {"rna": {"kind": "expression", "path": "r", "scal": "log"}}}, r"layers\.rna: .*'scale'"),
        ({"layers": {"rna": {"kind": "expression"}}}, r"layers\.rna\.path: this key is required"),
        ({"layers": {"r na": {"kind": "table", "path": "r"}}}, "'r na' cannot be a name"),
        ({"feature_sets": {"x": ["dna.locus"]}}, "Did you mean 'loci'"),
        ({"evaluation": {"group_by": "batch"}}, "needs samples.batch"),
    ],
)
def test_a_slip_is_located_and_explained(changes, message):
    with pytest.raises(InputError, match=message):
        study_with(**changes)
