"""The models that params.yaml may name. Importing this loads none of them."""

from pkgutil import resolve_name

from oncoflow.models.contract import Model
from oncoflow.plugins import plugins

BASELINE = "logistic"

MODELS = {
    "logistic": "linear.logistic:LOGISTIC",
    "svm": "linear.svm:SVM",
    "forest": "trees.forest:FOREST",
    "boosting": "trees.boosting:BOOSTING",
    "ct": "trees.bagged:CT",
    "bag_ct": "trees.bagged:BAG_CT",
    "psobag_ct": "trees.bagged:PSOBAG_CT",
    "plsda": "pls.plsda:SINGLE_PLSDA",
    "bag_plsda": "pls.plsda:BAG_PLSDA",
    "psobag_plsda": "pls.plsda:PSOBAG_PLSDA",
    "cnn": "cnn.classifier:CNN",
    "cnn_tree": "cnn.classifier:CNN_TREE",
    "ensemble": "ensemble:ENSEMBLE",
}

SURVIVAL_MODELS = {
    "cox": "survival.cox:COX",
    "forest": "survival.trees:FOREST",
    "boosting": "survival.trees:BOOSTING",
    "ensemble": "survival.ensemble:ENSEMBLE",
}

# By kind of outcome: its models, and those that a study gets unless it names others, the baseline first.
CATALOGUES = {"classes": MODELS, "survival": SURVIVAL_MODELS}
DEFAULT_MODELS = {
    "classes": (BASELINE, "svm", "forest", "boosting", "ensemble"),
    "survival": ("cox", "forest", "boosting", "ensemble"),
}

# Slow imports that a model puts off until it trains. Workers share them if they are named here.
TRAINED_BY = dict.fromkeys(["cnn", "cnn_tree"], "oncoflow.models.cnn.training")


def model_names(outcome: str = "classes") -> list[str]:
    """Those above, and those that packages add under the entry point `oncoflow.models`."""
    return [*CATALOGUES[outcome], *plugins("models")]


def model_named(name: str, outcome: str = "classes") -> Model:
    if name in CATALOGUES[outcome]:
        return resolve_name(f"oncoflow.models.{CATALOGUES[outcome][name]}")
    from oncoflow.models.adapter import adapted

    # An entry point names a catalogue entry, or else a scikit-learn classifier or its class.
    found = plugins("models")[name].load()
    return found if isinstance(found, Model) else adapted(found() if isinstance(found, type) else found)
