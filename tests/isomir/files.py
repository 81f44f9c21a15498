"""Writers of each format, from one plain description of some reads."""

from typing import NamedTuple

GDC_HEADER = (
    "miRNA_ID\tisoform_coords\tread_count\treads_per_million_miRNA_mapped\tcross-mapped\tmiRNA_region\n"
)
MIRNAS = {"miR-1": ("mir-1", "MIMAT0000001", 1000, "+"), "miR-2": ("mir-2", "MIMAT0000002", 2000, "-")}


class Read(NamedTuple):
    """Shifts are positive towards the 3' end."""

    mirna: str = "miR-1"
    shift5: int = 0
    shift3: int = 0
    substituted: bool = False
    count: int = 1

    @property
    def four(self):
        return [["canonical", "3p"], ["5p", "both"]][self.shift5 != 0][self.shift3 != 0]

    @property
    def ten(self):
        if self.substituted:
            return "snv" if self.four == "canonical" else f"{self.four}_snv"
        if self.shift3:
            return f"{self.four}_{'add' if self.shift3 > 0 else 'trim'}"
        return "5p_only" if self.shift5 else "exact"


def sequence(number):
    return "".join("ACGT"[number >> 2 * place & 3] for place in range(22))


def mirbase(release=21, build="GRCh38", offset=0):
    lines = ["##gff-version 3", f"# microRNAs:  miRBase v{release}", f"# genome-build-id:  {build}"]
    for name, (hairpin, accession, start, strand) in MIRNAS.items():
        parent, start = accession.replace("MAT", ""), start + offset
        lines += [
            f"chr1\t.\tmiRNA_primary_transcript\t{start - 10}\t{start + 70}\t.\t{strand}\t.\t"
            f"ID={parent};Alias={parent};Name={hairpin}",
            f"chr1\t.\tmiRNA\t{start}\t{start + 21}\t.\t{strand}\t.\t"
            f"ID={accession};Alias={accession};Name={name};Derives_from={parent}",
        ]
    return "\n".join(lines) + "\n"


def gdc(reads):
    rows = []
    for read in reads:
        hairpin, accession, start, strand = MIRNAS[read.mirna]
        left, right = (read.shift5, read.shift3) if strand == "+" else (-read.shift3, -read.shift5)
        place = f"hg38:chr1:{start + left}-{start + 22 + right}:{strand}"
        rows.append(f"{hairpin}\t{place}\t{read.count}\t1.0\tN\tmature,{accession}\n")
    return GDC_HEADER + "".join(rows)


def sea(reads):
    rows = []
    for number, read in enumerate(reads):
        starts = max(read.shift5, 0), max(-read.shift5, 0)
        flags = read.ten == "exact", read.shift5 != 0, read.substituted, False, read.shift3 != 0
        cells = [
            number,
            sequence(number),
            '"è',
            read.count,
            1,
            f">{read.mirna} MIMAT1",
            sequence(0),
            1,
            *starts,
        ]
        rows.append([*cells, 20, 20, 20, 0, read.shift5 - read.shift3, *map(int, flags), 1, 1, 1])
    return _table(rows)


def sea_tab(reads):
    rows = [["TI", "TS", "TQ", "TC", "AM", "I5P", "IMS", "ISN", "I3P", "MIN", ""]]
    for number, read in enumerate(reads):
        flags = -read.shift5, "F", "FT"[read.substituted], read.shift3
        rows.append([number, sequence(number), "?", read.count, 20, *flags, f"{read.mirna} MIMAT1", ""])
        rows.append([number, sequence(number), "?", read.count, 15, *flags, "miR-worse MIMAT2", ""])
    return _table(rows)


def sea_gff(reads):
    rows = []
    for number, read in enumerate(reads):
        flags = f"FF{-read.shift5}F{'FT'[read.substituted]}{read.shift3}F"
        tag = f"TI={number};TS={sequence(number)};TC={read.count};MIN={read.mirna} MIMAT1;ISO={flags}"
        rows += [["chr1", "miRBase21", "isomiR", 1, 22, 20, "+", ".", tag]] * 2  # on two hairpins
    return _table(rows)


def mirgff3(reads):
    rows = [["## mirGFF3. VERSION 1.2"], ["## COLDATA: s1"]]
    for number, read in enumerate(reads):
        changes = [f"iso_{end}p:{shift:+d}" for end, shift in [(5, read.shift5), (3, read.shift3)] if shift]
        variant = ",".join(changes + ["iso_snv_seed"] * read.substituted) or "NA"
        described = (
            f"UID=iso-{number}; Name={read.mirna}; Variant={variant}; Expression={read.count}; Filter=Pass"
        )
        rows.append(["hairpin", "miRBasev21", "isomiR", 1, 22, 0, "+", ".", described])
    return _table(rows)


def miraligner(reads):
    rows = [["seq", "name", "freq", "mir", "mism", "add", "t5", "t3", "DB"]]
    rows += [
        [sequence(at), "x", read.count, read.mirna, *_changes(read), "miRNA"] for at, read in enumerate(reads)
    ]
    return _table([*rows, ["ACGT", "x", 9, "mir-1", 0, 0, "?", "?", "precursor"]])


def isomirs(reads):
    rows = [["seq", "mir", "mism", "add", "t5", "t3", "s1"]]
    return _table(
        rows + [[sequence(at), read.mirna, *_changes(read), read.count] for at, read in enumerate(reads)]
    )


def _changes(read):
    bases = ["A" * longer or "a" * -longer or 0 for longer in (-read.shift5, read.shift3)]
    return ["5AC" if read.substituted else 0, 0, *bases]


def _table(rows):
    return "".join("\t".join(map(str, row)) + "\n" for row in rows)


ALIGNERS = [sea, sea_tab, sea_gff, mirgff3, miraligner, isomirs]
