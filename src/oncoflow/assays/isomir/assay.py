"""The `isomir` kind of layer."""

from collections.abc import Sequence

from oncoflow.assays.contract import Assay
from oncoflow.assays.isomir.features import IsomirFeatures
from oncoflow.assays.isomir.options import Options
from oncoflow.assays.isomir.plots import panels, tables
from oncoflow.assays.isomir.reader import read


def _featurizer(options: Options, views: Sequence[str], seed: int) -> IsomirFeatures:
    settings = {key: getattr(options, key) for key in options.feature_keys}
    return IsomirFeatures(views=tuple(views), log=options.scale == "log", **settings)


def _methods(options: Options) -> str:
    if options.scale == "log":
        levels = "miRNA log values were used as given, or normalised as counts if they were log2(count + 1)"
    else:
        levels = (
            f"miRNAs with at least {options.min_cpm:g} CPM in {options.min_share:.0%} of the training "
            "samples were kept. Each sample was normalised by its median ratio to the training samples' "
            "geometric mean, over widely expressed miRNAs, and transformed to log2(CPM + 1)"
        )
    return (
        f"{levels}. Where the data resolve isoforms, each miRNA gave a value for each isoform type and for "
        "its total. Features were centred and Pareto-scaled on the training samples."
    )


_CLASS_TESTS = (
    "Totals, and each type's log share of its total, were compared by Welch's t test with "
    "Benjamini-Hochberg adjustment."
)

ASSAY = Assay(
    read=read,
    featurizer=_featurizer,
    tables=tables,
    panels=panels,
    methods=_methods,
    class_tests=lambda findings: _CLASS_TESTS,
)
