"""A panel as a spreadsheet with live formulas, into which a laboratory types its values."""

import io
import zipfile
from collections.abc import Iterable
from datetime import datetime
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from openpyxl import Workbook
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE
from openpyxl.styles import Font, PatternFill
from openpyxl.utils import get_column_letter
from openpyxl.writer.excel import ExcelWriter

from oncoflow.assays.panel import LARGEST_LOG, SHALLOW
from oncoflow.engine.evaluation import EvaluatedStudy
from oncoflow.models.panel import panel_model
from oncoflow.models.panel.contract import Cells
from oncoflow.report.panel import score_columns

_SAMPLES = 300
# Stands for the sample's row in a formula.
_ROW = "#"
_NOTES = [
    "In Samples, type each sample's values into the yellow columns. Its results appear to their right.",
    "Formula gives the unit of each value. Leave a missing value blank; it takes the training mean.",
    "The status catches missing and impossible values. `oncoflow predict` checks a sample more thoroughly.",
    "Working shows each step. A depth is the geometric mean of the references over their usual amounts.",
]


def panel_workbook(evaluated: EvaluatedStudy) -> bytes:
    """An .xlsx file. No name enters a formula, and equal input gives equal bytes."""
    table, pipeline = evaluated.panel, evaluated.pipelines[evaluated.leaderboard.winner]
    inputs, model = table[table["role"] != "intercept"], panel_model(pipeline.decision.outcome)
    headings = inputs["layer"] + "." + inputs["marker"] if len(pipeline.layers) > 1 else inputs["marker"]
    steps, faults = _Steps(table), []
    for name, layer in pipeline.layers.items():
        faults += steps.add_layer(name, layer.featurizer, headings, least=pipeline.min_coverage)
    scores = [steps.add_score(name, column) for name, column in score_columns(table).items()]
    labels = pipeline.decision.classes if pipeline.outcome.predicts_labels else []
    classes = {name: f"Notes!$B${row}" for row, name in enumerate(labels, len(_NOTES) + 1)}
    cells = Cells(scores, classes, partial(steps.constant, row=len(inputs)), steps.add)
    results = model.sheet_results(pipeline.decision, cells)
    given = f"COUNT(B{_ROW}:{get_column_letter(len(inputs) + 1)}{_ROW})"
    refused = steps.add("refused", f"OR({','.join(faults)})")
    results = {name: f'IF({refused},"",{formula})' for name, formula in results.items()}
    results["status"] = (
        f'IF({given}=0,"",IF({refused},"not scored: check for gaps, wrong units and failed references",'
        f'IF({given}<{len(inputs)},"some values are missing","ok")))'
    )

    book = Workbook()
    book.remove(book.worksheets[0])
    samples = _sheet(book, "Samples", [["sample", *headings, *results]])
    _fill(samples, results.values(), first_column=len(inputs) + 2)
    yellow = PatternFill("solid", fgColor="FFF9DB")
    for row in samples.iter_rows(min_row=2, max_col=len(inputs) + 1):
        for cell in row:
            cell.fill = yellow
    _sheet(book, "Formula", [table.columns, *table.itertuples(index=False)])
    _fill(_sheet(book, "Working", [steps.headings]), steps.formulas, first_column=1)
    _sheet(book, "Notes", [*([note] for note in _NOTES), *(["Class", name] for name in classes)])
    return _undated(book)


class _Steps:
    """The columns of the sheet Working. Rows of panel.csv are columns of Samples, in the same order."""

    def __init__(self, table: pd.DataFrame) -> None:
        self.table = table
        self.headings: list[str] = []
        self.formulas: list[str] = []
        self.levels: dict[int, str] = {}

    def add(self, heading: str, formula: str) -> str:
        """Gives the new column's cell."""
        self.headings.append(heading)
        self.formulas.append(formula)
        return f"Working!{get_column_letter(len(self.formulas))}{_ROW}"

    def constant(self, column: str, row: int) -> str:
        return f"Formula!${get_column_letter(self.table.columns.get_loc(column) + 1)}${row + 2}"

    def add_layer(self, name: str, featurizer: Any, headings: pd.Series, *, least: float) -> list[str]:
        """The steps of `PanelFeatures`. Gives the conditions under which a sample is refused."""
        reading, rows = featurizer.reading, self.table[self.table["layer"] == name]
        cells = {row: f"Samples!{get_column_letter(row + 2)}{_ROW}" for row in rows.index}
        power = f"(2^MIN(N({{}}),{LARGEST_LOG:g})-1)"
        amounts = {row: (power if reading.logged else "N({})").format(cell) for row, cell in cells.items()}
        every, (lowest, highest) = ",".join(cells.values()), reading.bounds
        faults = [f"MIN({every})<{lowest:g}"] if np.isfinite(lowest) else []
        faults += [f"MAX({every})>{highest:g}"] if np.isfinite(highest) else []
        depth = "1"
        if len(references := rows.index[rows["role"] == "reference"]):
            detected = "+".join(f"({amounts[row]}>0)" for row in references)
            logs = (
                f"IF({amounts[row]}>0,LN({amounts[row]}/{self.constant('usual', row)}),0)"
                for row in references
            )
            depth = self.add(f"depth of {name}", f"EXP(({'+'.join(logs)})/MAX({detected},1))")
            faults.append(f"2*({detected})<{len(references)}")
        if reading.counts:
            faults.append(f"AND({depth}<{SHALLOW},MAX({','.join(amounts.values())})<={LARGEST_LOG:g})")
        far = []
        for row, marker in rows[rows["role"] == "marker"].iterrows():
            low, high, centre, offset = (
                self.constant(key, row) for key in ("low", "high", "centre", "offset")
            )
            level = amounts[row]
            if not np.isnan(marker["offset"]):
                level = f"LOG(MAX({level},0)/{depth}+{offset},2)"
            level = self.add(f"level of {headings[row]}", f"IF(ISNUMBER({cells[row]}),{level},{centre})")
            self.levels[row] = f"MIN(MAX({level},{low}),{high})"
            far.append(f"ABS({level}-{centre})/{float(featurizer.table['spread'][marker['marker']])!r}")
        faults.append(f"MEDIAN({','.join(far)})>{float(featurizer.distance_limit_)!r}")
        return [*faults, f"COUNT({every})<{least * len(cells):g}"]

    def add_score(self, name: str, column: str) -> str:
        terms = [f"{self.constant(column, row)}*{level}" for row, level in self.levels.items()]
        return self.add(f"score for {name}", "+".join([self.constant(column, len(self.table) - 1), *terms]))


def _sheet(book: Workbook, title: str, rows: Iterable[Iterable[Any]]) -> Any:
    """A sheet of constants, in which text is text even if it starts with an equals sign."""
    sheet = book.create_sheet(title)
    for row, values in enumerate(rows, 1):
        for column, value in enumerate(values, 1):
            if isinstance(value, str):
                sheet.cell(row, column, ILLEGAL_CHARACTERS_RE.sub(" ", value)).data_type = "s"
            elif not pd.isna(value):
                sheet.cell(row, column, value)
    for cell in sheet[1]:
        cell.font = Font(bold=True)
        sheet.column_dimensions[cell.column_letter].width = np.clip(len(cell.value or "") + 2, 12, 40)
    sheet.freeze_panes = "B2"
    return sheet


def _fill(sheet: Any, formulas: Iterable[str], *, first_column: int) -> None:
    for column, formula in enumerate(formulas, first_column):
        for row in range(2, _SAMPLES + 2):
            sheet.cell(row, column, "=" + formula.replace(_ROW, str(row)))


def _undated(book: Workbook) -> bytes:
    book.properties.created = book.properties.modified = datetime(2000, 1, 1)
    dated, undated = io.BytesIO(), io.BytesIO()
    ExcelWriter(book, zipfile.ZipFile(dated, "w")).save()
    with zipfile.ZipFile(dated) as source, zipfile.ZipFile(undated, "w") as target:
        for name in source.namelist():
            target.writestr(zipfile.ZipInfo(name), source.read(name), zipfile.ZIP_DEFLATED)
    return undated.getvalue()
