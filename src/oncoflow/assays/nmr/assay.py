"""The `nmr` kind of layer."""

from collections.abc import Sequence

import pandas as pd

from oncoflow.assays.contract import Assay, LayerFindings
from oncoflow.assays.nmr.features import NmrFeaturizer
from oncoflow.assays.nmr.metabolites import metabolite_table
from oncoflow.assays.nmr.options import Options
from oncoflow.assays.nmr.reader import read
from oncoflow.assays.nmr.referencing import LANDMARKS
from oncoflow.assays.nmr.shifts import shift_table
from oncoflow.panels import Panel

_PQN = "Dilution was corrected by probabilistic quotient normalisation against the median training sample"
_NORMALISATIONS = {
    "pqn": f"{_PQN}.",
    "peak_pqn": f"{_PQN}, taken over the heights of its peaks where the data resolve them.",
    "total": "Each sample was normalised to its total area.",
    "none": "Samples were not normalised.",
}
_TRANSFORMS = {
    None: "put under a generalised logarithm, unless already centred, and ",
    "glog": "put under a generalised logarithm and ",
    "sqrt": "square-rooted and ",
    "none": "",
}
_SCALINGS = {
    None: "Pareto-scaled (named metabolites to unit variance)",
    "unit": "scaled to unit variance",
    "pareto": "Pareto-scaled",
    "centre": "centred",
}


def _featurizer(options: Options, views: Sequence[str], seed: int) -> NmrFeaturizer:
    return NmrFeaturizer(
        bucketing=options.bucketing(),
        signals=shift_table(options.biofluid, options.shifts),
        biofluid=options.biofluid,
        normalisation=options.normalisation,
        transformation=options.transform,
        scaling=options.scaling,
    )


def _tables(findings: LayerFindings) -> dict[str, pd.DataFrame]:
    return {"metabolites.csv": metabolite_table(findings)}


def _panels(findings: LayerFindings, tables: dict[str, pd.DataFrame]) -> list[Panel]:
    from oncoflow.assays.nmr.plots import panels

    return panels(findings, tables["metabolites.csv"])


def _methods(options: Options) -> str:
    chosen = options.bucketing()
    landmarks = (LANDMARKS[name] for name in chosen["landmarks"])
    normalisation = _NORMALISATIONS[
        options.normalisation or ("pqn" if options.biofluid == "urine" else "peak_pqn")
    ]
    if options.normalisation is None:
        normalisation += " Centred values, and named metabolites in blood, were not normalised."
    steps = []
    if sought := ", or else ".join(f"{mark.title} at {mark.line.ppm:g} ppm" for mark in landmarks):
        steps.append(f"referenced to {sought}")
    if chosen["max_shift"]:
        steps.append(
            f"aligned in segments to the median training spectrum, by at most {chosen['max_shift']:g} ppm"
        )
    steps.append(f"averaged in buckets of {chosen['bucket_width']:g} ppm")
    excluded = " and ".join(f"{low:g}-{high:g}" for low, high in chosen["exclude"])
    return (
        f"Proton NMR spectra of {options.biofluid} were {'; '.join(steps)}. Tables of wider bins or of named "
        "metabolites kept their own features. The range used was {:g}-{:g} ppm".format(*chosen["ppm_range"])
        + (f", without {excluded} ppm. " if excluded else ". ")
        + f"{normalisation} Values were {_TRANSFORMS[options.transform]}"
        f"{_SCALINGS[options.scaling]}. Buckets were given candidate metabolites from a table of "
        "chemical shifts."
    )


ASSAY = Assay(
    read=read,
    featurizer=_featurizer,
    tables=_tables,
    panels=_panels,
    methods=_methods,
    class_tests=lambda _: "Classes were compared by Welch's t test with Benjamini and Hochberg's adjustment.",
)
