"""Gene ids, and the table that gives them names and chromosomes."""

import re
from pathlib import Path

import pandas as pd

from oncoflow.errors import InputError, some
from oncoflow.notices import notify
from oncoflow.tables.files.streams import bounded_lines, open_text, plain_name
from oncoflow.tables.sheets.annotation import chromosomes, read_annotation, require_overlap

_COLUMNS = {
    "id": ("gene id", "ensembl gene id", "gene stable id", "ensembl id", "ensembl", "id"),
    "name": ("gene name", "gene symbol", "symbol", "hgnc symbol", "external gene name", "gene", "name"),
    "chr": (
        "chr",
        "chrom",
        "chromosome",
        "chromosome name",
        "chromosome scaffold name",
        "seqname",
        "seqnames",
    ),
}
_VERSION = re.compile(r"^(ENS[A-Z]*\d+)\.\d+(?:_\d+)?")
_Y_COPY = re.compile(r"^ENSGR|_PAR_Y$")


def without_version(gene: str) -> str:
    """An Ensembl id without its version; any other id as it is."""
    return _VERSION.sub(r"\1", gene)


def x_copy(gene: str) -> str:
    """The id on chromosome X of a pseudoautosomal gene, which GENCODE marks on Y with _PAR_Y or ENSGR."""
    return _Y_COPY.sub(lambda mark: "ENSG0" if mark[0] == "ENSGR" else "", gene)


def read_genes(path: Path, genes: pd.Index) -> pd.DataFrame:
    """`name` and, if the table has it, `chr` for each of these genes, found by id or else by name."""
    is_gtf = plain_name(path).suffix.lower() == ".gtf"
    table = _read_gtf(path) if is_gtf else read_annotation(path, _COLUMNS, required=())
    if "name" not in table:
        table["name"] = table["id"]
    table["id"] = table["id"].map(without_version)
    if "chr" in table:
        table["chr"] = chromosomes(table["chr"])
    key = max(("id", "name"), key=lambda column: genes.isin(table[column]).sum())
    table = table.dropna(subset=key).drop_duplicates(key).set_index(key, drop=False).drop(columns="id")
    require_overlap(path, genes, table.index, least=0.2, what="genes")
    if len(unlisted := genes.difference(table.index)):
        notify(f"{path.name} lacks {len(unlisted)} genes, which keep their ids as names: {some(unlisted)}.")
    table = table.reindex(genes)
    return table.assign(name=table["name"].where(table["name"].notna(), genes))


def _read_gtf(path: Path) -> pd.DataFrame:
    genes = {}
    with open_text(path) as text:
        for line in bounded_lines(text, path):
            if (gene := re.search(r'gene_id "([^"]+)"', line)) and gene[1] not in genes:
                name = re.search(r'gene_name "([^"]+)"', line) or gene
                genes[gene[1]] = (gene[1], name[1], line.partition("\t")[0])
    if not genes:
        raise InputError(f"{path} has no gene_id in it. Give a GTF file, or a table of gene ids and names.")
    return pd.DataFrame(genes.values(), columns=["id", "name", "chr"])
