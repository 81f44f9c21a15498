"""GDC's isoform files, read one by one with pandas."""

from pathlib import Path

import numpy as np
import pandas as pd

TYPES = np.array(["canonical", "5p", "3p", "both"], dtype=object)


def pandas_loop(folder: Path, sheet: Path, annotation: Path) -> pd.DataFrame:
    loci = _mature_loci(annotation)
    samples = pd.read_csv(sheet, sep="\t", index_col="File Name")["Sample ID"]
    columns = {}
    for path in folder.rglob("*.isoforms.quantification.txt"):
        rows = pd.read_csv(
            path, sep="\t", usecols=["miRNA_ID", "isoform_coords", "read_count", "miRNA_region"]
        )
        rows[["first", "stop"]] = rows["isoform_coords"].str.extract(r":(\d+)-(\d+):").astype(int)
        rows["accession"] = rows["miRNA_region"].str.removeprefix("mature,")
        rows = rows.merge(loci, left_on=["miRNA_ID", "accession"], right_on=["hairpin", "accession"])
        rows = rows[(rows["first"] - rows["start"]).abs() <= 30]
        left, right = rows["first"] != rows["start"], rows["stop"] - 1 != rows["end"]
        kind = np.where(rows["strand"] == "+", left + 2 * right, right + 2 * left)
        cells = rows["name"] + "|" + TYPES[kind]
        columns[samples[path.name]] = rows["read_count"].groupby(cells).sum()
    return pd.DataFrame(columns).fillna(0).T


def _mature_loci(annotation: Path) -> pd.DataFrame:
    rows = pd.read_csv(annotation, sep="\t", comment="#", header=None, usecols=[3, 4, 6, 8])
    rows.columns = ["start", "end", "strand", "attributes"]
    for column, key in {"id": "ID", "accession": "Alias", "name": "Name", "parent": "Derives_from"}.items():
        rows[column] = rows["attributes"].str.extract(f"{key}=([^;]+)")
    rows["hairpin"] = rows["parent"].map(rows.set_index("id")["name"])
    return rows.dropna(subset="parent")[["hairpin", "accession", "name", "start", "end", "strand"]]
