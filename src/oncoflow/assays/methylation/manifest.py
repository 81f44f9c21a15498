"""Where probes lie: Illumina manifests, the GDC's and Xena's probe maps, and lists of masked probes."""

import re
from collections.abc import Callable
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd

from oncoflow.errors import InputError, some
from oncoflow.notices import notify
from oncoflow.tables.files.streams import bounded_lines, open_text
from oncoflow.tables.files.vocabulary import is_feature_id
from oncoflow.tables.sheets.annotation import among, chromosomes, read_annotation, require_overlap

_COLUMNS = {
    "id": ("probe", "probe id", "ilmn id", "composite element ref", "id", "target id", "name", "cpg"),
    "chr": ("chr", "chrom", "chromosome", "cpg chrm", "seqnames"),
    "pos": ("pos", "mapinfo", "position", "cpg beg", "chrom start", "start", "genomic coordinate"),
    "gene": ("gene", "genes", "ucsc ref gene name", "genes uniq", "gene symbol", "gene hgnc", "symbol"),
    "promoter": ("promoter", "ucsc ref gene group", "dist to tss", "position to tss", "distance to tss"),
    "build": ("genome build",),
}
_PROMOTER_BASES = 1500
_EPIC_V2_SUFFIX = r"_[TB][CO][12]\d+$"
# An EPIC manifest lists 93% of the 450K probes, and a 450K manifest 52% of EPIC's.
_LEAST_LISTED = 0.6


def without_suffix(probes: pd.Index) -> pd.Index:
    """EPIC v2's ids without the suffix for strand, design and replicate: cg00000029_TC21 is cg00000029."""
    if "_" not in "".join(probes.to_numpy()):
        return probes
    return probes.str.replace(_EPIC_V2_SUFFIX, "", regex=True)


def read_manifest(path: Path, probes: pd.Index) -> pd.DataFrame:
    """`chr`, `pos` (from 1), `gene` and perhaps `promoter`, for those of the probes that have a place."""
    table = read_annotation(path, _COLUMNS, required=("chr", "pos"))
    spellings = table.attrs
    table = table.set_axis(without_suffix(pd.Index(table["id"].to_numpy())))
    require_overlap(path, probes, table.index, least=_LEAST_LISTED, what="probes")
    table = table[among(table.index, probes)]
    # SeSAMe's manifests count from 0, as BED files do.
    annotation = pd.DataFrame({"chr": chromosomes(table["chr"]), "pos": _positions(table["pos"], path)})
    annotation["pos"] += spellings["pos"] == "cpg beg"
    annotation["gene"] = _mapped(table["gene"], _gene_list) if "gene" in table else np.nan
    if "promoter" in table:
        is_promoter = _is_near_start if spellings["promoter"].endswith("tss") else _is_promoter_group
        annotation["promoter"] = _mapped(table["promoter"], is_promoter).eq(True)
    annotation = annotation[annotation["chr"].notna() & (annotation["pos"] > 0)]
    annotation = annotation.astype({"pos": np.int64, "gene": object})
    annotation = annotation[~annotation.index.duplicated()]
    unplaced = probes[~among(probes, annotation.index)]
    if len(unplaced) == len(probes):
        raise InputError(
            f"{path} gives no probe of the layer a chromosome and position. Check those columns."
        )
    if len(unplaced):
        notify(
            f"{path.name} gives no position for {len(unplaced):,} probes, which join no region: "
            f"{some(unplaced)}."
        )
    if "build" in table and table["build"].notna().any():
        notify(f"{path.name}: positions are on genome build {table['build'].mode()[0]}.")
    return annotation.rename_axis("probe")


def read_mask(path: Path) -> pd.Index:
    """The probes that start the lines of a list; of SeSAMe's tables, those with `MASK_general` true."""
    with open_text(path) as text:
        lines = bounded_lines(text, path)
        first = next(lines, "")
        if re.search(r"(?i)\bm(ask)?_general\b", first):
            spellings = {"id": _COLUMNS["id"], "mask": ("mask general", "m general")}
            table = read_annotation(path, spellings, required=["mask"])
            return without_suffix(pd.Index(table["id"][table["mask"].isin(["TRUE", "True", "true", "1"])]))
        # R puts a row number first.
        starts = (re.findall(r'[^\s,;"]+', line[:200])[:2] for line in chain([first], lines))
        probes = [cell for cells in starts for cell in cells if is_feature_id(cell)]
    if not probes:
        raise InputError(f"{path} lists no probe. Give one id, such as cg00000029, on each line.")
    return without_suffix(pd.Index(probes))


def _positions(cells: pd.Series, path: Path) -> pd.Series:
    try:
        positions = cells.astype(float)
    except ValueError as error:
        raise InputError(f"{path}: a position is not a number ({error}). Correct it, or write NA.") from None
    return positions.where(positions < 2**40)


def _mapped(cells: pd.Series, convert: Callable[[str], object]) -> pd.Series:
    return cells.map({cell: convert(cell) for cell in cells.dropna().unique()}).astype(object)


def _gene_list(cell: str) -> str | float:
    genes = dict.fromkeys(gene.strip() for gene in re.split("[;,]", cell))
    return ";".join(gene for gene in genes if gene not in ("", ".", "NA")) or np.nan


def _is_promoter_group(cell: str) -> bool:
    return re.search(r"(?i)^(true|yes|1)$|TSS|5'?UTR|1stExon|exon_1\b", cell) is not None


def _is_near_start(distances: str) -> bool:
    return any(
        abs(float(bases)) <= _PROMOTER_BASES for bases in re.findall(r"[0-9]+(?:\.[0-9]+)?", distances)
    )
