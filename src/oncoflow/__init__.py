"""From an omics cohort to a cancer classifier that survives review, and stays in service."""

from importlib import import_module

__version__ = "0.1.0"

# Resolved on first use, so that importing the package loads no scientific library.
_HOMES = {
    "read_layer": "oncoflow.assays.reading",
    "differential_methylation": "oncoflow.assays.methylation.loci",
    "methylated_regions": "oncoflow.assays.methylation.regions",
    "differential_expression": "oncoflow.assays.expression.differential",
    "PLSDA": "oncoflow.models.pls.plsda",
    "BaggedPLSDA": "oncoflow.models.pls.plsda",
    "PSOBagPLSDA": "oncoflow.models.pls.plsda",
    "BaggedTrees": "oncoflow.models.trees.bagged",
    "PSOBagTrees": "oncoflow.models.trees.bagged",
    "IsomirCNN": "oncoflow.models.cnn.classifier",
    "ClassifierTree": "oncoflow.models.cnn.hierarchy",
    "fit_study": "oncoflow.api.fitting",
    "evaluate_study": "oncoflow.api.fitting",
    "StudyResult": "oncoflow.api.result",
    "load_model": "oncoflow.scoring.loading",
    "FittedPipeline": "oncoflow.scoring.pipeline",
    "DataWarning": "oncoflow.notices",
    "InputError": "oncoflow.errors",
}

__all__ = list(_HOMES)

# Stored models name this package as their loader, and MLflow asks it for this function.
_HOMES["_load_pyfunc"] = "oncoflow.tracking.packaged"


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'oncoflow' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return sorted([*__all__, "__version__"])
