"""Excel workbooks, turned into tab-separated text so that one set of rules reads both."""

import csv
import datetime
import io
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from oncoflow.errors import InputError, some, suggestion
from oncoflow.notices import notify
from oncoflow.tables import limits
from oncoflow.tables.streams import damaged, uncompressed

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
                    f"{path} unpacks to more than 1 GB, the limit for a workbook. Save it as CSV."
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


def worksheet_text(path: Path, worksheet: str | None) -> tuple[str, bytes]:
    """A worksheet's name and text, with a line for each row. By default `Data`, else the first with cells."""
    with _opened(path) as book:
        sheets = {sheet.title: sheet for sheet in book.worksheets}
        if worksheet is None and "Data" in sheets and "Peak" in sheets:
            worksheet = "Data"
        if worksheet is None:
            filled = [
                name for name, sheet in sheets.items() if sheet.sheet_state == "visible" and _has_cells(sheet)
            ]
            if not filled:
                raise InputError(f"{path} is empty.")
            worksheet = filled[0]
            if filled[1:]:
                notify(
                    f"{path.name}: read worksheet {worksheet!r}, not {some(filled[1:])}; `worksheet` chooses."
                )
        if worksheet not in sheets:
            raise InputError(f"{path} has no worksheet {worksheet!r}. {suggestion(worksheet, sheets)}")
        return worksheet, _as_text(sheets[worksheet], path)


def _rows(sheet: Any) -> Iterator[tuple[Any, ...]]:
    # Some programs state wrong dimensions, which would cut the table short.
    sheet.reset_dimensions()
    return sheet.iter_rows(values_only=True)


def _has_cells(sheet: Any) -> bool:
    return any(cell is not None for row, _ in zip(_rows(sheet), range(1000), strict=False) for cell in row)


def _as_text(sheet: Any, path: Path) -> bytes:
    rows, width = [], 0
    for row in _rows(sheet):
        cells = [_spelled(cell) for cell in row]
        while cells and not cells[-1]:
            cells.pop()
        rows.append(cells)
        width = max(width, len(cells))
        if len(rows) * max(width, 10) > limits.SHEET_CELLS:
            raise InputError(
                f"{path} spans more than {limits.SHEET_CELLS:,} cells, the limit for a worksheet. "
                "Delete stray cells far from the table, or save it as CSV."
            )
    text = io.StringIO()
    csv.writer(text, delimiter="\t", lineterminator="\n").writerows(
        row + [""] * (width - len(row)) for row in rows
    )
    return text.getvalue().encode(errors="replace")


def _spelled(cell: object) -> str:
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0")
    if isinstance(cell, datetime.datetime):
        return str(cell).removesuffix(" 00:00:00")
    if isinstance(cell, bool):
        return str(cell).upper()
    return "" if cell is None else " ".join(str(cell).splitlines()).strip()
