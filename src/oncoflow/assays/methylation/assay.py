"""The methylation assay."""

from oncoflow.assays.contract import Assay
from oncoflow.assays.methylation.features import MethylationFeatures
from oncoflow.assays.methylation.reader import read

ASSAY = Assay(
    read=read,
    featurizer=lambda options, views, seed: MethylationFeatures(tuple(views)),
    tables=lambda findings: {},
    panels=lambda findings, tables: [],
    methods=lambda options: "",
)
