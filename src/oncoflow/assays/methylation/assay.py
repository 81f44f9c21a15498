"""The methylation assay."""

from collections.abc import Sequence

import pandas as pd

from oncoflow.assays.contract import Assay, LayerFindings
from oncoflow.assays.marker_choice import FEWEST_MARKERS
from oncoflow.assays.marker_plots import heat_map, volcano
from oncoflow.assays.methylation.features import MethylationFeatures
from oncoflow.assays.methylation.locus_test import WORKING_COLUMNS
from oncoflow.assays.methylation.options import MARKERS_PER_CLASS, MAX_MARKERS, Options
from oncoflow.assays.methylation.plots import manhattan, region_plots
from oncoflow.assays.methylation.promoters import promoter_plots
from oncoflow.assays.methylation.reader import read
from oncoflow.assays.methylation.regions import described
from oncoflow.assays.methylation.search import coordinates, is_atlas
from oncoflow.panels import Panel

_LOCI = "differential_loci.csv"
_REGIONS = "regions.csv"


def _featurizer(options: Options, views: Sequence[str], seed: int) -> MethylationFeatures:
    return MethylationFeatures(
        tuple(views), seed=seed, **options.model_dump(include=set(options.feature_keys))
    )


def _tables(findings: LayerFindings) -> dict[str, pd.DataFrame]:
    search = findings.featurizer.search(findings.layer.values, findings.design, findings.layer.annotation)
    loci, scales = search.loci.drop(columns=WORKING_COLUMNS), search.loci.attrs["scales"]
    tested_on = loci["contrast"].map(scales) if len(scales) > 1 else "".join(scales.values())
    loci = loci.assign(left_out=search.left_out, tested_on=tested_on)
    if findings.options.annotation:
        places = search.annotation[["chr", "pos", "gene"]].astype({"pos": "Int64"})
        loci = pd.concat([places, loci], axis=1)
    tables = {_LOCI: loci.sort_values("p_value", kind="stable").reset_index(names="probe")}
    if findings.options.annotation:
        regions = described(search.regions(), search.track, search.annotation)
        tables |= {
            _REGIONS: regions,
            "regions.bed": _bed(regions[regions["q_value"] < findings.options.q_level]),
        }
    return tables


def _bed(regions: pd.DataFrame) -> pd.DataFrame:
    """BED6, sorted as bedtools expects: starts count from 0, ends are exclusive, and scores end at 1000."""
    kinds = regions["score"].gt(0).map({True: "hyper:", False: "hypo:"}).astype(object)
    columns = {
        "chr": regions["chr"],
        "start": (regions["start"] - 1).clip(lower=0),
        "end": regions["end"],
        "name": kinds + regions["genes"].where(regions["genes"] != "", coordinates(regions)),
        "score": (1000 * regions["score"].abs()).round().astype(int),
        "strand": ".",
    }
    return pd.DataFrame(columns).sort_values(["chr", "start"], ignore_index=True)


def _panels(findings: LayerFindings, tables: dict[str, pd.DataFrame]) -> list[Panel]:
    loci = tables[_LOCI]
    names = loci["gene"].fillna(loci["probe"]) if "gene" in loci else loci["probe"]
    panels = volcano(
        loci.assign(name=names),
        findings,
        effect="delta_beta",
        axis="difference in beta",
        noun="loci",
        q_level=findings.options.q_level,
    )
    for view in findings.featurizer.views:
        panels += heat_map(findings, view)
    if _REGIONS in tables:
        panels += manhattan(loci, findings.options.q_level)
        panels += region_plots(findings, tables[_REGIONS])
        panels += promoter_plots(findings, loci)
    return panels


def _methods(options: Options) -> str:
    sentences = []
    if options.annotation and not options.keep_sex_chromosomes:
        sentences.append("Probes on the sex chromosomes were left out.")
    if options.mask:
        sentences.append(f"The probes listed in {options.mask.name} were left out.")
    most = options.max_markers or MAX_MARKERS
    more = "" if options.max_markers else f", or {MARKERS_PER_CLASS} for each class if that was more,"
    sentences.append(
        f"Up to {most} {' and as many '.join(options.views())}{more} were standardised as features."
    )
    return " ".join(sentences)


def _class_tests(findings: LayerFindings) -> str:
    options = findings.options
    runs = f"at least {options.min_probes} probes, at most {options.max_gap} bases apart,"
    if is_atlas(findings.design):
        loci = (
            "At each probe, every class was tested against the rest by a moderated Welch statistic on the "
            "sine minus cosine of the betas, with Bonferroni's correction for the classes."
        )
        regions = f"Stretches of {runs} were tested likewise on their mean."
        choice = "Of too many, each class in turn took the one that best parted it from its nearest class."
    else:
        loci = (
            "Each probe was scored by the sine minus cosine of each class's mean beta, outliers aside, and "
            "tested by a moderated Welch statistic, calibrated by permutations pooled over probes. The test "
            "was of M-values, or of betas if unchanged probes agreed better in those or many betas were 0 "
            "or 1."
        )
        regions = f"Concordant runs of {runs} were tested on their mean, against a search of shuffled labels."
        choice = ""
    called = (
        f"Markers had q < {options.q_level:g} (Benjamini-Hochberg), and were made up to "
        f"{min(FEWEST_MARKERS, options.max_markers or MAX_MARKERS)} with the next best."
    )
    return " ".join(filter(None, [loci, options.annotation and regions, called, choice]))


ASSAY = Assay(
    read=read,
    featurizer=_featurizer,
    tables=_tables,
    panels=_panels,
    methods=_methods,
    class_tests=_class_tests,
)
