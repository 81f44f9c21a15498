"""A `clinical` layer: the named columns of a sample sheet."""

from collections.abc import Collection

import pandas as pd

from oncoflow.assays.clinical.cells import cell_of, decoded, encoded, folded, number_of, words_under
from oncoflow.assays.clinical.options import Options
from oncoflow.cohort import Layer
from oncoflow.errors import InputError, some, suggestion
from oncoflow.notices import notify
from oncoflow.tables.files.binary import given_samples
from oncoflow.tables.files.vocabulary import heads_ids, heads_samples
from oncoflow.tables.sheets.sample_ids import loosely
from oncoflow.tables.sheets.sheet import read_sheet
from oncoflow.tables.sheets.text_table import typed_as_text

# A column with more different numbers than this is a measurement, and a word in it is a slip.
_MOST_CODES = 10


def read(options: Options, samples: Collection[str] | None) -> Layer:
    """New samples may lack a column or bring a new word: their status says so."""
    if options.data is None:
        sheet = read_sheet(options.path, worksheet=options.worksheet)
    else:
        sheet = typed_as_text(given_samples(options.data), where=str(options.path))
    ids = _id_column(sheet, options, samples)
    sheet = sheet.dropna(subset=ids).set_index(ids, drop=False).rename_axis("sample")
    columns = {name: cells for name in options.columns if (cells := _cells(sheet, name)) is not None}
    absent = [name for name in options.columns if name not in columns]
    if absent and (options.check_scale or not columns):
        raise InputError(f"{options.path} has no column {absent[0]!r}. {suggestion(absent[0], sheet)}")
    table = _one_row_each(pd.DataFrame(columns), options)
    if options.check_scale:
        for name in options.columns:
            _require_predictor(name, ids, options)
            _require_one_kind(table[name].dropna(), options)
    return Layer(pd.concat([encoded(name, table[name]) for name in columns], axis="columns"))


def _id_column(sheet: pd.DataFrame, options: Options, samples: Collection[str] | None) -> str:
    """The column that holds the known ids; without any, the one that would be taken in a new file."""
    if options.id and options.id in sheet:
        return options.id
    is_indexed = options.data is not None and not _is_numbered(options.data)

    def promise(name: str) -> tuple[bool, ...]:
        is_index = options.data is not None and name == sheet.columns[0]
        is_feature = folded(name.partition("=")[0]) in map(folded, options.columns)
        is_unique = sheet[name].dropna().is_unique
        return not is_feature, is_index == is_indexed, is_unique, heads_samples(name), heads_ids(name)

    likeliest = max(sheet, key=promise)
    if samples is None:
        return likeliest
    known = {loosely(sample) for sample in samples}
    found = max(sheet, key=lambda name: (len(known & set(map(loosely, sheet[name].dropna()))), promise(name)))
    if found != likeliest and not sheet[found].equals(sheet[likeliest]):
        notify(f"{options.path}: give the layer `id: {found}`, or new files will be read by {likeliest!r}.")
    return found


def _is_numbered(data: object) -> bool:
    """Under pandas' own row numbers, the ids are in a column."""
    return isinstance(data, pd.DataFrame) and data.index.name is None and data.index.dtype.kind == "i"


def _cells(sheet: pd.DataFrame, name: str) -> pd.Series | None:
    """From the column itself, or from its `NAME=word` columns, which is how `read_layer` gives it."""
    alike = [name] if name in sheet else [column for column in sheet if folded(column) == folded(name)]
    if marks := [f"{name}={word}" for word in words_under(name, sheet.columns)]:
        flags = sheet[marks].isin(["1", "1.0", "True", "TRUE", "true"])
        words = decoded(name, flags)
        return words.where(words.notna(), _cells(sheet[alike], name)) if alike else words
    return sheet[alike[0]].map(cell_of, na_action="ignore").astype(object) if len(alike) == 1 else None


def _one_row_each(table: pd.DataFrame, options: Options) -> pd.DataFrame:
    table = table[~table.reset_index(names="").duplicated().to_numpy()]
    if table.index.has_duplicates:
        raise InputError(
            f"{options.path}: id {some(table.index[table.index.duplicated()].unique())} stands in rows that "
            "disagree. Keep one row for each sample."
        )
    return table


def _require_predictor(name: str, ids: str, options: Options) -> None:
    if folded(name) in map(folded, [ids, *options.ignore]):
        raise InputError(
            f"{options.path}: {name!r} cannot be a clinical predictor, since it gives the outcome, names or "
            "sorts the samples, or is under `ignore`. Take it out of `columns`."
        )


def _require_one_kind(cells: pd.Series, options: Options) -> None:
    name, where = str(cells.name), f"{options.path}, column {cells.name!r}"
    if cells.empty:
        raise InputError(f"{where} is blank. Take it out of `columns`.")
    if name in options.ordered:
        strays = cells[~cells.isin([cell_of(level) for level in options.ordered[name]])]
        if len(strays):
            raise InputError(
                f"{where}: sample {strays.index[0]!r} has {strays.iloc[0]!r}, which `ordered` does not list. "
                "Add it there, or leave the cell blank."
            )
        return
    is_word = pd.Series([number_of(cell) is None for cell in cells], index=cells.index)
    if name not in options.categorical and is_word.any() and cells[~is_word].nunique() > _MOST_CODES:
        raise InputError(
            f"{where}: sample {is_word.idxmax()!r} has {cells[is_word].iloc[0]!r} among numbers. "
            "Write a number, or leave the cell blank."
        )
    if (is_word.any() or name in options.categorical) and cells.nunique() > max(_MOST_CODES, len(cells) / 2):
        raise InputError(
            f"{where} has {cells.nunique()} different entries, such as {cells.iloc[0]!r}, so it holds ids, "
            "dates or free text. Write numbers or a few categories, or take it out of `columns`."
        )
