"""The tables that instruments and their programs export, each described by one row.

Columns are named by patterns for their `key`. Of several, the first that the file has is used.
"""

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

Axis = Literal["rows", "columns"]
Repeats = Literal["max", "mean", "sum", "first", "number"]
LEADING_COLUMNS = 60
METHYLATED = r"(.+?)[ ._-]+(?:methylated(?:[ ._]?signal)?|signal[ ._]b)"
UNMETHYLATED = r"(.+?)[ ._-]+(?:unmethylated(?:[ ._]?signal)?|signal[ ._]a)"


class Export(NamedTuple):
    """What a program's table looks like, and which parts of it are measurements."""

    name: str
    # The header has all of these; any but the first may instead start one of the rows under it.
    marks: str
    samples_in: Axis | None = "columns"
    # Where the features' ids are. Later ones fill gaps, and tell repeats apart.
    ids: str = ""
    # The column that names the samples.
    sample: str = ""
    # A row above the header, which names the columns to the right of its first cell.
    across: str = ""
    # Headings in the rows above, which are added to the names of the columns that they span.
    spans: str = ""
    # The column of values, in a long table or, without `sample`, in a file of one sample.
    value: str = ""
    # The headings of the samples' columns, as they are spelled; the group is the sample's name.
    quantities: tuple[str, ...] = ()
    # Measurements begin after the last of these columns.
    after: str = ""
    # Rows and columns that are neither samples nor features.
    bookkeeping: str = ""
    # Columns, and the text in them that marks a row as a control, a decoy or a contaminant.
    controls: tuple[str, str] = ("", "")
    # Words that stand for a missing value.
    gaps: tuple[str, ...] = ()
    repeats: Repeats | None = None
    # Whether features are known by mass and retention time. Peak pickers name few peaks, and many alike.
    by_position: bool = False
    # Whether samples are named by the paths of their raw files.
    paths: bool = False


_NANOSTRING_CONTROLS = (
    "codeclass|classname|class",
    "(?i)positive|negative|spike|ligation|binding|purification",
)
_OLINK_CONTROLS = (
    "assaytype|assay",
    r"(?i)_ctrl|(incubation|extension|amplification|detection) control|\bctrl\b",
)
_LABORATORY_SAMPLES = ("sampletype", "(?i)qc|blank|zero|standard|buffer|calibrator")
_DIANN_CONTAMINANTS = ("proteingroup", "(?i)cont(am)?_|crap-")

# fmt: off
EXPORTS = (
    Export("GDC STAR", "geneid|gene unstranded", ids="geneid|gene", value="unstranded"),
    Export("RSEM", "geneid expectedcount", ids="geneid", value="expectedcount"),
    Export("Salmon", "name numreads", ids="name", value="numreads"),
    Export("kallisto", "targetid estcounts", ids="targetid", value="estcounts"),
    Export("legacy TCGA", "hybridizationref"),
    Export("GDC methylation", "compositeelementref betavalue", ids="compositeelementref", value="betavalue"),
    Export("featureCounts", "geneid chr start end strand length", ids="geneid", after="length", paths=True),
    Export("cBioPortal", "hugosymbol entrezgeneid", ids="hugosymbol entrezgeneid"),
    Export("TCGAbiolinks", "mirnaid readcount.+", ids="mirnaid", quantities=("read_count_(.+)",)),
    Export("miRDeep2", "mirna readcount precursor total", ids="mirna", after="total", bookkeeping=".+norm",
           repeats="max"),
    Export("NanoString RCC", "codeclass name count", ids="name accession", value="count",
           controls=_NANOSTRING_CONTROLS),
    Export("NanoString", "codeclass|classname name|probename|genename",
           ids="name|probename|genename accession", controls=_NANOSTRING_CONTROLS,
           bookkeeping="samplesabovethreshold|positiveflag|(avg|min|max)count|cv|stddevofcounts"),
    Export("GenomeStudio", ".+avg(beta|signal)", ids="targetid|idref|ilmnid probeid",
           quantities=(r"(.+?)[ ._-]+avg[ ._]beta", r"(.+?)[ ._-]+avg[ ._]signal")),
    Export("methylation signals", r".+(methylated(signal)?|signal[ab]) idref|targetid|cg\d+.*", None,
           quantities=(METHYLATED,)),
    Export("Olink", "sampleid olinkid npx|quantifiedvalue", ids="assay olinkid", sample="sampleid",
           value="npx quantifiedvalue", controls=_OLINK_CONTROLS, gaps=("no data",)),
    Export("Olink", "assay uniprotid olinkid", "rows", ids="olinkid", sample="assay", gaps=("no data",),
           bookkeeping="uniprotid|olinkid|unit|.*lo[dq]|missingdatafreq|normalization|assaywarning|plateid"
                       "|qc(warning|deviation).*|(inc|det|ext|amp)ctrl.*"),
    Export("SomaScan", "plateid slideid subarray sampleid", "rows", sample="sampleid", across="seqid",
           controls=_LABORATORY_SAMPLES),
    Export("FragPipe", "protein proteinid", ids="proteinid protein", controls=("protein", "contam_|rev_"),
           quantities=("(.+)[ .]MaxLFQ[ .]Intensity", "(.+)[ .]MaxLFQ[ .]Total[ .]Intensity",
                       "(.+)[ .]Razor[ .]Intensity", "(.+)(?<!Total)(?<!Unique)[ .]Intensity")),
    Export("FragPipe TMT", "index referenceintensity", ids="index", after="referenceintensity"),
    Export("DIA-NN", "run|filename proteingroup precursorid", ids="proteingroup", sample="run filename",
           value="pgmaxlfq pgnormalised", controls=_DIANN_CONTAMINANTS, paths=True),
    Export("DIA-NN", "proteingroup firstproteindescription", ids="precursorid proteingroup proteinids",
           after="firstproteindescription|n(proteotypic)?sequences|precursorid",
           controls=_DIANN_CONTAMINANTS, paths=True),
    Export("Spectronaut", "rfilename pgquantity", ids="pgproteingroups pgproteinaccessions",
           sample="rfilename", value="pgquantity", gaps=("filtered",)),
    Export("MZmine", "rowid|rowmz rowmz rowretentiontime", by_position=True,
           quantities=("(.+)[ .]Peak[ .]area", "(.+)[ .]Peak[ .]height")),
    Export("MZmine", "mzrangemin rtrangemin", by_position=True,
           quantities=("datafile:(.+):area", "datafile:(.+):height")),
    Export("MS-DIAL", "alignmentid averagertmin", after="msmsspectrum|eispectrum", by_position=True,
           spans="average|stdev", bookkeeping=".*(average|stdev)"),
    Export("Progenesis", "compound mz retentiontimemin chromatographicpeakwidthmin", ids="compound",
           spans="(normalised|raw)abundance", bookkeeping="(accepted|.*score|.*error|isotope).*",
           quantities=("(.+) Normalised abundance", "(.+) Raw abundance")),
    Export("Biocrates", "platebarcode|samplebarcode sampletype", "rows",
           sample="sampleidentification samplebarcode", gaps=("\u221e",), controls=_LABORATORY_SAMPLES,
           after="(plate|sample)barcode|sample(type|identification|description|volume)|wellposition"
                 "|(run|injection)number|measurementtime|material|species|op"),
    Export("Metabolon", "biochemical(name)?|metaboliteid compid|platform",
           ids="biochemical(name)?|metaboliteid compid",
           across="samplename|parentsamplename|clientidentifier"),
    Export("Nightingale", "sampleid totalc|serumc|xxlvldlp", "rows", sample="sampleid",
           gaps=("tag", "ndef"),
           bookkeeping="success|unit|(sub)?group|(edta|citrate)plasma|plasmasample|.*remarks.*"
                       "|(low|medium|high)(ethanol|glucose|lactate|pyruvate|glutamine|protein).*"
                       "|isopropylalcohol|.*pyrrolidone|polysaccharides|aminocaproicacid|gluconolactone"
                       "|unexpected.+|unidentified.+|belowlimitof.+"),
    # Last, since other programs have a column of this name too.
    Export("MaxQuant", "proteinids|majorityproteinids", None, ids="proteinids majorityproteinids",
           quantities=("LFQ[ ._]intensity[ ._](.+)", r"Reporter[ ._]intensity[ ._]corrected[ ._](\d+[ ._].+)",
                       "Intensity[ ._](.+)"),
           controls=("reverse|(potential)?contaminant|onlyidentifiedbysite|(majority)?proteinids",
                     r"\+$|CON__|REV__")),
)
# fmt: on
PLAIN = Export("", "", None)


def key(name: str) -> str:
    """What stays of a heading when R, or a later version of the program, respells it."""
    return re.sub(r"[\W_]", "", name).lower()


def export_of(header: Sequence[str], first_cells: Sequence[str] = ()) -> Export:
    """The export that has this header, and rows under it that start so; `PLAIN` if none does."""
    own = "\n".join(map(key, header[:LEADING_COLUMNS]))
    near = "\n".join([own, *map(key, first_cells)])
    for export in EXPORTS:
        marks = export.marks.split()
        if all(re.search(f"(?m)^(?:{mark})$", near if at else own) for at, mark in enumerate(marks)):
            return export
    return PLAIN


def named(patterns: str, names: Sequence[str]) -> list[int]:
    """The positions of the names that fit, in the order of the patterns."""
    keys = list(map(key, names)) if patterns else []
    return [at for pattern in patterns.split() for at, name in enumerate(keys) if re.fullmatch(pattern, name)]
