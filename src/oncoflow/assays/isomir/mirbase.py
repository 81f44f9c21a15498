"""miRBase's GFF3: where each hairpin and mature miRNA lies."""

import re
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from oncoflow.errors import InputError
from oncoflow.tables.files.streams import open_text


@dataclass(frozen=True)
class MirBase:
    """`loci` has a row for each place of a mature miRNA: `hairpin, accession, name, chr, start, end, strand`.

    `hairpins` gives each hairpin's accession by name. `release` and `build` are '' without a header.
    """

    path: Path
    release: str
    build: str
    hairpins: pd.Series
    loci: pd.DataFrame


def read_mirbase(path: Path) -> MirBase:
    with open_text(path) as text:
        lines = text.read().splitlines()
    header = "\n".join(line for line in lines if line.startswith("#"))
    names, accessions, matures = {}, {}, []
    for number, line in enumerate(lines, start=1):
        if not line.strip() or line.startswith("#"):
            continue
        try:
            chromosome, _, kind, start, end, _, strand, _, attributes = line.strip().split("\t")
            keys = dict(pair.split("=", 1) for pair in attributes.split(";") if pair)
            if kind == "miRNA_primary_transcript":
                names[keys["ID"]], accessions[keys["Name"]] = keys["Name"], keys["Alias"]
            elif kind == "miRNA":
                place = chromosome.removeprefix("chr"), int(start), int(end), strand
                matures.append((keys["Derives_from"], keys["Alias"], keys["Name"], *place))
        except (ValueError, KeyError):
            raise InputError(
                f"{path}, line {number}: this is not a line of a miRBase GFF3. "
                "Set `annotation` to miRBase's file of genome coordinates, such as hsa.gff3."
            ) from None
    loci = pd.DataFrame(matures, columns=["hairpin", "accession", "name", "chr", "start", "end", "strand"])
    loci["hairpin"] = loci["hairpin"].map(names)
    if loci.empty or loci["hairpin"].isna().any():
        raise InputError(f"{path} does not list mature miRNAs with their hairpins. Use miRBase's GFF3 whole.")
    release = re.search(r"miRBase v(\d+)", header)
    build = re.search(r"genome-build-id:[ \t]*(\w+)", header)
    return MirBase(
        path,
        release=release[1] if release else "",
        build=build[1] if build else "",
        hairpins=pd.Series(accessions).sort_index(),
        loci=loci,
    )
