"""Telling a grid's measurements from the labels, ids and notes around them."""

import re
from collections.abc import Collection
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from oncoflow.errors import InputError, some
from oncoflow.notices import notify
from oncoflow.tables import vocabulary
from oncoflow.tables.formats import Plan
from oncoflow.tables.grid import UNDETECTED, Grid
from oncoflow.tables.spelling import PLAIN_NUMBER, looks_numeric


def select(grid: Grid, plan: Plan, *, ignore: Collection[str], known: Collection[str]) -> pd.DataFrame:
    """Samples by features. Whatever else the grid holds is left out with a notice, or refused."""
    name, by_rows = Path(grid.where).name, plan.samples_in == "rows"
    row_labels, column_labels = np.array(plan.row_labels, object), np.array(plan.column_labels, object)
    planned_rows, planned_columns = np.ones(grid.height, bool), column_labels != ""
    planned_rows[list(plan.skipped_rows)] = False
    rows, columns = planned_rows & (row_labels != "") & (row_labels != "NA"), planned_columns.copy()
    samples, features = (rows, columns) if by_rows else (columns, rows)
    sample_labels, feature_labels = (row_labels, column_labels) if by_rows else (column_labels, row_labels)
    is_known = pd.Index(sample_labels).isin(known)

    features &= ~_metadata_by_name(feature_labels, ignore)
    if not by_rows:
        samples &= is_known | [
            not (vocabulary.describes_features(label) or label in ignore) for label in column_labels
        ]
    # A known sample is never taken for a note: words in it are faults, and are reported below.
    columns &= ~_mostly_words(grid, rows, columns, along="columns") | (False if by_rows else is_known)
    rows &= ~_mostly_words(grid, rows, columns, along="rows") | (is_known if by_rows else False)
    if not rows.any() or not columns.any():
        raise _no_measurements(grid)
    _refuse_words(grid, rows, columns, plan)
    if by_rows:
        columns &= ~_recoded_labels(grid, rows, columns)

    numbers = grid.numbers(rows, columns)
    if plan.missing_code is not None and (coded := numbers == plan.missing_code).any():
        numbers[coded] = np.nan
        notify(
            f"{name}: {coded.sum()} values of {plan.missing_code:g} were read as missing, as the format has it."
        )
    undetected = grid.cells.only(grid.cells.kinds == UNDETECTED)
    if count := np.count_nonzero(rows[undetected.rows] & columns[undetected.columns]):
        notify(f"{name}: {count} cells such as {undetected.texts[0].as_py()!r} were read as missing.")
    for axis, labels in (
        ("rows", row_labels[planned_rows & ~rows]),
        ("columns", column_labels[planned_columns & ~columns]),
    ):
        if len(labels):
            listed = some((label or "(no id)" for label in labels), limit=12)
            notify(f"{name}: {len(labels)} {axis} hold no measurements and were left out: {listed}.")
    values = pd.DataFrame(numbers, index=row_labels[rows], columns=column_labels[columns], copy=False)
    return _checked_samples(values if by_rows else values.T, grid.where)


def _metadata_by_name(labels: np.ndarray, ignore: Collection[str]) -> np.ndarray:
    folded = pa.array([name.lower() for name in ignore], pa.string())
    texts = pa.array(labels, pa.string())
    # Ignoring 'set' must not take the gene SET, so other cases count only for labels that are not capitals.
    found = pc.or_(
        pc.is_in(texts, pa.array(list(ignore), pa.string())),
        pc.and_not(pc.is_in(pc.utf8_lower(texts), folded), pc.utf8_is_upper(texts)),
    ).to_numpy(zero_copy_only=False)
    for at in np.flatnonzero(~pc.match_substring_regex(texts, "[0-9]").to_numpy(zero_copy_only=False)):
        found[at] |= vocabulary.describes_samples(labels[at])
    found |= pc.starts_with(texts, "Unnamed: ").to_numpy(zero_copy_only=False)
    # In a spectrum every measurement is headed by a number.
    is_number = pc.match_substring_regex(texts, f"^{PLAIN_NUMBER}$").to_numpy(zero_copy_only=False)
    if is_number.mean() > 0.8 and sum(map(vocabulary.is_chemical_shift, labels[is_number][:50])) > 25:
        found |= ~is_number
    return found


def _mostly_words(grid: Grid, rows: np.ndarray, columns: np.ndarray, *, along: str) -> np.ndarray:
    """Which rows, or columns, hold more words than numbers. Misspelt numbers count as neither."""
    words = grid.words.only(rows[grid.words.rows] & columns[grid.words.columns])
    words = words.only(
        ~pc.match_substring_regex(words.texts, r"^[<>~]? ?-?[0-9][0-9.,]* ?%?$").to_numpy(
            zero_copy_only=False
        )
    )
    if along == "rows":
        counts = np.bincount(words.rows, minlength=len(rows))
        numbers = grid.numbers(counts > 0, columns)
    else:
        counts = np.bincount(words.columns, minlength=len(columns))
        numbers = grid.numbers(rows, counts > 0).T
    mostly = counts > 0
    mostly[mostly] = counts[mostly] > np.count_nonzero(~np.isnan(numbers), axis=1)
    return mostly


def _no_measurements(grid: Grid) -> InputError:
    if len(grid.header) == 1:
        return InputError(
            f"{grid.where} has a single column. Separate its cells with tabs, commas or semicolons."
        )
    return InputError(
        f"{grid.where} has no column of measurements, only {some(grid.header, 6)}. Is it a sample sheet, "
        "or do its numbers carry units?"
    )


def _refuse_words(grid: Grid, rows: np.ndarray, columns: np.ndarray, plan: Plan) -> None:
    words = grid.words.only(rows[grid.words.rows] & columns[grid.words.columns])
    if not len(words.rows):
        return
    row, column, text = words.rows[0], words.columns[0], words.texts[0].as_py()
    feature = plan.column_labels[column] if plan.samples_in == "rows" else plan.row_labels[row]
    if looks_numeric(text):
        advice = "Use one decimal mark throughout, and no thousands separators."
    elif re.match(r"[<>]", text):
        advice = "Replace values beyond a detection limit with a number or NA."
    else:
        advice = f"Correct it, write NA if it is missing, or list {feature!r} under `ignore` if that is no measurement."
    others = f" (nor are {len(words.rows) - 1} more cells)" if len(words.rows) > 1 else ""
    raise InputError(
        f"{grid.place(row)}, column {grid.header[column]!r}: {text[:60]!r} is not a number{others}. {advice}"
    )


def _recoded_labels(grid: Grid, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Which columns only repeat a column of text in small whole numbers, as 0 and 1 for control and case."""
    recoded = np.zeros(len(columns), bool)
    for at in grid.verbatim:
        texts = np.array(grid.column(at), object)
        labelled = rows & (texts != "") & (texts != "NA")
        codes, levels = pd.factorize(texts[labelled])
        if columns[at] or len(levels) < 2 or len(codes) < 4 * len(levels):
            continue
        firsts = np.zeros(len(rows), bool)
        firsts[np.flatnonzero(labelled)[np.unique(codes, return_index=True)[1]]] = True
        keys = grid.numbers(firsts, columns)
        suspects = columns.copy()
        suspects[columns] = (np.isin(keys, np.arange(-1, len(levels) + 1)).all(axis=0)) & (
            np.diff(np.sort(keys, axis=0), axis=0) != 0
        ).all(axis=0)
        recoded[suspects] |= (grid.numbers(labelled, suspects) == keys[:, suspects[columns]][codes]).all(
            axis=0
        )
    return recoded


def _checked_samples(values: pd.DataFrame, where: str) -> pd.DataFrame:
    numbers = values.to_numpy()
    empty = np.isnan(numbers[:, :100]).all(axis=1)
    empty[empty] = np.isnan(numbers[empty]).all(axis=1)
    if empty.all():
        raise InputError(f"{where} holds no numbers. If its cells are formulas, open it and save it again.")
    if empty.any():
        notify(f"{Path(where).name}: left out, having no values: {some(values.index[empty], 12)}.")
        values = values[~empty]
    index = values.index
    if index.has_duplicates:
        raise InputError(
            f"{where}: the sample id {some(index[index.duplicated()].unique())} occurs more than once. Give "
            "replicates their own ids, with one `patient` in the sheet, or remove the copies."
        )
    return values
