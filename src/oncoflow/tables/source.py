"""The text that holds a table, in a file or a worksheet: its lines, its rows, and any wrapping format."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import IO, NamedTuple

from oncoflow.errors import InputError
from oncoflow.tables.streams import bounded_lines, open_bytes, plain_name
from oncoflow.tables.workbook import WORKBOOK_SUFFIXES, worksheet_text

_OUT_OF_SCOPE = {
    "Illumina IDAT file": (".idat", "Make betas with SeSAMe or minfi first."),
    "Affymetrix CEL file": (".cel", "Normalise the arrays and export a matrix first."),
    "file of sequencing reads": (".bam .cram .sam .fastq .fq", "Count the reads first."),
    "R data file": (".rds .rda .rdata", "Export it with write.csv."),
    "spreadsheet of an older or other kind": (".xls .xlsb .ods .numbers", "Save it as .xlsx or CSV."),
    "raw mass spectrum": (".mzml .mzxml .raw .cdf", "Pick peaks and export a table first."),
    "single-cell or sparse matrix": (".mtx .loom .h5", "Export a row for each sample as h5ad or CSV."),
    "single NMR spectrum": (".nmrml .dx .jdx .jcamp", "Give its folder to a layer of kind nmr."),
    "JSON, XML or HTML document": (".json .xml .html", "Export the table as CSV or TSV."),
}


class Section(NamedTuple):
    """A format that wraps its table in other text: how the file starts, and the lines around the table."""

    name: str
    opening: str
    begin: str
    end: str


GEO = Section("GEO series matrix", r"!Series_", r"!series_matrix_table_begin", r"!series_matrix_table_end")
MWTAB = Section(
    "mwTab file", r"#METABOLOMICS WORKBENCH", r"(MS|NMR)_\w+_DATA_START", r"(MS|NMR)_\w+_DATA_END"
)
ILLUMINA = Section("Illumina file", r"\[Head|Illumina\b.{1,3}Inc", r"\[(Data|Assay)\]", r"\[[\w ]+\]")


@dataclass(frozen=True)
class Source:
    """Bytes that hold a table: a file's own, or a worksheet's text. `where` names it in messages."""

    path: Path
    where: str
    content: bytes | None = None

    def open(self) -> AbstractContextManager[IO[bytes]]:
        return open_bytes(self.path) if self.content is None else io.BytesIO(self.content)

    @contextmanager
    def lines(self) -> Iterator[Iterator[str]]:
        """Each line with its own line end and any byte-order mark, so that its bytes can be counted."""
        with self.open() as stream, io.TextIOWrapper(stream, encoding="utf-8", newline="") as text:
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
    return Source(path, str(path))


def section_of(source: Source) -> Section | None:
    with source.lines() as lines:
        first = next((line for line in islice(lines, 20) if line.strip("\ufeff \t\r\n,;")), "")
    return next(
        (kind for kind in (GEO, MWTAB, ILLUMINA) if re.match(kind.opening, first.lstrip('\ufeff "'))), None
    )


def marks(pattern: str, line: str) -> bool:
    """Whether a line is the one that begins or ends a section's table."""
    return re.match(rf'"?(?:{pattern})"?[\s,;"]*$', line) is not None


class Record(NamedTuple):
    """A row's stripped cells, and the numbers of its first and last lines."""

    cells: list[str]
    first: int
    last: int


def records(lines: Iterator[str], delimiter: str, source: Source, skipped_lines: int) -> Iterator[Record]:
    """The rows that are not blank."""
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    last = skipped_lines
    try:
        for row in reader:
            first, last = last + 1, skipped_lines + reader.line_num
            cells = list(map(str.strip, row))
            if any(cells):
                yield Record(cells, first, last)
    except csv.Error:
        raise open_quote(source.place(last + 1)) from None


def open_quote(place: str) -> InputError:
    return InputError(
        f"{place}: a cell runs on over other rows. Close or remove the quotation mark that starts it."
    )


def uneven_row(place: str, cells: int, width: int) -> InputError:
    cause = (
        "The file is truncated or a cell was lost. Download it again, or write NA for a missing value."
        if cells < width
        else "A cell holds an unquoted separator or decimal comma, or a column lacks a name. Mend the line."
    )
    return InputError(f"{place} has {cells} cell(s) where the header has {width}. {cause}")
