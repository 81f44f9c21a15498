"""Excel workbooks, turned into tab-separated text so that one set of rules reads both."""

import csv
import datetime
import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

from oncoflow.errors import InputError, some, suggestion
from oncoflow.notices import notify
from oncoflow.tables.files import limits
from oncoflow.tables.files.streams import damaged, uncompressed

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm")


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    import openpyxl

    with uncompressed(path) as plain, plain.open("rb") as file, warnings.catch_warnings():
        # openpyxl warns of styles and extensions that it skips; none of them holds values.
        warnings.filterwarnings("ignore", module="openpyxl")
        try:
            size = sum(member.file_size for member in zipfile.ZipFile(file).infolist())
            limits.check_unpacked_size(path, size, plain.stat().st_size)
            if size > limits.WORKBOOK_BYTES:
                raise InputError(
                    f"{path} unpacks to more than 500 MB, the limit for a workbook. Save it as CSV."
                )
            with closing(
                openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)
            ) as book:
                yield book
        except InputError:
            raise
        except Exception as error:  # openpyxl passes on whatever its XML and zip layers raise
            raise damaged(path, error) from None


def worksheet_names(path: Path) -> list[str]:
    with _opened(path) as book:
        return list(book.sheetnames)


def worksheet_text(path: Path, worksheet: str | None, *, of_numbers: bool) -> tuple[str, str]:
    """A worksheet's name, and its text with a line for each row."""
    with _opened(path) as book:
        sheets = {sheet.title: sheet for sheet in book.worksheets}
        if worksheet is None:
            worksheet = "Data" if {"Data", "Peak"} <= set(sheets) else _likeliest(sheets, path, of_numbers)
        if worksheet not in sheets:
            raise InputError(f"{path} has no worksheet {worksheet!r}. {suggestion(worksheet, sheets)}")
        return worksheet, _as_text(sheets[worksheet], path)


def _likeliest(sheets: dict[str, Any], path: Path, of_numbers: bool) -> str:
    """Of the worksheets that hold a table, the first rich in numbers, or else one named for the samples."""
    numbers = {}
    for name, sheet in sheets.items():
        top = islice(_rows(sheet), 50) if sheet.sheet_state == "visible" else ()
        rows = [[cell for cell in row if cell is not None] for row in top]
        if sum(len(row) > 1 for row in rows) > 1:
            numbers[name] = sum(isinstance(cell, int | float) for row in rows for cell in row)
    tables = list(numbers) or list(sheets)[:1]
    if of_numbers:
        fitting = [name for name in numbers if 2 * numbers[name] > max(numbers.values())]
    else:
        fitting = [name for name in numbers if re.match("(?i)sample|clinical|pheno|label", name)]
    chosen = (fitting or tables)[0]
    if others := [name for name in tables if name != chosen]:
        notify(f"{path.name}: read the worksheet {chosen!r}, not {some(others)}; `worksheet` overrides that.")
    return chosen


def _rows(sheet: Any) -> Iterator[tuple[Any, ...]]:
    # Some programs state wrong dimensions, which would cut the table short.
    sheet.reset_dimensions()
    return sheet.iter_rows(values_only=True)


def _as_text(sheet: Any, path: Path) -> str:
    rows, width, visited = [], 0, 0
    for row in _rows(sheet):
        cells = [_spelled(cell) for cell in row] if row.count(None) < len(row) else []
        while cells and not cells[-1]:
            cells.pop()
        rows.append(cells)
        width, visited = max(width, len(cells)), visited + max(len(row), 10)
        if max(len(rows) * width, visited) > limits.WORKSHEET_CELLS:
            raise InputError(
                f"{path} spans more than {limits.WORKSHEET_CELLS:,} cells, the limit for a worksheet. "
                "Delete stray cells far from the table, or save it as CSV."
            )
    text = io.StringIO()
    csv.writer(text, delimiter="\t", lineterminator="\n").writerows(
        row + [""] * (width - len(row)) for row in rows
    )
    return text.getvalue().encode(errors="replace").decode()


def _spelled(cell: object) -> str:
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0")
    if isinstance(cell, datetime.datetime):
        return str(cell).removesuffix(" 00:00:00")
    if isinstance(cell, bool):
        return str(cell).upper()
    return "" if cell is None else " ".join(str(cell).splitlines()).strip()
