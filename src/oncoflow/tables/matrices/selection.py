"""Telling a grid's measurements from the labels, ids and notes around them."""

import re
from collections.abc import Callable, Collection
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from oncoflow.errors import InputError, some
from oncoflow.notices import notify
from oncoflow.tables.files import vocabulary
from oncoflow.tables.files.censoring import censored_value
from oncoflow.tables.files.rows import holds
from oncoflow.tables.files.spelling import MISSING, looks_numeric
from oncoflow.tables.matrices.grid import CENSORED, Grid
from oncoflow.tables.matrices.labelling import Labelling
from oncoflow.tables.matrices.matrix import Matrix
from oncoflow.tables.matrices.options import StudyIds, TableOptions
from oncoflow.tables.matrices.sample_names import members

_MOST_CLASSES = 20


def select(labelling: Labelling, options: TableOptions, known: Collection[str]) -> Matrix:
    """Samples by features. Whatever else the grid holds is left out with a notice, or refused."""
    grid, ignore = labelling.grid, options.ignore
    row_labels, column_labels = (
        np.array(labelling.row_labels, object),
        np.array(labelling.column_labels, object),
    )
    labelled_rows, labelled_columns = np.ones(grid.height, bool), column_labels != ""
    labelled_rows[list(labelling.skipped_rows)] = False
    rows, columns = labelled_rows & (row_labels != "") & (row_labels != "NA"), labelled_columns.copy()
    # A known sample is never taken for a note: words in it are faults, and are reported.
    if labelling.samples_in == "rows":
        rows &= [
            label in known or not (vocabulary.is_summary(label) or label in ignore) for label in row_labels
        ]
        columns &= _wanted(column_labels, options, lambda named: grid.numbers(rows, named))
        columns &= ~_mostly_words(grid, rows, columns, along="columns")
        rows &= ~_mostly_words(grid, rows, columns, along="rows") | pd.Index(row_labels).isin(known)
        columns &= ~_recoded_labels(grid, rows, columns)
    else:
        is_known = pd.Index(column_labels).isin(known)
        columns &= is_known | [
            not (vocabulary.describes_features(name) or name in ignore) for name in column_labels
        ]
        rows &= _wanted(row_labels, options, lambda named: grid.numbers(named, columns).T)
        columns &= ~_mostly_words(grid, rows, columns, along="columns") | is_known
        rows &= ~_mostly_words(grid, rows, columns, along="rows")
    if not rows.any() or not columns.any():
        raise _no_measurements(grid)
    left_out = {
        "rows": row_labels[labelled_rows & ~rows],
        "columns": column_labels[labelled_columns & ~columns],
    }
    for axis, labels in left_out.items():
        if len(labels):
            listed = some((label or "(no id)" for label in labels), limit=12)
            notify(f"{grid.name}: left out these {axis}, as they are not measurements: {listed}.")
    samples = rows if labelling.samples_in == "rows" else columns
    samples &= ~_strangers(labelling, rows, columns, known)
    _refuse_words(grid, rows, columns, labelling)
    numbers = grid.numbers(rows, columns)
    if labelling.missing_code is not None and (coded := numbers == labelling.missing_code).any():
        numbers[coded] = np.nan
        notify(f"{grid.name}: {coded.sum()} values of {labelling.missing_code:g} were read as missing.")
    # A mask would be a quarter as large as a matrix of betas.
    extremes = [extreme.reduce(numbers, axis=None, initial=0) for extreme in (np.fmin, np.fmax)]
    infinite = np.isinf(numbers if np.isinf(extremes).any() else numbers[:0])
    _place_censored(grid, rows, columns, numbers)
    values = pd.DataFrame(numbers, index=row_labels[rows], columns=column_labels[columns], copy=False)
    if labelling.samples_in == "columns":
        values, infinite = values.T, infinite.T
    matrix = Matrix(values, labelling.names, grid.where, repeats=options.repeats or labelling.repeats)
    written = f"{infinite.sum()} infinite values, such as {matrix.locate(infinite)}" if infinite.any() else ""
    return replace(matrix, values=_checked_samples(values, grid), infinities=written)


def _strangers(
    labelling: Labelling, rows: np.ndarray, columns: np.ndarray, known: Collection[str]
) -> np.ndarray:
    """The would-be samples to skip: for a study, all that are not its own; otherwise, faulty outsiders.

    Without a sheet, an outsider is named as a control is, occurs three times or more, or has no digit
    where most names do.
    """
    grid, in_rows = labelling.grid, labelling.samples_in == "rows"
    samples, labels = (rows, labelling.row_labels) if in_rows else (columns, labelling.column_labels)
    names = pd.Index(labels).where(samples, "")
    has_digit, copies = np.asarray(names.str.contains(r"\d")), names.map(names.value_counts()).to_numpy()
    odd = names.map(vocabulary.is_control).to_numpy(bool) | (copies > 2)
    odd |= ~has_digit & (2 * has_digit.sum() > samples.sum())
    is_member = members(labels, known) & samples
    outside = samples & (~is_member if is_member.any() else odd)
    words = grid.words.only(rows[grid.words.rows] & columns[grid.words.columns])
    faulty = copies > 1
    faulty[words.rows if in_rows else words.columns] = True
    numbers = grid.numbers(outside, columns) if in_rows else grid.numbers(rows, outside).T
    faulty[outside] |= np.isinf(numbers).any(axis=1)
    skipped = outside & faulty
    if is_member.any() and isinstance(known, StudyIds):
        known.strangers += names[outside].unique().tolist()
        if (skipped & ~odd).any():
            notify(
                f"{grid.name}: {some(names[skipped & ~odd].unique())} repeat or hold other things than "
                "numbers. List them under `ignore`, or a model will refuse this file, which it reads without "
                "the sheet."
            )
        return outside
    if skipped.sum() == samples.sum():
        return np.zeros_like(skipped)
    if skipped.any():
        notify(
            f"{grid.name}: left out {some(names[skipped].unique(), 12)}, which are not named like samples, "
            "and repeat or hold other things than numbers."
        )
    return skipped


def _wanted(
    labels: np.ndarray, options: TableOptions, numbers_of: Callable[[np.ndarray], np.ndarray]
) -> np.ndarray:
    """The features that `keep` lists, by name or pattern; without it, all but facts about samples."""
    if not options.keep:
        return ~_metadata(labels, options.ignore, numbers_of)
    names = pd.Series(labels)
    kept = names.isin(options.keep).to_numpy()
    for entry in set(options.keep).difference(labels):
        if (fitting := names.str.fullmatch(re.escape(entry).replace(r"\*", ".*"))).any():
            kept |= fitting.to_numpy()
        else:
            notify(f"{options.path.name}: `keep` lists {entry!r}, which fits no feature.")
    return kept & ~names.isin(options.ignore).to_numpy()


def _place_censored(grid: Grid, rows: np.ndarray, columns: np.ndarray, numbers: np.ndarray) -> None:
    """Write the values beyond a detection limit into the `numbers` of these rows and columns."""
    cells = grid.cells.only(grid.cells.kinds == CENSORED)
    cells = cells.only(rows[cells.rows] & columns[cells.columns])
    if not len(cells.rows):
        return
    encoded = cells.texts.dictionary_encode()
    spellings = encoded.dictionary.to_pylist()
    values = np.array([censored_value(spelling, grid.style) for spelling in spellings])
    places = np.cumsum(rows)[cells.rows] - 1, np.cumsum(columns)[cells.columns] - 1
    numbers[places] = values[encoded.indices.to_numpy()]
    notify(
        f"{grid.name}: {len(cells.rows)} cells such as {some(spellings)} lie beyond a detection limit. "
        "Those below it count as low, and those above it as high."
    )


def _metadata(
    labels: np.ndarray, ignore: Collection[str], numbers_of: Callable[[np.ndarray], np.ndarray]
) -> np.ndarray:
    """Which would-be features are named as facts about the samples. `numbers_of` gives a column for each."""
    texts = pa.array(labels, pa.string())
    found = holds(pc.is_in(texts, pa.array([*ignore, "Unnamed: 0"], pa.string())))
    folded, coded = {name.lower() for name in ignore}, np.zeros(len(labels), bool)
    has_digit = _fits(texts, "[0-9]")
    for at in np.flatnonzero(~has_digit):
        # Ignoring 'set' must not take the gene SET.
        found[at] |= labels[at].lower() in folded and not labels[at].isupper()
        found[at] |= vocabulary.describes_samples(labels[at])
        coded[at] = vocabulary.names_a_code(labels[at])
    # Codes are whole numbers, which a 'tissue factor' or an 'acetyl group' is not.
    found[coded] |= ~(np.modf(numbers_of(coded))[0] > 0).any(axis=0)
    # In a spectrum every measurement is headed by a number.
    if np.mean([vocabulary.is_chemical_shift(label) for label in labels[:: 1 + len(labels) // 100]]) > 0.8:
        found |= ~has_digit
    return found


def _fits(texts: pa.Array, pattern: str) -> np.ndarray:
    return holds(pc.match_substring_regex(texts, pattern))


def _mostly_words(grid: Grid, rows: np.ndarray, columns: np.ndarray, *, along: str) -> np.ndarray:
    """Which rows, or columns, hold more words than numbers. Misspelt numbers count as neither."""
    words = grid.words.only(rows[grid.words.rows] & columns[grid.words.columns])
    words = words.only(~_fits(words.texts, r"^[<>~(]? ?-?[0-9][0-9.,]*[)-]?$"))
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


def _refuse_words(grid: Grid, rows: np.ndarray, columns: np.ndarray, labelling: Labelling) -> None:
    words = grid.words.only(rows[grid.words.rows] & columns[grid.words.columns])
    if not len(words.rows):
        return
    row, column, text = words.rows[0], words.columns[0], words.texts[0].as_py()
    either = f"{labelling.column_labels[column]!r} or {labelling.row_labels[row]!r}"
    if looks_numeric(text):
        advice = "Use one decimal mark throughout, and no thousands separators."
    elif re.match(r"[<>]", text):
        advice = "Write a value beyond a detection limit as <LOD or >ULOQ, or with the bare limit, as <0.05."
    else:
        advice = f"Correct it, write NA if it is missing, or list {either} under `ignore`."
    others = f" (nor are {len(words.rows) - 1} more cells)" if len(words.rows) > 1 else ""
    raise InputError(
        f"{grid.place(row)}, column {grid.header[column]!r}: {text[:60]!r} is not a number{others}. {advice}"
    )


def _recoded_labels(grid: Grid, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Which columns only repeat a column of labels in small whole numbers, as 0 and 1 for control and case.

    Several labels may share a number, as subtypes and misspellings do.
    """
    recoded = np.zeros(len(columns), bool)
    for at in (at for at in grid.verbatim if not columns[at]):
        labels = np.array([label.casefold() for label in grid.column(at)], object)
        labelled = rows & ~pd.Index(labels).isin(MISSING)
        levels, classes = pd.factorize(labels[labelled])
        # With few samples to a label, a measurement could follow the labels by chance.
        if not 2 <= len(classes) <= min(_MOST_CLASSES, len(levels) / 4):
            continue
        firsts = np.zeros(len(rows), bool)
        firsts[np.flatnonzero(labelled)[np.unique(levels, return_index=True)[1]]] = True
        keys = grid.numbers(firsts, columns)
        could = np.isin(keys, np.arange(-1, len(classes) + 1)).all(axis=0) & (keys != keys[0]).any(axis=0)
        suspects = columns.copy()
        suspects[columns] = could
        found = grid.numbers(labelled, suspects)
        recoded[suspects] |= ((found == keys[:, could][levels]) | np.isnan(found)).all(axis=0)
    return recoded


def _checked_samples(values: pd.DataFrame, grid: Grid) -> pd.DataFrame:
    numbers = values.to_numpy()
    empty = np.isnan(numbers[:, :100]).all(axis=1)
    empty[empty] = np.isnan(numbers[empty]).all(axis=1)
    if empty.all():
        raise InputError(
            f"{grid.where} holds no numbers. If its cells are formulas, open it and save it again."
        )
    if empty.any():
        notify(f"{grid.name}: left out, having no values: {some(values.index[empty], 12)}.")
        values = values[~empty]
    if values.index.has_duplicates:
        raise InputError(
            f"{grid.where}: the sample id {some(values.index[values.index.duplicated()].unique())} occurs "
            "more than once. Give replicates their own ids, with one `patient` in the sheet, or list the "
            "id under `ignore`. If the table is long, with a row for each value, name that column as `value`."
        )
    return values
