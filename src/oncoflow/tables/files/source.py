"""The text that holds a table, in a file or a worksheet: its lines, its rows, and any wrapping format."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import IO, NamedTuple

from oncoflow.errors import InputError
from oncoflow.tables.files.r_data import R_SUFFIXES, read_r_table
from oncoflow.tables.files.streams import bounded_lines, open_text, plain_name
from oncoflow.tables.files.workbook import WORKBOOK_SUFFIXES, worksheet_text

_OUT_OF_SCOPE = {
    "Illumina IDAT file": (".idat", "Make betas with SeSAMe or minfi first."),
    "Affymetrix CEL file": (".cel", "Normalise the arrays and export a matrix first."),
    "file of sequencing reads": (".bam .cram .sam .fastq .fq", "Count the reads first."),
    "mzTab or mzIdentML report": (".mztab .mzid", "Export its table of abundances as CSV or TSV."),
    "file of variants": (".vcf .bcf", "Make a table with a number for each sample and feature."),
    "spreadsheet of an older or other kind": (".xls .xlsb .ods .numbers", "Save it as .xlsx or CSV."),
    "raw mass spectrum": (".mzml .mzxml .raw .cdf", "Pick peaks and export a table first."),
    "single-cell or sparse matrix": (".mtx .loom .h5", "Export a row for each sample as h5ad or CSV."),
    "single NMR spectrum": (".nmrml .dx .jdx .jcamp", "Give its folder to a layer of kind nmr."),
    "JSON, XML or HTML document": (".json .xml .html", "Export the table as CSV or TSV."),
}


class Wrapper(NamedTuple):
    """A format that wraps its table in other text: how the file starts, and the lines around the table."""

    name: str
    opening: str
    begin: str
    end: str
    is_closed: bool = True


GEO = Wrapper("GEO series matrix", r"!Series_", r"!series_matrix_table_begin", r"!series_matrix_table_end")
MWTAB = Wrapper(
    "mwTab file", r"#METABOLOMICS WORKBENCH", r"(MS|NMR)_\w+_DATA_START", r"(MS|NMR)_\w+_DATA_END"
)
ILLUMINA = Wrapper(
    "Illumina report",
    r"\[Head|Illumina\b.{1,3}Inc(?!.*Studio)",
    r"\[(Data|Assay|(Sample|Group) \w+ Profile)\]",
    r"\[[\w ]+\]",
    is_closed=False,
)
RCC = Wrapper("NanoString RCC file", "<Header>", "<Code_Summary>", "</Code_Summary>")
ADAT = Wrapper("SomaScan ADAT file", r"\^HEADER|!Checksum", r"\^TABLE_BEGIN", r"\^TABLE_END", is_closed=False)


@dataclass(frozen=True)
class Source:
    """The text that holds a table: a file's own, or a worksheet's `content`. `where` names it in messages."""

    path: Path
    where: str
    content: str | None = None

    @contextmanager
    def text(self) -> Iterator[IO[str]]:
        with open_text(self.path) if self.content is None else io.StringIO(self.content) as text:
            yield text

    @contextmanager
    def lines(self) -> Iterator[Iterator[str]]:
        with self.text() as text:
            yield bounded_lines(text, self.where)

    def place(self, line: int) -> str:
        return f"{self.where}, {'line' if self.content is None else 'row'} {line}"


def source_of(path: Path, worksheet: str | None, *, of_numbers: bool = False) -> Source:
    suffix = plain_name(path).suffix.lower()
    for kind, (suffixes, advice) in _OUT_OF_SCOPE.items():
        if suffix in suffixes.split():
            raise InputError(f"{path} is not read as a table, as its suffix marks it: {kind}. {advice}")
    if suffix in WORKBOOK_SUFFIXES:
        name, content = worksheet_text(path, worksheet, of_numbers=of_numbers)
        return Source(path, f"{path} (worksheet {name})", content)
    if suffix in R_SUFFIXES:
        table = read_r_table(path, worksheet, of_numbers=of_numbers)
        return Source(path, str(path), table.to_csv(sep="\t", index=False, float_format="%.15g"))
    return Source(path, str(path))


def wrapper_of(source: Source) -> Wrapper | None:
    with source.lines() as lines:
        first = next((line for line in islice(lines, 20) if line.strip(" \t\n,;")), "")
    return next(
        (kind for kind in (GEO, MWTAB, ILLUMINA, RCC, ADAT) if re.match(kind.opening, first.lstrip(' "'))),
        None,
    )


def marks(pattern: str, line: str) -> bool:
    """Whether a line is the one that begins or ends a wrapped table."""
    return re.match(rf'"?(?:{pattern})"?[\s,;"]*$', line) is not None


class Record(NamedTuple):
    """A row's cells, and the numbers of its first and last lines."""

    cells: list[str]
    first: int
    last: int


def records(
    lines: Iterator[str], delimiter: str, source: Source, skipped_lines: int, *, strip: bool = True
) -> Iterator[Record]:
    """The rows that are not blank."""
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    last = skipped_lines
    try:
        for row in reader:
            first, last = last + 1, skipped_lines + reader.line_num
            if any(map(str.strip, row)):
                yield Record(list(map(str.strip, row)) if strip else row, first, last)
    except csv.Error:
        raise open_quote(source.place(last + 1)) from None


def open_quote(place: str) -> InputError:
    return InputError(
        f"{place}: a cell runs on over other rows. Close or remove the quotation mark that starts it."
    )
