"""The models that params.yaml may name. Importing this loads none of them."""

from __future__ import annotations

from pkgutil import resolve_name
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from oncoflow.models.contract import Model

BASELINE = "logistic"

MODELS = {
    "logistic": "logistic:LOGISTIC",
    "svm": "svm:SVM",
    "forest": "forest:FOREST",
    "boosting": "boosting:BOOSTING",
    "ct": "trees:CT",
    "bag_ct": "trees:BAG_CT",
    "psobag_ct": "trees:PSOBAG_CT",
    "plsda": "plsda:SINGLE_PLSDA",
    "bag_plsda": "plsda:BAG_PLSDA",
    "psobag_plsda": "plsda:PSOBAG_PLSDA",
    "cnn": "cnn:CNN",
    "cnn_tree": "cnn:CNN_TREE",
    "ensemble": "ensemble:ENSEMBLE",
}

# Slow imports that a model puts off until it trains. Workers share them if they are named here.
TRAINED_BY = dict.fromkeys(["cnn", "cnn_tree"], "oncoflow.models.cnn_descent")


def model_named(name: str) -> Model:
    return resolve_name(f"oncoflow.models.{MODELS[name]}")
